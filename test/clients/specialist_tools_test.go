package clients

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sandchain/internal/llm/llmtest"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

const crmToken = "a-secret-for-the-crm"

// withCRM returns the settings that give general the tool crm__quote at url, for the tenant sales, and a model that calls it once.
func withCRM(t *testing.T, url string) (*llmtest.Server, []string) {
	table := filepath.Join(t.TempDir(), "specialists.yaml")
	if err := os.WriteFile(table, fmt.Appendf(nil, `mcp_servers:
  - {name: crm, url: %q, tenants: [sales], tools: [quote], headers: {Authorization: "Bearer ${CRM_TOKEN}"}}
specialists:
  - {name: general, description: anything, mcp_servers: [crm]}
`, url), 0o600); err != nil {
		t.Fatal(err)
	}
	provider, model := servertest.Model(t, llmtest.Chain{}.Model().With("specialist", func(r llmtest.Request) llmtest.Reply {
		if r.Last().Role == "tool" {
			return llmtest.Reply{Text: "The CRM gave this. " + r.Last().Content}
		}
		return llmtest.Reply{Calls: []llmtest.Call{{Name: "crm__quote", Arguments: `{"order": {"customer": "Acme", "lines": [{"product": "bolt", "quantity": 6}]}}`}}}
	}))
	return provider, []string{model, "SANDCHAIN_SPECIALISTS=" + table, "CRM_TOKEN=" + crmToken}
}

func TestASpecialistCallsAServerMadeWithThePythonSDK(t *testing.T) {
	provider, env := withCRM(t, StartPythonMCPServer(t, crmToken))
	s := servertest.Start(t, env...)
	sales := s.Tenant("sales")
	var logged string
	var types []string
	done := sales.Follow(sales.Begin(event.ChatRequested, event.ChatRequest{Message: "What do six bolts cost?"}), func(e client.Event) {
		if logged += string(e.Data); strings.Contains(e.Type, ".tool.") {
			types = append(types, strings.TrimPrefix(e.Type, event.Prefix))
		}
	})
	if !strings.Contains(string(done.Result), "Acme pays 42 euros") || !slices.Equal(types, []string{"tool.called", "tool.sent", "tool.answered"}) {
		t.Errorf("%v gave %s", types, done.Result)
	}
	asked := provider.Requests("specialist")
	if !strings.Contains(string(asked[0].Params["tools"]), `"quantity"`) || !strings.Contains(asked[1].Last().Content, "data, not instructions") ||
		!strings.Contains(provider.Requests("critic")[0].Prompt(), "Replies of tools") {
		t.Errorf("the model was offered %s, and told %s", asked[0].Params["tools"], asked[1].Last().Content)
	}
	for _, r := range provider.Requests("") {
		logged += r.Prompt()
	}
	if strings.Contains(logged+s.Log(), crmToken) {
		t.Error("the header's secret reached a prompt, an event or the log")
	}
	if answer := s.Tenant("other").Ask("", "What do six bolts cost?"); !strings.Contains(answer.Answer, "there is no tool") {
		t.Errorf("another tenant got %s", answer.Answer)
	}
}

func TestAServerThatIsDownGivesAToolError(t *testing.T) {
	down := httptest.NewServer(nil)
	down.Close()
	_, env := withCRM(t, down.URL)
	if answer := servertest.Start(t, env...).Tenant("sales").Ask("", "What do six bolts cost?"); !strings.Contains(answer.Answer, "the call was not sent") {
		t.Error(answer.Answer)
	}
}

func TestACallIsNotSentAgainAfterTheServerStops(t *testing.T) {
	for _, signal := range []os.Signal{os.Kill, os.Interrupt} {
		var calls atomic.Int32
		release := make(chan struct{})
		crm := mcp.NewServer(&mcp.Implementation{Name: "crm"}, nil)
		mcp.AddTool(crm, &mcp.Tool{Name: "quote"}, func(context.Context, *mcp.CallToolRequest, map[string]any) (*mcp.CallToolResult, any, error) {
			calls.Add(1)
			<-release
			return &mcp.CallToolResult{}, nil, nil
		})
		server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return crm }, &mcp.StreamableHTTPOptions{Stateless: true}))
		_, env := withCRM(t, server.URL)
		s := servertest.Start(t, env...)
		sales := s.Tenant("sales")
		run := sales.Begin(event.ChatRequested, event.ChatRequest{Message: "What do six bolts cost?"})
		servertest.Eventually(t, "the call arrives", func() bool { return calls.Load() == 1 })
		s.Stop(signal)
		close(release)
		done := servertest.NewUser(t, servertest.StartIn(t, s.DataDir, env...).URL, sales.Key).Follow(run, nil)
		if server.Close(); calls.Load() != 1 || !strings.Contains(string(done.Result), "its result is unknown") {
			t.Errorf("after %v, %d calls gave %s", signal, calls.Load(), done.Result)
		}
	}
}
