package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	"github.com/gin-gonic/gin"
	"github.com/tidwall/gjson"
)

// A client cancels a tool call with notifications/cancelled, in a second request that may reach another gateway.
// So the id of the call's event begins with a digest of the key, the session and the call's JSON-RPC id, by which
// the store finds its run. A command's process has that digest in its label. A session is only a random name, which tells
// apart clients that share a key.

const (
	sessionHeader = "Mcp-Session-Id"
	// sessionlessProtocol is the first version with no sessions, in which a client cancels by closing the request.
	sessionlessProtocol = "2026-07-28"
)

// track does what the SDK's stateless handler leaves out: it names sessions, and obeys cancellations.
func (call toolCall) track(c *gin.Context, message gjson.Result) (eventIDPrefix string, err error) {
	if c.GetHeader("Mcp-Protocol-Version") >= sessionlessProtocol {
		return "", nil
	}
	prefix := func(id gjson.Result) string {
		digest := sha256.Sum256(fmt.Appendf(nil, "%q%q%d%s", call.caller.KeyID, c.GetHeader(sessionHeader), id.Type, id.String()))
		return fmt.Sprintf("%x-", digest[:16])
	}
	switch message.Get("method").Str {
	case "initialize":
		c.Header(sessionHeader, rand.Text())
	case "tools/call":
		return prefix(message.Get("id")), nil
	case "notifications/cancelled":
		return "", call.cancel(prefix(message.Get("params.requestId")))
	}
	return "", nil
}

// cancel stops the run or the command of the call whose eventIDPrefix is given.
func (call toolCall) cancel(prefix string) error {
	ctx := context.WithoutCancel(call.ctx)
	runs, runsErr := call.Runs.Unfinished(ctx, call.caller, eventSource, prefix)
	commands, err := call.Processes.Labelled(ctx, call.caller, commandLabel+prefix)
	// Several match only if clients send no session, and then it is not known whose call is meant.
	if err = cmp.Or(runsErr, err); err != nil || len(runs)+len(commands) != 1 {
		return err
	}
	if len(runs) == 1 {
		return call.Runs.Cancel(call.ctx, runs[0])
	}
	return call.kill(commands[0].Workspace, commands[0].ID)
}
