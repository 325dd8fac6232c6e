// Package mcp serves the Model Context Protocol at /mcp, over streamable HTTP. Its tools let another agent run code and
// commands, ask questions, move files, fork workspaces and read the history.
package mcp

import (
	"bytes"
	"context"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/service"
)

// maxBatch bounds the messages in one request, as their calls run at once and their results are held in memory.
const maxBatch = 32

const instructions = "Runs Python, bash, JavaScript and TypeScript in gVisor sandboxes, and keeps every execution on a tamper-evident record. "

// Mount adds the route, with and without a closing slash.
func Mount(router gin.IRouter, guard auth.Guard, svc *service.Service) {
	handler := api.Handle(newHandler(svc))
	router.POST("/mcp", guard.Require(), handler)
	router.POST("/mcp/", guard.Require(), handler)
}

func newServer(pinned bool) *mcp.Server {
	advice := "Pass the same workspace name to keep variables and files between calls."
	if pinned {
		advice = "Variables and files are kept between calls."
	}
	server := toolServer{pinned: pinned, Server: mcp.NewServer(&mcp.Implementation{Name: "sandchain", Title: "Sandchain", Version: "1"}, &mcp.ServerOptions{
		Instructions: instructions + advice, Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})}
	reads := &mcp.ToolAnnotations{ReadOnlyHint: true}
	addTool(server, toolCall.runPython, mcp.Tool{Name: "run_python", Description: "Runs Python, or another language, in a sandbox that has numpy, pandas and matplotlib. " +
		"Returns what it printed, the value of its last expression, its plots as images, and links to the files that it made."})
	addTool(server, toolCall.runCommand, mcp.Tool{Name: "run_command", Description: "Runs a shell command in a workspace, beside any code that is running there. " +
		"Returns what it printed, and links to the files that it made. Each command gets a new shell."})
	addTool(server, toolCall.forkWorkspace, mcp.Tool{Name: "fork_workspace", Description: "Copies a workspace, with its files, variables and processes. " +
		"Pass the copy's name to other tools, to try something without changing the original."})
	addTool(server, toolCall.ask, mcp.Tool{Name: "ask", Description: "Asks a chain of agents, which plan, search, run Python and review their answer."})
	addTool(server, toolCall.writeFile, mcp.Tool{Name: "write_file", Description: "Stores a file in a workspace, where code can open it by name."})
	addTool(server, toolCall.readFile, mcp.Tool{Name: "read_file", Annotations: reads, Description: "Returns a workspace's file: text, an image, or else a link."})
	addTool(server, toolCall.listFiles, mcp.Tool{Name: "list_files", Annotations: reads, Description: "Lists a workspace's files."})
	addTool(server, toolCall.listExecutions, mcp.Tool{Name: "list_executions", Annotations: reads, Description: "Lists the executions on record, newest first."})
	addTool(server, toolCall.getExecution, mcp.Tool{Name: "get_execution", Annotations: reads, Description: "Returns the code and the result of an execution on record."})
	return server.Server
}

// newHandler stores no sessions, so that any gateway can answer any request.
func newHandler(svc *service.Service) func(*gin.Context) error {
	servers := map[bool]*mcp.Server{false: newServer(false), true: newServer(true)}
	transport := func(asJSON bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server { return servers[r.Header.Get(pinHeader) != ""] }, &mcp.StreamableHTTPOptions{
			Stateless: true, JSONResponse: asJSON, MaxRequestBodyBytes: api.MaxInlineBytes(svc.Limits),
			// With no key, package auth has checked the Host. With one, a proxy on loopback may pass on any.
			DisableLocalhostProtection: true,
		})
	}
	streaming, plain := transport(false), transport(true)
	return func(c *gin.Context) error {
		body, err := api.ReadInline(c, svc.Limits, service.MaxElements)
		if err != nil {
			return err
		}
		message := gjson.ParseBytes(body)
		if message.IsArray() && message.Get("#").Int() > maxBatch {
			return service.TooLarge.Errorf("a batch may have %d messages: send the rest in another request", maxBatch)
		}
		call := toolCall{Service: svc, ctx: c.Request.Context(), caller: auth.Caller(c)}
		if call.pinned, err = readPin(c.Request.Header); err != nil {
			return err
		}
		if call.eventIDPrefix, err = call.track(c, message); err != nil {
			return err
		}
		request := c.Request.Clone(context.WithValue(call.ctx, callKey{}, call))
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
