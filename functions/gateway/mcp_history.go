package gateway

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sandchain/internal/chain"
	"sandchain/internal/llm"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

type historyArguments struct {
	Workspace string       `json:"workspace,omitempty" jsonschema:"only this workspace's"`
	Status    event.Status `json:"status,omitempty" jsonschema:"only those with this status, such as ok or error"`
	Cursor    string       `json:"cursor,omitempty" jsonschema:"the next_cursor of the page before"`
}

func (g *Gateway) findExecutions(call toolCall, in historyArguments) (*mcp.CallToolResult, error) {
	if !isPlain(in.Workspace + in.Cursor) {
		return nil, badRequest(`"workspace" and "cursor" cannot hold control characters: remove them`)
	}
	page, err := g.executionPage(call.Context, store.Filter{Workspace: in.Workspace, Status: in.Status, After: in.Cursor}, 20)
	if err != nil {
		return nil, err
	}
	return dataResult(page)
}

type executionArguments struct {
	ID string `json:"execution_id" jsonschema:"as run_python or list_executions gave it"`
}

func (g *Gateway) readExecution(call toolCall, in executionArguments) (*mcp.CallToolResult, error) {
	if err := checkName("execution_id", in.ID); err != nil {
		return nil, err
	}
	x, err := g.Store.Executions.Get(call.Request.Context(), tenant(call.Context), in.ID)
	if err != nil {
		return nil, missing(err, "execution", in.ID, "list_executions lists them")
	}
	if x.Pruned {
		return nil, pruned(x)
	}
	read := func(name string) ([]byte, error) {
		blob, _, err := g.Store.Executions.Artifact(call.Request.Context(), x.Tenant, x.ID, name)
		if err != nil {
			return nil, err
		}
		return io.ReadAll(blob)
	}
	code, err := read(audit.Code)
	if err != nil {
		return nil, err
	}
	result := event.Result{ExecutionID: x.ID, Status: x.Status}
	if x.Status != event.StatusPending {
		data, err := read(audit.Result)
		if err == nil {
			err = json.Unmarshal(data, &result)
		}
		if err != nil {
			return nil, err
		}
	}
	reply, err := g.showResult(call, result)
	if err != nil {
		return nil, err
	}
	shown := llm.Clip(string(code), maxToolText)
	reply.Content = slices.Insert(reply.Content, 0, mcp.Content(&mcp.TextContent{Text: chain.Fence("python", shown)}))
	reply.StructuredContent = map[string]any{"code": shown, "result": reply.StructuredContent}
	return reply, nil
}
