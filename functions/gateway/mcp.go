package gateway

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/gin-gonic/gin"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const mcpInstructions = "Runs Python in gVisor sandboxes, and keeps every execution on a tamper-evident record. " +
	"Pass the same workspace name to keep variables and files between calls."

type requestKey struct{}

// mcpHandler keeps no sessions, so that any gateway can answer any request.
func (g *Gateway) mcpHandler() func(*gin.Context) error {
	server := mcp.NewServer(&mcp.Implementation{Name: "sandchain", Title: "Sandchain", Version: "1"}, &mcp.ServerOptions{
		Instructions: mcpInstructions, Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	reads := &mcp.ToolAnnotations{ReadOnlyHint: true}
	addTool(g, server, g.runPython, mcp.Tool{Name: "run_python", Description: "Runs Python in a sandbox that has numpy, pandas and matplotlib. " +
		"Returns what it printed, the value of its last expression, its plots as images, and links to the files that it made."})
	addTool(g, server, g.ask, mcp.Tool{Name: "ask", Description: "Asks a chain of agents, which plan, search, run Python and review their answer."})
	addTool(g, server, g.writeFile, mcp.Tool{Name: "write_file", Description: "Stores a file in a workspace, where code can open it by name."})
	addTool(g, server, g.readFile, mcp.Tool{Name: "read_file", Annotations: reads, Description: "Returns a workspace's file: text, an image, or else a link."})
	addTool(g, server, g.findFiles, mcp.Tool{Name: "list_files", Annotations: reads, Description: "Lists a workspace's files."})
	addTool(g, server, g.findExecutions, mcp.Tool{Name: "list_executions", Annotations: reads, Description: "Lists the executions on record, newest first."})
	addTool(g, server, g.readExecution, mcp.Tool{Name: "get_execution", Annotations: reads, Description: "Returns the code and the result of an execution on record."})

	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, MaxRequestBodyBytes: g.Limits.maxInlineBytes(),
		// With no key, authenticate has checked the Host. With one, a proxy on loopback may pass on any.
		DisableLocalhostProtection: true,
	})
	return func(c *gin.Context) error {
		body, err := g.readInline(c)
		if err != nil {
			return err
		}
		// Tools run on other goroutines, which may not share gin's own context.
		request := c.Request.WithContext(context.WithValue(c.Request.Context(), requestKey{}, c.Copy()))
		request.Body = io.NopCloser(bytes.NewReader(body))
		handler.ServeHTTP(c.Writer, request)
		return nil
	}
}

// toolCall is one use of a tool, by the caller of an HTTP request.
type toolCall struct {
	*gin.Context
	// report tells a client that asked for progress what is happening.
	report func(message string)
}

func addTool[In any](g *Gateway, server *mcp.Server, fn func(toolCall, In) (*mcp.CallToolResult, error), tool mcp.Tool) {
	mcp.AddTool(server, &tool, func(ctx context.Context, request *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		var steps float64
		call := toolCall{Context: ctx.Value(requestKey{}).(*gin.Context), report: func(message string) {
			if token := request.Params.GetProgressToken(); token != nil {
				steps++
				_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: steps, Message: message})
			}
		}}
		result, err := fn(call, in)
		if err != nil {
			return nil, nil, g.explain(call.Context, err)
		}
		return result, nil, nil
	})
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}
