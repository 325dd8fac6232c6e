package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

const (
	maxPages = 100
	// closeGrace is how long a finished session may take to tell the server so.
	closeGrace    = 2 * time.Second
	maxCauseBytes = 500
)

// session is one MCP session, used for one listing or one call.
type session struct {
	*transport
	mcp *mcp.ClientSession
}

// newSession returns a session that is not yet connected. All its requests end soon after ctx does.
func newSession(ctx context.Context, r *remote) *session {
	lifetime, cancel := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { time.AfterFunc(closeGrace, cancel) })
	return &session{transport: &transport{server: r, lifetime: lifetime}}
}

func (s *session) connect(ctx context.Context) (err error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "sandchain", Version: "1"}, &mcp.ClientOptions{
		// No sampling, elicitation or roots.
		Capabilities: &mcp.ClientCapabilities{},
		// Otherwise the SDK repeats a call whose result asks for input.
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	s.mcp, err = client.Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint:   s.server.URL,
		HTTPClient: &http.Client{Transport: s.transport, CheckRedirect: s.checkRedirect},
		MaxRetries: -1, DisableStandaloneSSE: true,
	}, nil)
	return err
}

// close ends the session in the background, so that a slow server does not delay a result.
func (s *session) close() {
	if s.mcp != nil {
		go func() { _ = s.mcp.Close() }()
	}
}

// list connects, and returns the definitions of all the server's tools by name.
func (s *session) list(ctx context.Context) (map[string]gjson.Result, error) {
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	tools, cursor := map[string]gjson.Result{}, ""
	for range maxPages {
		page, err := s.mcp.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		for _, tool := range s.rawResult().Get("tools").Array() {
			if name := tool.Get("name").Str; name != "" {
				tools[name] = tool
			}
		}
		if cursor = page.NextCursor; cursor == "" {
			return tools, nil
		}
	}
	return nil, fmt.Errorf("its list of tools has more than %d pages", maxPages)
}

// call connects, and calls the tool.
func (s *session) call(ctx context.Context, tool listedTool, arguments string) (_ *mcp.CallToolResult, err error) {
	// A schema may ask for arguments to be repeated as headers, which the SDK does only for tools listed in this session.
	if bytes.Contains(tool.Parameters, []byte(`"x-mcp-header"`)) {
		_, err = s.list(ctx)
	} else {
		err = s.connect(ctx)
	}
	if err != nil {
		return nil, err
	}
	return s.mcp.CallTool(ctx, &mcp.CallToolParams{Name: tool.remoteName, Arguments: json.RawMessage(arguments)})
}

// explain words the session's failure briefly, and with no secret.
func (s *session) explain(ctx context.Context, err error) string {
	var cause string
	status := int(s.status.Load())
	switch request, isRequest := errors.AsType[*url.Error](err); {
	case s.tooLarge.Load():
		cause = fmt.Sprintf("sent a reply that is too large (the limits are %d MiB and %d JSON objects); ask for less", maxReplyBytes>>20, maxReplyObjects)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		cause = "did not answer in time"
	case ctx.Err() != nil:
		cause = "had not answered when the work was cancelled"
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		cause = fmt.Sprintf("refused the credentials (HTTP %d); the operator must check the headers of its entry", status)
	case isRequest: // Its own text would quote the URL, whose query may be private.
		cause = "failed: " + request.Err.Error()
	default:
		cause = "failed: " + err.Error()
	}
	return fmt.Sprintf("the MCP server %s %s", s.server.Name, clip(s.server.redactor.clean(cause), maxCauseBytes))
}
