package llm_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"sandchain/internal/llm"
	"sandchain/internal/llm/llmtest"
)

func TestAToolsSchemaIsSentAsItIs(t *testing.T) {
	const schema = `{"type":"object","properties":{"z":{"type":"integer"},"a":{"type":"array","maxItems":2}}}`
	server, req := llmtest.Start(t, hello), request()
	req.Tools = []llm.Tool{{Name: tool.Name, Description: tool.Description, Parameters: []byte(schema)}}
	if got := attempts(t, server, server.Client(), req)[0].Params["tools"]; gjson.GetBytes(got, "0.function.parameters").Raw != schema || strings.Count(string(got), "parameters") != 1 {
		t.Errorf("tools = %s", got)
	}
	if added := llm.EstimateTokens(req) - llm.EstimateTokens(request()); added < len(schema)/4 {
		t.Errorf("the schema counts as %d tokens", added)
	}
}

func TestOneRefusedSchemaChangesNoLaterCall(t *testing.T) {
	server := llmtest.Start(t, hello.After(llmtest.Error(400, "tools.0.input_schema: oneOf is not supported")))
	client := server.Client()
	if !chat(t, client, request()).NoTools || chat(t, client, request()).NoTools {
		t.Error("want only the first call to go without tools")
	}
}

func TestNoToolCalls(t *testing.T) {
	for want, model := range map[string]llmtest.Model{`"none"`: hello, "": hello.Rejecting("tool_choice")} {
		server, req := llmtest.Start(t, model), request()
		req.NoToolCalls = true
		if got := last(attempts(t, server, server.Client(), req)); string(got.Params["tool_choice"]) != want || len(got.Tools) != 1 {
			t.Errorf("want tool_choice %s beside the tool, got %s", want, got.Params)
		}
	}
}

func TestNoLimit(t *testing.T) {
	insisting := func(status int, message string, most int) llmtest.Model {
		return func(r llmtest.Request) llmtest.Reply {
			switch n := r.MaxTokens(); {
			case n == 0:
				return llmtest.Error(status, message)
			case n > most:
				return llmtest.Error(400, fmt.Sprintf("max_tokens: %d > %d, which is the maximum", n, most))
			}
			return hello(r)
		}
	}
	for want, model := range map[int]llmtest.Model{
		0:     hello,
		32000: insisting(400, "max_tokens: Field required", 64000),
		8192:  insisting(400, "Missing required parameter: 'max_tokens'.", 8192),
		4000:  insisting(402, "You requested up to 64000 tokens, but can only afford 4000.", 64000),
	} {
		server, req := llmtest.Start(t, model), request()
		client, _ := loggingClient(server, 200000)
		req.MaxTokens = llm.NoLimit
		if got := last(attempts(t, server, client, req)).MaxTokens(); got != want {
			t.Errorf("the limit is %d, want %d", got, want)
		}
	}
}

func TestNoLimitLeavesTokensForTheReply(t *testing.T) {
	server, req := llmtest.Start(t, hello.WithContext(4096)), fullRequest("a", longText)
	req.MaxTokens = llm.NoLimit
	if got := last(attempts(t, server, server.Client(), req)); got.PromptTokens() > 3072 || got.PromptTokens() < 2000 || got.MaxTokens() != 0 {
		t.Errorf("a prompt of %d tokens, and a limit of %d", got.PromptTokens(), got.MaxTokens())
	}
}

func TestDescribeFollowsWhatWasLearned(t *testing.T) {
	client := llmtest.Start(t, hello.Rejecting("tools").WithContext(4096)).Client()
	if !chat(t, client, fullRequest("a", longText)).NoTools || chat(t, client, llm.Request{Tenant: "a", Messages: request().Messages}).NoTools {
		t.Error("want NoTools only where tools were offered")
	}
	defaults := llm.ModelInfo{ContextTokens: llm.DefaultContextTokens, Tools: true}
	for _, c := range []struct{ got, want llm.ModelInfo }{
		{client.Describe(t.Context(), "a", "planner"), llm.ModelInfo{ContextTokens: 4096}},
		{client.Describe(t.Context(), "b", "planner"), defaults},
		{llm.New(llm.Config{}).Describe(t.Context(), "a", "planner"), defaults},
		{llmtest.Ollama{ContextTokens: 8192}.Start(t, hello).Client().Describe(t.Context(), "a", "planner"), llm.ModelInfo{ContextTokens: 8192, Tools: true}},
	} {
		if c.got != c.want {
			t.Errorf("got %+v, want %+v", c.got, c.want)
		}
	}
}

func TestDescribeReadsTheListOfModelsOnce(t *testing.T) {
	var reads atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reads.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, `{"data":[{"id":"a","max_model_len":8000},{"id":"b","context_length":200000}]}`)
	}))
	defer server.Close()
	client := llm.New(llm.Config{BaseURL: server.URL, RoleModels: map[string]string{"critic": "b", "planner": "unlisted"}})
	for role, want := range map[string]int{"specialist": 8000, "critic": 200000, "planner": llm.DefaultContextTokens} {
		if got := client.Describe(t.Context(), "a", role).ContextTokens; got != want {
			t.Errorf("%s has a context of %d, want %d", role, got, want)
		}
	}
	if reads.Load() != 1 {
		t.Errorf("the list was read %d times", reads.Load())
	}
}

func TestAnErrorThatQuotesTheSystemPromptChangesNoLaterCall(t *testing.T) {
	const instructions = "this model does not support tools"
	server, req := llmtest.Start(t, hello.After(llmtest.Error(400, "Cannot process: "+instructions))), request()
	req.Messages[0].Text += " " + instructions
	client := server.Client()
	chat(t, client, req)
	if chat(t, client, request()).NoTools {
		t.Error("the next call lost its tools")
	}
}
