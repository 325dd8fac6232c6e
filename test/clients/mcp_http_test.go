package clients

import (
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"sandchain/internal/llm/llmtest"
	"sandchain/internal/store/storetest"
	"sandchain/test/servertest"
)

func TestMCPTakesWhatClientsSend(t *testing.T) {
	const bar = "import sys\nfor i in range(3001): print(f'\\rstep {i}', end='', file=sys.stderr)\nprint('done')"
	s, _ := servertest.StartWithModel(t, llmtest.Chain{Code: bar}.Model())
	for _, test := range []struct {
		tool      string
		arguments any
		says      string
		fails     bool
	}{
		{"run_python", object{"code": "6 * 7", "workspace": nil, "timeout_seconds": nil}, "42", false},
		{"write_file", object{"workspace": "w", "name": "a", "content": "abc", "base64": nil}, `"size":3`, false},
		{"list_executions", object{"workspace": nil, "status": nil, "cursor": nil}, "executions", false},
		{"list_executions", nil, "executions", false},
		{"write_file", object{"workspace": "w", "name": "a", "content": nil}, "content", true},
		{"list_files", nil, "workspace", true},
		{"run_python", object{"code": 1}, "code", true},
		{"run_python", []int{1}, "JSON object", true},
		{"run_python", object{"code": bar}, "step 3000", false},
		{"ask", object{"message": "Count.", "conversation": nil}, "step 3000", false},
	} {
		_, result := callTool(s.User, "tools/call", object{"name": test.tool, "arguments": test.arguments})
		if !strings.Contains(result.Get("content.0.text").Str, test.says) || result.Get("isError").Bool() != test.fails || strings.Contains(result.Raw, "step 2999") {
			t.Errorf("%s %v: %.500s", test.tool, test.arguments, result.Raw)
		}
	}

	call := encode(object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": object{
		"name": "run_python", "arguments": object{"code": "6 * 7"}, "_meta": object{"progressToken": 1},
	}})
	for accept, want := range map[string]string{
		"application/json": "application/json", "": "application/json", "*/*, text/event-stream;q=0": "application/json",
		"text/event-stream": "text/event-stream", "*/*": "text/event-stream",
	} {
		for _, path := range []string{"/mcp", "/mcp/"} {
			reply := s.Do(http.MethodPost, path, call, "Content-Type: application/json", "Accept: "+accept)
			if reply.Header.Get("Content-Type") != want || !strings.Contains(reply.Body, `"text":"42"`) || gjson.Valid(reply.Body) != (want == "application/json") {
				t.Errorf("%s with Accept: %s: %+v", path, accept, reply)
			}
		}
	}
	s.Tenant("research")
	if reply := s.Do(http.MethodPost, "/mcp/", call, mcpHeaders...); reply.Status != http.StatusUnauthorized {
		t.Errorf("/mcp/ with no key: %+v", reply)
	}
}

func TestACancellationStopsOnlyItsOwnCall(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) { testCancellation(t) })
	t.Run("PostgreSQL", func(t *testing.T) {
		testCancellation(t, "SANDCHAIN_DATABASE_URL="+storetest.StartPostgres(t).NewDatabase(t))
	})
}

func testCancellation(t *testing.T, env ...string) {
	s := servertest.Start(t, append(env, "SANDBOX_EXEC_TIMEOUT=10m")...)
	u, stranger := s.Tenant("research"), s.Tenant("finance")
	send := func(u *servertest.User, session string, message object) servertest.Reply {
		message["jsonrpc"] = "2.0"
		return u.Do(http.MethodPost, "/mcp", encode(message), append(mcpHeaders, "Mcp-Session-Id: "+session)...)
	}
	initialize := func() string {
		return send(u, "", object{"id": 0, "method": "initialize", "params": object{
			"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "test", "version": "1"},
		}}).Header.Get("Mcp-Session-Id")
	}
	cancel := func(u *servertest.User, session string, id any) {
		if reply := send(u, session, object{"method": "notifications/cancelled", "params": object{"requestId": id}}); reply.Status != http.StatusAccepted {
			t.Errorf("%+v", reply)
		}
	}
	// start returns once the code runs. The function that it returns waits for the call's status.
	start := func(session, workspace string) func() string {
		replies := make(chan servertest.Reply, 1)
		go func() {
			replies <- send(u, session, object{"id": 1, "method": "tools/call", "params": object{"name": "run_python", "arguments": object{
				"workspace": workspace, "code": "import time; time.sleep(600)",
			}}})
		}()
		servertest.Eventually(t, "the code runs", func() bool { return strings.Contains(u.Get("/v1/executions?workspace="+workspace), "pending") })
		return func() string {
			_, data, _ := strings.Cut((<-replies).Body, "data: ")
			return gjson.Get(data, "result.structuredContent.status").Str
		}
	}
	first, second := initialize(), initialize()
	if first == "" || first == second {
		t.Fatalf("the sessions are %q and %q", first, second)
	}
	calls := map[string]func() string{first: start(first, "a"), second: start(second, "b"), "": start("", "c")}
	pending := func() int { return len(gjson.Get(u.Get("/v1/executions?status=pending"), "executions").Array()) }
	cancel(stranger, second, 1)
	cancel(stranger, "", 1)
	cancel(u, second, 2)
	cancel(u, second, "1")
	for i, session := range []string{first, "", second} {
		cancel(u, session, 1)
		if status := calls[session](); status != "cancelled" || pending() != 2-i {
			t.Errorf("call %d ended as %q, and left %d running", i, status, pending())
		}
	}
}

// A client of a version with sessions also tries to open a stream, and to delete its session.
func TestAClientWithASessionWorks(t *testing.T) {
	s := servertest.Start(t)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).
		Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: s.URL + "/mcp/"}, &mcp.ClientSessionOptions{ProtocolVersion: "2025-06-18"})
	if err != nil {
		t.Fatal(err)
	}
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "run_python", Arguments: object{"code": "1"}})
	if err != nil || result.IsError || session.ID() == "" {
		t.Errorf("in the session %q: %+v, %v", session.ID(), result, err)
	}
	if err := session.Close(); err != nil {
		t.Error(err)
	}
}
