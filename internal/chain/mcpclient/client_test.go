package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

const secret = `s3cr3t/"<Key>\x`

var crm = []string{"crm"}

func entry(url string, tools ...string) Server {
	return Server{Name: "crm", URL: url, Tenants: []string{"sales"}, Tools: tools, Headers: map[string]string{"Authorization": "Bearer ${TOKEN}"}}
}

func newClient(t *testing.T, s Server) *Client {
	t.Helper()
	c, err := New([]Server{s}, func(string) string { return secret })
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func serve(t *testing.T, h http.Handler) *httptest.Server {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s
}

func quote(v any) string {
	raw, _ := json.Marshal(v)
	return string(raw)
}

// reply answers the JSON-RPC request that has the given id.
type reply func(w http.ResponseWriter, r *http.Request, id string)

func result(raw string) reply {
	return func(w http.ResponseWriter, _ *http.Request, id string) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, id, raw)
	}
}

func textResult(text string) reply {
	return result(`{"content":[{"type":"text","text":` + quote(text) + `}]}`)
}

var oneTool = result(`{"tools":[{"name":"find","inputSchema":{"type":"object"}}]}`)

// handMade is a server whose answers to tools/list and tools/call a test chooses. It counts calls and attempts to resume one.
func handMade(list, call reply) (http.HandlerFunc, *atomic.Int64) {
	calls := new(atomic.Int64)
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		id := gjson.GetBytes(body, "id").Raw
		switch method := gjson.GetBytes(body, "method").Str; {
		case method == "server/discover":
			w.WriteHeader(http.StatusBadRequest)
		case method == "initialize":
			result(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"x","version":"1"}}`)(w, r, id)
		case method == "tools/list":
			list(w, r, id)
		case method == "tools/call" || r.Method == http.MethodGet:
			calls.Add(1)
			call(w, r, id)
		default:
			w.WriteHeader(http.StatusAccepted)
		}
	}, calls
}

func TestBadEntriesAreRefused(t *testing.T) {
	good := entry("http://localhost/mcp", "*")
	for _, test := range []struct {
		says   string
		change func(*Server)
	}{
		{"name must", func(s *Server) { s.Name = "a__b" }},
		{"name must", func(s *Server) { s.Name = "a_" }},
		{"same name", func(s *Server) { s.Name = "crm" }},
		{"url must", func(s *Server) { s.URL = "localhost:80/hunter2" }},
		{"password", func(s *Server) { s.URL = "http://me:hunter2@localhost" }},
		{"cannot take a variable", func(s *Server) { s.URL += "?key=${KEY}" }},
		{"tenants is required", func(s *Server) { s.Tenants = nil }},
		{"tools is required", func(s *Server) { s.Tools = nil }},
		{"whole names", func(s *Server) { s.Tools = []string{"get_*"} }},
		{"timeout_seconds", func(s *Server) { s.TimeoutSeconds = math.NaN() }},
		{"from the environment", func(s *Server) { s.Headers = map[string]string{"X-Key": "hunter2"} }},
		{"not valid", func(s *Server) { s.Headers = map[string]string{"Bearer hunter2": "${A}"} }},
		{"by the protocol", func(s *Server) { s.Headers = map[string]string{"Mcp-Session-Id": "${A}"} }},
		{"twice", func(s *Server) { s.Headers = map[string]string{"a": "${A}", "A": "${A}"} }},
	} {
		s := good
		s.Name = "other"
		test.change(&s)
		if err := fmt.Sprint(Check([]Server{good, s})); !strings.Contains(err, test.says) || !strings.Contains(err, "entry 2") || strings.Contains(err, "hunter2") {
			t.Errorf("want %q: %s", test.says, err)
		}
	}
	for _, value := range []string{"", " ", "hunter2\nX: y"} {
		_, err := New([]Server{good}, func(string) string { return value })
		if err == nil || !strings.Contains(err.Error(), "needs TOKEN") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("TOKEN=%q: %v", value, err)
		}
	}
}

func TestWithTheGoSDK(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "crm"}, &mcp.ServerOptions{PageSize: 2})
	const schema = `{"type":"object","properties":{"z":{"type":"string","x-mcp-header":"Z"},"a":{"type":"integer","maximum":9007199254740993}}}`
	names := []string{"a.b", "a_b", "a/b", "顧客", strings.Repeat("x", 70) + "1", strings.Repeat("x", 70) + "2"}
	for _, name := range append(names, "forbidden") {
		server.AddTool(&mcp.Tool{Name: name, Description: name, InputSchema: json.RawMessage(schema)}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			caps := req.Session.InitializeParams().Capabilities
			if req.Extra.Header.Get("Authorization") != "Bearer "+secret || caps.Sampling != nil || caps.Elicitation != nil { //nolint:staticcheck // Servers still ask for sampling, so the client must not offer it.
				t.Errorf("the server got %v and %+v", req.Extra.Header, caps)
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: name + string(req.Params.Arguments)}}}, nil
		})
	}
	for _, options := range []mcp.StreamableHTTPOptions{{}, {JSONResponse: true}, {Stateless: true}} {
		mux := http.NewServeMux()
		mux.Handle("/mcp/", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &options))
		c := newClient(t, entry(serve(t, mux).URL+"/mcp", append(names, "misspelt")...))
		tools, warnings := c.Tools(t.Context(), "sales", []string{"crm", "crm", "unknown"})
		if len(tools) != len(names) || len(warnings) != 1 || !strings.Contains(warnings[0], "misspelt") {
			t.Fatalf("%s, %q", tools, warnings)
		}
		for _, tool := range tools {
			const arguments = `{"z":"eu","a":9007199254740993}`
			text, err := c.Call(t.Context(), "sales", crm, tool.Name, arguments, 1000)
			if text != tool.Description+arguments || string(tool.Parameters) != schema || !regexp.MustCompile(`^crm__[\w-]{1,59}$`).MatchString(tool.Name) {
				t.Errorf("%s gave %q, %v", tool, text, err)
			}
		}
	}
}

func TestWhatIsNotAllowedIsNotSent(t *testing.T) {
	h, calls := handMade(result(`{"tools":[{"name":"find"},{"name":"delete"}]}`), textResult("ok"))
	c := newClient(t, entry(serve(t, h).URL, "find"))
	for _, test := range []struct {
		client                          *Client
		tenant, server, tool, arguments string
		offered                         int
	}{
		{nil, "sales", "crm", "crm__find", "", 0},
		{c, "legal", "crm", "crm__find", "", 0},
		{c, "sales", "other", "crm__find", "", 0},
		{c, "sales", "crm", "crm__delete", "", 1},
		{c, "sales", "crm", "crm__find", "[]", 1},
		{c, "sales", "crm", "crm__find", "{", 1},
	} {
		tools, _ := test.client.Tools(t.Context(), test.tenant, []string{test.server})
		_, err := test.client.Call(t.Context(), test.tenant, []string{test.server}, test.tool, test.arguments, 100)
		if len(tools) != test.offered || !strings.HasPrefix(fmt.Sprint(err), notSent) || calls.Load() != 0 {
			t.Errorf("%+v: %s, %v", test, tools, err)
		}
	}
}

func TestRepliesAndFaults(t *testing.T) {
	stream := func(start, forever string) reply {
		return func(w http.ResponseWriter, _ *http.Request, id string) {
			if !strings.HasPrefix(start, "{") {
				w.Header().Set("Content-Type", "text/event-stream")
			} else {
				w.Header().Set("Content-Type", "application/json")
			}
			_, err := io.WriteString(w, strings.ReplaceAll(start, "ID", id))
			for chunk := strings.Repeat(forever, 4096); err == nil && chunk != ""; {
				_, err = io.WriteString(w, chunk)
			}
		}
	}
	status := func(code int) reply {
		return func(w http.ResponseWriter, r *http.Request, _ string) { http.Redirect(w, r, "/again", code) }
	}
	echoes := secret + quote(secret) + quote(quote(secret)) + url.QueryEscape(secret) + strings.ReplaceAll(quote(secret), "/", `\/`)
	for name, test := range map[string]struct {
		reply        reply
		prefix, says string
	}{
		"structured":     {result(`{"structuredContent":{"id":9007199254740993}}`), "", `{"id":9007199254740993}`},
		"split event":    {stream(": hi\r\n\r\ndata: {\"jsonrpc\":\"2.0\",\"id\":ID,\r\ndata: \"result\":{\"structuredContent\":{\"a\":1}}}\r\n\r\n", ""), "", `{"a":1}`},
		"picture":        {result(`{"content":[{"type":"image","mimeType":"image/png","data":"AAAA"},{"type":"resource"},{"type":"resource","resource":{"uri":"a:b","text":"s3cr3t"}}]}`), "", "image/png, 3 bytes"},
		"long":           {textResult("head" + strings.Repeat("é", 1e5) + "tail"), "", "étail"},
		"echo":           {textResult(echoes), "", "[redacted]"},
		"echo at a cut":  {textResult(strings.Repeat(secret, 100)), "", "left out"},
		"echo in JSON":   {result(`{"structuredContent":` + quote(map[string]string{secret: echoes}) + `}`), "", "[redacted]"},
		"isError":        {result(`{"isError":true,"content":[{"type":"text","text":` + quote(echoes) + `}]}`), toolFailed, "[redacted]"},
		"protocol error": {stream(`{"jsonrpc":"2.0","id":ID,"error":{"code":1,"message":`+quote(echoes)+`}}`, ""), mayHaveRun, "[redacted]"},
		"wants input":    {result(`{"resultType":"input_required","inputRequests":{}}`), mayHaveRun, "asked for input"},
		"endless JSON":   {stream(`{"a":"`, "x"), mayHaveRun, "too large"},
		"endless event":  {stream("id: 1\n\ndata: ", "x"), mayHaveRun, "too large"},
		"endless stream": {stream("", ": ping\n\n"), mayHaveRun, "too large"},
		"many objects":   {result(`{"content":[` + strings.Repeat("{},", maxReplyObjects) + `{}]}`), mayHaveRun, "too large"},
		"resumable":      {stream("id: 1\nretry: 1\ndata:\n\n", ""), mayHaveRun, "failed"},
		"hangs up":       {func(http.ResponseWriter, *http.Request, string) { panic(http.ErrAbortHandler) }, mayHaveRun, "EOF"},
		"redirect":       {status(307), mayHaveRun, "redirect"},
		"unauthorized":   {status(401), mayHaveRun, "credentials"},
		"unavailable":    {status(503), mayHaveRun, "Service Unavailable"},
		"slow":           {func(_ http.ResponseWriter, r *http.Request, _ string) { <-r.Context().Done() }, mayHaveRun, "in time"},
	} {
		t.Run(name, func(t *testing.T) {
			h, calls := handMade(oneTool, test.reply)
			s := entry(serve(t, h).URL, "*")
			s.Headers["Idempotency-Key"] = "${TOKEN}" // It would let net/http repeat a POST.
			if name == "slow" {
				s.TimeoutSeconds = 2
			}
			text, err := newClient(t, s).Call(t.Context(), "sales", crm, "crm__find", "", 300)
			if len(text) > 300 || (err != nil) != (test.prefix != "") || calls.Load() != 1 {
				t.Fatalf("after %d calls: %q, %v", calls.Load(), text, err)
			}
			if err != nil {
				text = err.Error()
			}
			if !strings.HasPrefix(text, test.prefix) || !strings.Contains(text, test.says) || strings.Contains(text, "s3c") || !utf8.ValidString(text) {
				t.Error(text)
			}
		})
	}
}

func TestHeadersDoNotFollowARedirectToAnotherServer(t *testing.T) {
	other := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the other server got %v", r.Header) }))
	c := newClient(t, entry(serve(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect)).URL, "find"))
	if _, err := c.Call(t.Context(), "sales", crm, "crm__find", "", 100); !strings.HasPrefix(fmt.Sprint(err), notSent) || !strings.Contains(err.Error(), "redirect") {
		t.Error(err)
	}
}

func TestAListingIsCachedAndOutlivesItsServer(t *testing.T) {
	var lists atomic.Int64
	h, _ := handMade(func(w http.ResponseWriter, r *http.Request, id string) {
		lists.Add(1)
		result(fmt.Sprintf(`{"tools":[{"name":%s,"description":%[1]s,"inputSchema":{"title":%[1]s}}]}`, quote(secret)))(w, r, id)
	}, nil)
	server := serve(t, h)
	c := newClient(t, entry(server.URL+"?private", "*"))
	c.Tools(t.Context(), "sales", crm)
	tools, warnings := c.Tools(t.Context(), "sales", crm)
	if lists.Load() != 1 || len(tools) != 1 || warnings != nil || string(tools[0].Parameters) != `{"title":"[redacted]"}` || strings.Contains(quote(tools), "s3c") {
		t.Fatalf("after %d listings: %s, %q", lists.Load(), tools, warnings)
	}
	server.Close()
	c.servers["crm"].cache.expires = time.Time{}
	if stale, warnings := c.Tools(t.Context(), "sales", crm); quote(stale) != quote(tools) || !strings.Contains(quote(warnings), "last list") {
		t.Errorf("%s, %q", stale, warnings)
	}
	if _, err := c.Call(t.Context(), "sales", crm, tools[0].Name, "", 100); !strings.HasPrefix(fmt.Sprint(err), notSent) || strings.Contains(err.Error(), "private") {
		t.Error(err)
	}
}

func TestFaultyListings(t *testing.T) {
	var many []string
	for i := range maxTools + 5 {
		many = append(many, fmt.Sprintf(`{"name":"t%d"}`, i))
	}
	for _, test := range []struct {
		list        reply
		allow, says string
		offered     int
	}{
		{result(`{"tools":[],"nextCursor":"again"}`), "find", "without their schemas", 1},
		{result(`{"tools":7}`), "*", "not offered", 0},
		{result(`{"tools":[` + strings.Join(many, ",") + `]}`), "*", "5 are left out", maxTools},
		{func(_ http.ResponseWriter, r *http.Request, _ string) { <-r.Context().Done() }, "find", "in time", 1},
	} {
		h, _ := handMade(test.list, nil)
		tools, warnings := newClient(t, entry(serve(t, h).URL, test.allow)).Tools(t.Context(), "sales", crm)
		if len(tools) != test.offered || !strings.Contains(quote(warnings), test.says) || len(tools) > 0 && string(tools[0].Parameters) != openSchema {
			t.Errorf("want %q: %d tools, %q", test.says, len(tools), warnings)
		}
	}
}
