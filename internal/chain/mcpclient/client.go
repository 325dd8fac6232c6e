// Package mcpclient gives specialists the tools of users' own MCP (Model Context Protocol) servers, over streamable HTTP.
//
// Check validates the servers' entries, and New makes a Client of them. Client.Tools says what to offer the model, and
// Client.Call makes one call, at most once. Each listing and each call has an MCP session of its own, so tenants share
// none. The values that headers take from the environment are removed from all that the package returns.
package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// Tool is a server's tool, as it is offered to a model.
type Tool struct {
	// Name is SERVER__TOOL, changed where a model's API would refuse it.
	Name, Description string
	// Parameters is the JSON Schema of the arguments.
	Parameters json.RawMessage
}

// Client is safe for concurrent use. A nil Client allows nothing and has no tools.
type Client struct {
	servers map[string]*remote
}

// remote is a configured server, with its cached listing of tools.
type remote struct {
	Server
	headers   http.Header
	timeout   time.Duration
	transport http.RoundTripper
	redactor  redactor
	cache     listingCache
}

// New checks the entries and reads their headers' variables. It makes no connection.
func New(servers []Server, getenv func(string) string) (*Client, error) {
	if err := Check(servers); err != nil {
		return nil, err
	}
	// With no reuse of connections, a call is never written to one that the server has just closed, which would leave
	// its outcome unknown.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10}
	c := &Client{servers: map[string]*remote{}}
	var secrets []string
	for i, s := range servers {
		headers, values, err := s.expandHeaders(getenv)
		if err != nil {
			return nil, fmt.Errorf("mcp_servers, entry %d (%q): %w", i+1, s.Name, err)
		}
		secrets = append(secrets, values...)
		timeout := time.Duration(cmp.Or(s.TimeoutSeconds, defaultTimeoutSeconds) * float64(time.Second))
		c.servers[s.Name] = &remote{Server: s, headers: headers, timeout: timeout, transport: transport}
	}
	redactor, err := newRedactor(secrets)
	if err != nil {
		return nil, err
	}
	for _, r := range c.servers {
		r.redactor = redactor
	}
	return c, nil
}

// Allows reports whether the server exists and the tenant may use it.
func (c *Client) Allows(tenant, server string) bool {
	return c != nil && c.servers[server] != nil && allowed(c.servers[server].Tenants, tenant)
}

// Tools returns the allowed tools of those of the named servers that the tenant may use, in a stable order. The
// warnings are for the user, and say what could not be listed or offered.
func (c *Client) Tools(ctx context.Context, tenant string, servers []string) (tools []Tool, warnings []string) {
	var remotes []*remote
	for _, name := range servers {
		if c.Allows(tenant, name) && !slices.Contains(remotes, c.servers[name]) {
			remotes = append(remotes, c.servers[name])
			c.servers[name].refresh() // All begin now, so that the waits for slow servers overlap.
		}
	}
	for _, r := range remotes {
		list := r.listing(ctx)
		for _, tool := range list.tools {
			tools = append(tools, Tool{tool.Name, tool.Description, slices.Clone(tool.Parameters)})
		}
		warnings = append(warnings, list.warnings...)
	}
	return tools, warnings
}

// Call calls a tool by the name that Tools gave it, with a JSON object of arguments, and returns at most maxBytes of
// text. It sends the request at most once. An error is worded for the model: it begins by saying whether the call was
// sent, and what it quotes from the server is also clipped to maxBytes.
func (c *Client) Call(ctx context.Context, tenant string, servers []string, tool, arguments string, maxBytes int) (text string, err error) {
	server, _, _ := strings.Cut(tool, separator)
	if !slices.Contains(servers, server) || !c.Allows(tenant, server) {
		return "", errors.New(notSent + unknownTool)
	}
	arguments = cmp.Or(strings.TrimSpace(arguments), "{}")
	if arguments[0] != '{' || !json.Valid([]byte(arguments)) {
		return "", errors.New(notSent + "the arguments must be one JSON object; correct them and call again")
	}
	r := c.servers[server]
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()

	list := r.listing(ctx)
	i := slices.IndexFunc(list.tools, func(t listedTool) bool { return t.Name == tool })
	if i < 0 {
		return "", errors.New(notSent + cmp.Or(list.failure, unknownTool))
	}
	s := newSession(ctx, r)
	defer s.close()
	result, err := s.call(ctx, list.tools[i], arguments)
	switch {
	case err != nil && !s.callSent.Load():
		return "", errors.New(notSent + s.explain(ctx, err))
	case err != nil:
		return "", errors.New(mayHaveRun + s.explain(ctx, err))
	case result.NeedsInput() || result.InputRequests != nil:
		return "", errors.New(mayHaveRun + "the server asked for input from the user or a model, which is not supported")
	}
	text = clip(r.redactor.clean(resultText(result, s.rawResult())), maxBytes)
	if result.IsError {
		return "", errors.New(toolFailed + text)
	}
	return text, nil
}

// The first three begin the errors of Call.
const (
	notSent     = "the call was not sent, so the tool did not run: "
	mayHaveRun  = "the call was sent and may have run, so do not repeat it unless running it twice is harmless: "
	toolFailed  = "the call was sent, and the tool reported an error: "
	unknownTool = "no tool of that name is available; use one of those offered"
)

// resultText gives a result as text. raw is the same result as the server wrote it.
func resultText(result *mcp.CallToolResult, raw gjson.Result) string {
	var parts []string
	hasText := false
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			if strings.TrimSpace(content.Text) != "" {
				parts, hasText = append(parts, content.Text), true
			}
		case *mcp.ImageContent:
			parts = append(parts, fmt.Sprintf("[picture, not shown: %s, %d bytes]", content.MIMEType, len(content.Data)))
		case *mcp.AudioContent:
			parts = append(parts, fmt.Sprintf("[audio, not shown: %s, %d bytes]", content.MIMEType, len(content.Data)))
		case *mcp.ResourceLink:
			parts = append(parts, fmt.Sprintf("[resource, not shown: %s]", content.URI))
		case *mcp.EmbeddedResource:
			parts = append(parts, fmt.Sprintf("[resource, not shown: %s]", cmp.Or(content.Resource, &mcp.ResourceContents{}).URI))
		}
	}
	if !hasText && result.StructuredContent != nil {
		parts = slices.Insert(parts, 0, raw.Get("structuredContent").Raw)
	}
	return cmp.Or(strings.Join(parts, "\n"), "[the reply was empty]")
}
