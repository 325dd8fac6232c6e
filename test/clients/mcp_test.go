package clients

import (
	"context"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"sandchain/internal/llm/llmtest"
	"sandchain/test/servertest"
)

var progressed atomic.Int64

func connect(t *testing.T, transport mcp.Transport) *mcp.ClientSession {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { progressed.Add(1) },
	}).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return session
}

func connectStdio(t *testing.T, s *servertest.Server) *mcp.ClientSession {
	return connect(t, &mcp.CommandTransport{Command: servertest.Command(t, nil, "mcp", "--server", s.URL)})
}

// callTool makes a call as a client of the older protocol would, and returns its result.
func callTool(u *servertest.User, method string, params object) (servertest.Reply, gjson.Result) {
	reply := u.Do(http.MethodPost, "/mcp", encode(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), mcpHeaders...)
	_, data, _ := strings.Cut(reply.Body, "data: ")
	return reply, gjson.Get(data, "result")
}

var mcpHeaders = []string{"Content-Type: application/json", "Accept: application/json, text/event-stream"}

func TestTheToolsThroughStdio(t *testing.T) {
	const plot = "import matplotlib.pyplot as plt\nplt.plot([1])\nprint(6 * 7)"
	s, _ := servertest.StartWithModel(t, llmtest.Chain{Code: plot}.Model())
	defer s.Verify()
	session := connectStdio(t, s)
	call := func(name string, arguments object) (text string, images int, failed bool) {
		params := &mcp.CallToolParams{Name: name, Arguments: arguments}
		params.SetProgressToken("p")
		result, err := session.CallTool(t.Context(), params)
		if err != nil {
			t.Fatal(err)
		}
		for _, part := range result.Content {
			if image, ok := part.(*mcp.ImageContent); ok && strings.HasPrefix(string(image.Data), "\x89PNG") {
				images++
			} else {
				text += part.(*mcp.TextContent).Text
			}
		}
		return text, images, result.IsError
	}
	id := s.Exec("w", plot).ExecutionID
	for _, test := range []struct {
		tool      string
		arguments object
		says      string
		images    int
		fails     bool
	}{
		{"run_python", object{"code": "x = 5", "workspace": "w"}, "5", 0, false},
		{"run_python", object{"code": "x / 0", "workspace": "w"}, "ZeroDivisionError", 0, true},
		{"run_python", object{"code": plot}, "?token=", 1, false},
		{"run_python", object{"code": "open('fake.png', 'w').write('é' * 99999); print('y' * 99999)", "workspace": "w"}, "Some is left out", 0, false},
		{"run_python", object{"code": " "}, `"code" is missing`, 0, true},
		{"run_python", object{"code": "1", "timeout_seconds": 9999}, "at most 1200", 0, true},
		{"run_python", object{"source": "1"}, "source", 0, true},
		{"ask", object{"message": "Plot it."}, "The result is 42.", 1, false},
		{"write_file", object{"workspace": "w", "name": "a/b.txt", "content": "aMOp", "base64": true}, `"size":3`, 0, false},
		{"write_file", object{"workspace": "w", "name": "c", "content": "?", "base64": true}, "not base64", 0, true},
		{"write_file", object{"workspace": "w", "name": "../c", "content": ""}, "relative name", 0, true},
		{"read_file", object{"workspace": "w", "name": "a/b.txt"}, "hé", 0, false},
		{"read_file", object{"workspace": "w", "name": "fake.png"}, "only the start", 0, false},
		{"read_file", object{"workspace": "w", "name": "figure-1.png"}, "download it from " + s.URL, 1, false},
		{"read_file", object{"workspace": "w\x00", "name": "a"}, "control character", 0, true},
		{"list_files", object{"workspace": "w"}, `"total":3`, 0, false},
		{"list_executions", nil, id, 0, false},
		{"list_executions", object{"status": "fine"}, "must be one of", 0, true},
		{"get_execution", object{"execution_id": id}, plot, 1, false},
	} {
		text, images, failed := call(test.tool, test.arguments)
		if !strings.Contains(text, test.says) || images != test.images || failed != test.fails || len(text) > 40<<10 {
			t.Errorf("%s %v gave %d images, failed: %v, and %.500q", test.tool, test.arguments, images, failed, text)
		}
	}
	if progressed.Load() == 0 {
		t.Error("no progress was reported")
	}

	s.Tenant("research")
	if text, _, failed := call("list_executions", nil); !failed || !strings.Contains(text, "set SANDCHAIN_API_KEY") {
		t.Errorf("once a key is needed: %s", text)
	}
	down := servertest.Start(t)
	down.Stop(os.Interrupt)
	if out := down.Run("mcp"); out.Code == 0 || out.Stdout != "" || !strings.Contains(out.Stderr, "no server answers") {
		t.Errorf("with no server: %+v", out)
	}
}
