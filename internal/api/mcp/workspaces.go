package mcp

// This file forks workspaces, and holds a client that has pinned one to it and its forks. A pin keeps a model from straying
// among its tenant's workspaces. It is no limit on the key, whose holder can leave the header out.

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"sandchain/internal/service"
)

const (
	pinHeader = "Sandchain-Workspace"
	// maxAncestors bounds a walk from a fork to its parents, whose names can form a loop once some are deleted and made again.
	maxAncestors = 64
)

// readPin returns the workspace that a request pins, or "" if it pins none.
func readPin(header http.Header) (string, error) {
	if header.Values(pinHeader) == nil {
		return "", nil
	}
	name := header.Get(pinHeader)
	if decoded, err := url.PathUnescape(name); err == nil {
		name = decoded
	}
	return name, service.CheckName(pinHeader, name)
}

// applyPin checks the argument that names a workspace. If that was left out, it sets it in the decoded arguments.
func (call toolCall) applyPin(argument string, raw json.RawMessage, decoded any) error {
	name := cmp.Or(gjson.GetBytes(raw, argument).Str, call.pinned)
	if err := call.checkPin(name); err != nil {
		return err
	}
	// Setting it either way makes sure that the tool gets the very name that was checked.
	checked, _ := json.Marshal(map[string]string{argument: name}) // Strings always encode.
	return json.Unmarshal(checked, decoded)
}

// checkPin refuses a workspace that is neither the pinned one nor descended from it.
func (call toolCall) checkPin(name string) error {
	if call.pinned == "" {
		return nil
	}
	for ancestor, steps := name, 0; service.CheckName("workspace", ancestor) == nil && steps < maxAncestors; steps++ {
		if ancestor == call.pinned {
			return nil
		}
		found, err := call.Workspaces.Get(call.ctx, call.caller, ancestor)
		if e, ok := errors.AsType[*service.Error](err); err != nil && (!ok || e.Kind != service.NotFound) {
			return err
		}
		ancestor = found.Parent
	}
	return service.Forbidden.Errorf("this client may use only the workspace %q and its forks: leave the workspace's name out to use that one", call.pinned)
}

type forkArguments struct {
	workspaceArguments
	Name string `json:"name" jsonschema:"a new name, for the copy"`
}

func (call toolCall) forkWorkspace(in forkArguments) (*mcp.CallToolResult, error) {
	if err := cmp.Or(service.CheckName("workspace", in.Workspace), service.CheckName("name", in.Name)); err != nil {
		return nil, err
	}
	if err := call.Workspaces.Fork(call.ctx, call.caller, in.Workspace, in.Name); err != nil {
		return nil, err
	}
	fork, err := call.Workspaces.Get(call.ctx, call.caller, in.Name)
	if err != nil {
		return nil, err
	}
	has := "files, variables and processes."
	if fork.StateReset {
		has = "files, but not its variables or processes: " + fork.Reason + "."
	}
	reply := textResult(fmt.Sprintf("The workspace %q is a copy of %q, with its %s", fork.Name, fork.Parent, has))
	// Its settings are left out, as a model has no need for the values of its environment variables.
	reply.StructuredContent = map[string]any{"workspace": fork.Name, "parent": fork.Parent, "state_reset": fork.StateReset, "reason": fork.Reason}
	return reply, nil
}
