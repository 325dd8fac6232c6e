package mcp

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/service"
)

// toolCall is one use of a tool. The tools are its methods.
type toolCall struct {
	*service.Service
	// ctx is that of the HTTP request, so it ends when the client hangs up.
	ctx    context.Context
	caller service.Caller
	// pinned, if set, is the workspace that tools use unless they name one of its forks.
	pinned string
	// eventIDPrefix begins the id of the event that the call sends, so that a cancellation can find its run.
	eventIDPrefix string
	// report tells a client that asked for progress what is happening.
	report func(message string)
}

// callKey is the key under which a request's context carries its toolCall through the SDK.
type callKey struct{}

// toolServer offers the tools either to clients that pin a workspace, or to the others.
type toolServer struct {
	*mcp.Server
	pinned bool
}

// addTool offers fn as a tool, whose arguments are the fields of In.
func addTool[In any](server toolServer, fn func(toolCall, In) (*mcp.CallToolResult, error), tool mcp.Tool) {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		panic(err)
	}
	var pinnable string // the argument that names a workspace
	for _, name := range []string{"workspace", "conversation"} {
		if property := schema.Properties[name]; server.pinned && property != nil {
			pinnable, property.Description = name, "leave it out, unless you mean a copy that fork_workspace made"
			schema.Required = slices.DeleteFunc(schema.Required, func(required string) bool { return required == name })
		}
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		panic(err)
	}
	tool.InputSchema = schema
	server.AddTool(&tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var steps float64
		call := ctx.Value(callKey{}).(toolCall)
		call.report = func(message string) {
			if token := request.Params.GetProgressToken(); token != nil {
				steps++
				_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: steps, Message: message})
			}
		}
		var (
			in     In
			result *mcp.CallToolResult
		)
		err := decodeArguments(request.Params.Arguments, resolved, &in)
		if err == nil && pinnable != "" {
			err = call.applyPin(pinnable, request.Params.Arguments, &in)
		}
		if err == nil {
			result, err = fn(call, in)
		}
		if err != nil {
			result = &mcp.CallToolResult{}
			result.SetError(call.Errors.Explain(call.ctx, err, "route", "/mcp", "tool", tool.Name))
		}
		return result, nil
	})
}

// decodeArguments takes null to mean that an argument is left out, as models and typed clients do. The SDK's
// own decoding would refuse it.
func decodeArguments(raw json.RawMessage, schema *jsonschema.Resolved, into any) error {
	if len(raw) == 0 {
		raw = json.RawMessage("{}")
	}
	var arguments map[string]any
	if json.Unmarshal(raw, &arguments) != nil {
		return service.Invalid.Errorf(`"arguments" must be a JSON object`)
	}
	maps.DeleteFunc(arguments, func(_ string, value any) bool { return value == nil })
	err := schema.Validate(arguments)
	if err == nil {
		err = json.Unmarshal(raw, into)
	}
	if err != nil {
		return service.Invalid.Errorf(`validating "arguments": %.500s`, err)
	}
	return nil
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func dataResult(data any) (*mcp.CallToolResult, error) {
	text, err := jsontext.Marshal(data)
	reply := textResult(string(text))
	reply.StructuredContent = data
	return reply, err
}
