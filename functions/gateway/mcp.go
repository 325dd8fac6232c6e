package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// maxBatch bounds the messages in one request, as their calls run at once and their results are held in memory.
const maxBatch = 32

const mcpInstructions = "Runs Python in gVisor sandboxes, and keeps every execution on a tamper-evident record. " +
	"Pass the same workspace name to keep variables and files between calls."

type requestKey struct{}

// mcpHandler stores no sessions, so that any gateway can answer any request.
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

	newHandler := func(asJSON bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
			Stateless: true, JSONResponse: asJSON, MaxRequestBodyBytes: g.Limits.maxInlineBytes(),
			// With no key, authenticate has checked the Host. With one, a proxy on loopback may pass on any.
			DisableLocalhostProtection: true,
		})
	}
	streaming, plain := newHandler(false), newHandler(true)
	return func(c *gin.Context) error {
		body, err := g.readInline(c, maxElements)
		if err != nil {
			return err
		}
		message := gjson.ParseBytes(body)
		if message.IsArray() && message.Get("#").Int() > maxBatch {
			return problemf(http.StatusRequestEntityTooLarge, "a batch may have %d messages: send the rest in another request", maxBatch)
		}
		if err := g.trackCalls(c, message); err != nil {
			return err
		}
		// Tools run on other goroutines, which may not share gin's own context.
		request := c.Request.Clone(context.WithValue(c.Request.Context(), requestKey{}, c.Copy()))
		request.Body = io.NopCloser(bytes.NewReader(body))
		request.Header.Set("Accept", "application/json, text/event-stream") // The SDK insists on both, whichever it sends.
		if acceptsStream(c.Request.Header) {
			streaming.ServeHTTP(c.Writer, request)
		} else {
			plain.ServeHTTP(c.Writer, request)
		}
		return nil
	}
}

// acceptsStream reports whether the Accept header allows server-sent events. Its most specific range decides.
func acceptsStream(header http.Header) bool {
	for _, wanted := range []string{"text/event-stream", "text/*", "*/*"} {
		for item := range strings.SplitSeq(strings.Join(header.Values("Accept"), ","), ",") {
			if mediaType, parameters, _ := mime.ParseMediaType(item); mediaType == wanted {
				weight, err := strconv.ParseFloat(parameters["q"], 64)
				return err != nil || weight > 0
			}
		}
	}
	return false
}

// toolCall is one use of a tool, by the caller of an HTTP request.
type toolCall struct {
	*gin.Context
	// report tells a client that asked for progress what is happening.
	report func(message string)
}

// addTool offers fn as a tool, whose arguments are the fields of In.
func addTool[In any](g *Gateway, server *mcp.Server, fn func(toolCall, In) (*mcp.CallToolResult, error), tool mcp.Tool) {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		panic(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		panic(err)
	}
	tool.InputSchema = schema
	server.AddTool(&tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var steps float64
		call := toolCall{Context: ctx.Value(requestKey{}).(*gin.Context), report: func(message string) {
			if token := request.Params.GetProgressToken(); token != nil {
				steps++
				_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: steps, Message: message})
			}
		}}
		var (
			in     In
			result *mcp.CallToolResult
		)
		err := decodeArguments(request.Params.Arguments, resolved, &in)
		if err == nil {
			result, err = fn(call, in)
		}
		if err != nil {
			result = &mcp.CallToolResult{}
			result.SetError(g.explain(call.Context, err))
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
		return badRequest(`"arguments" must be a JSON object`)
	}
	maps.DeleteFunc(arguments, func(_ string, value any) bool { return value == nil })
	err := schema.Validate(arguments)
	if err == nil {
		err = json.Unmarshal(raw, into)
	}
	if err != nil {
		return badRequest(`validating "arguments": %.500s`, err)
	}
	return nil
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}
