package mcp

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sandchain/internal/chain"
	"sandchain/internal/llm"
	"sandchain/internal/service"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

type historyArguments struct {
	Workspace string       `json:"workspace,omitempty" jsonschema:"only this workspace's"`
	Status    event.Status `json:"status,omitempty" jsonschema:"only those with this status, such as ok or error"`
	Cursor    string       `json:"cursor,omitempty" jsonschema:"the next_cursor of the page before"`
}

func (call toolCall) listExecutions(in historyArguments) (*mcp.CallToolResult, error) {
	if !service.IsPrintable(in.Workspace + in.Cursor) {
		return nil, service.Invalid.Errorf(`"workspace" and "cursor" cannot hold control characters: remove them`)
	}
	page, err := call.Executions.List(call.ctx, call.caller, service.Filter{Workspace: in.Workspace, Status: in.Status}, service.Page{Cursor: in.Cursor, Limit: 20})
	if err != nil {
		return nil, err
	}
	return dataResult(page)
}

type executionArguments struct {
	ID string `json:"execution_id" jsonschema:"as run_python, run_command or list_executions gave it"`
}

func (call toolCall) getExecution(in executionArguments) (*mcp.CallToolResult, error) {
	if err := service.CheckName("execution_id", in.ID); err != nil {
		return nil, err
	}
	x, err := call.Executions.Get(call.ctx, call.caller, in.ID)
	if err != nil {
		return nil, service.WithRemedy(err, "list_executions lists them")
	}
	if err := call.checkPin(x.Workspace); err != nil {
		return nil, err
	}
	read := func(name string) ([]byte, error) {
		content, _, err := call.Executions.OpenArtifact(call.ctx, x, name)
		if err != nil {
			return nil, err
		}
		return io.ReadAll(content)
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
	reply, err := call.showResult(result)
	if err != nil {
		return nil, err
	}
	shown := llm.Clip(string(code), maxToolText)
	reply.Content = slices.Insert(reply.Content, 0, mcp.Content(&mcp.TextContent{Text: chain.Fence(x.Language, shown)}))
	reply.StructuredContent = map[string]any{"code": shown, "result": reply.StructuredContent}
	return reply, nil
}
