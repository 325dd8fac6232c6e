package clients

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"sandchain/internal/llm/llmtest"
	"sandchain/pkg/client"
	"sandchain/test/servertest"
)

func TestRunCommand(t *testing.T) {
	s := servertest.Start(t)
	defer s.Verify()
	call := func(s *servertest.Server, arguments object) gjson.Result {
		arguments["workspace"] = "w"
		_, result := callTool(s.User, "tools/call", object{"name": "run_command", "arguments": arguments})
		return result
	}
	for _, test := range []struct {
		arguments object
		says      string
		fails     bool
	}{
		{object{"command": "echo $PWD $A", "cwd": "/tmp", "env": object{"A": "1"}}, "/tmp 1", false},
		{object{"command": "echo abc > made.txt"}, `File "made.txt" (4 bytes)`, false},
		{object{"command": "exit 3"}, "exit code was 3", true},
		{object{"command": "sleep 900", "timeout_seconds": 0.1}, "Status: timeout", true},
		{object{"command": " "}, `"command" is empty`, true},
		{object{"command": "ls", "cwd": "gone"}, "no folder", true},
	} {
		if result := call(s, test.arguments); !strings.Contains(result.Get("content.0.text").Str, test.says) || result.Get("isError").Bool() != test.fails {
			t.Errorf("%v: %s", test.arguments, result.Raw)
		}
	}
	running := func(count int) {
		servertest.Eventually(t, fmt.Sprint(count, " are running"), func() bool { return len(must(s.Client.Processes(t.Context(), "w"))(t)) == count })
	}
	t.Run("in the background", func(t *testing.T) {
		advice := call(s, object{"command": "sleep 900 | cat", "background": true}).Get("content.0.text").Str
		running(1)
		call(s, object{"command": strings.Split(advice, "`")[1]})
		running(0)
	})
	// The commands below would end by themselves only after the test had given up.
	long := object{"workspace": "w", "command": "sleep 900", "timeout_seconds": 900}
	t.Run("the client hangs up", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		session := connect(t, &mcp.StreamableClientTransport{Endpoint: s.URL + "/mcp"})
		go func() { _, _ = session.CallTool(ctx, &mcp.CallToolParams{Name: "run_command", Arguments: long}) }()
		running(1)
		cancel()
		running(0)
	})
	t.Run("the client cancels", func(t *testing.T) {
		replies := make(chan gjson.Result)
		go func() { replies <- call(s, long) }()
		servertest.Eventually(t, "it has started", func() bool { return gjson.Get(s.Get("/v1/workspaces/w/processes"), "processes.0.pid").Int() > 0 })
		s.Do(http.MethodPost, "/mcp", `{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}`, mcpHeaders...)
		if result := <-replies; !strings.Contains(result.Raw, "SIGKILL") {
			t.Error(result.Raw)
		}
	})
	t.Run("the usual time limit", func(t *testing.T) {
		if result := call(servertest.Start(t, "SANDBOX_EXEC_TIMEOUT=1s"), object{"command": "sleep 900"}); !strings.Contains(result.Raw, "time limit of 1s") {
			t.Error(result.Raw)
		}
	})
}

func TestAPinnedClientKeepsToItsWorkspaceAndForks(t *testing.T) {
	const pinned, refusal = "café 1", "may use only the workspace"
	s, _ := servertest.StartWithModel(t, llmtest.Chain{Code: "print(x)"}.Model())
	defer s.Verify()
	foreign := s.Exec("other", "x = 'foreign'").ExecutionID
	session := connect(t, &mcp.CommandTransport{Command: servertest.Command(t, nil, "mcp", "--server", s.URL, "--workspace", pinned)})
	call := func(name string, arguments object) string {
		return encode(must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments}))(t))
	}
	for _, test := range []struct {
		tool      string
		arguments object
		says      string
	}{
		{"run_python", object{"code": "x = 6 * 7", "workspace": nil}, `"42"`},
		{"ask", object{"message": "What is x?"}, "The result is 42."},
		{"write_file", object{"name": "a", "content": "abc"}, `"size":3`},
		{"run_command", object{"command": "cat a", "workspace": pinned}, `"abc"`},
		{"list_executions", nil, pinned},
		{"fork_workspace", object{"name": "child"}, "with its files, variables and processes"},
		{"fork_workspace", object{"workspace": "child", "name": "grandchild"}, "is a copy"},
		{"read_file", object{"workspace": "grandchild", "name": "a"}, `"abc"`},
		{"fork_workspace", object{"name": "other"}, "already"},
		{"fork_workspace", object{"name": "a/b"}, "no slash"},
		{"run_python", object{"code": "1", "workspace": "new"}, refusal},
		{"get_execution", object{"execution_id": foreign}, refusal},
	} {
		if got := call(test.tool, test.arguments); !strings.Contains(got, test.says) || strings.Contains(got, foreign) {
			t.Errorf("%s %v: %.600s", test.tool, test.arguments, got)
		}
	}
	for _, tool := range must(session.ListTools(t.Context(), nil))(t).Tools {
		schema, arguments := gjson.Parse(encode(tool.InputSchema)), object{}
		for _, name := range schema.Get("required").Array() {
			arguments[name.Str] = "a"
		}
		if arguments["workspace"] != nil {
			t.Errorf("%s still requires a workspace", tool.Name)
		}
		switch tool.Name {
		case "ask":
			arguments["conversation"] = "other"
		case "get_execution":
			arguments["execution_id"] = foreign
		default:
			arguments["workspace"] = "other"
		}
		if got := call(tool.Name, arguments); !strings.Contains(got, refusal) {
			t.Errorf("%s in another workspace: %.600s", tool.Name, got)
		}
	}
	if listed := servertest.As[struct{ Workspaces []client.Workspace }](t, s.Get("/v1/workspaces")).Workspaces; len(listed) != 4 {
		t.Errorf("the workspaces are %+v", listed)
	}
	for _, name := range []string{"", "a/b", "a%00"} {
		if reply := s.Do(http.MethodPost, "/mcp", samples["mcp"].body, append(mcpHeaders, "Sandchain-Workspace: "+name)...); reply.Status != http.StatusBadRequest {
			t.Errorf("the pin %q: %+v", name, reply)
		}
	}
}
