package llm_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sandchain/internal/llm"
	"sandchain/internal/llm/llmtest"
)

func TestOpenRouterLosesOnlyTheArrayBounds(t *testing.T) {
	req := request()
	req.Schema.JSON = []byte(`{"properties": {"z": {"minItems": 1, "type": "array", "maxItems": 4}, "a": {"maxItems": 2, "type": "array"}}}`)
	server := llmtest.Start(t, hello.AsClaudeOnOpenRouter())
	client := server.Client()
	chat(t, client, req)
	const want = `{"properties":{"z":{"type":"array"},"a":{"type":"array"}}}`
	if again := attempts(t, server, client, req); len(again) != 1 || !strings.Contains(string(again[0].Params["response_format"]), want) {
		t.Errorf("%d requests, the first with %s", len(again), again[0].Params["response_format"])
	}
}

func TestOpenRouterGetsItsReasoningBackWhole(t *testing.T) {
	server := llmtest.Start(t, hello.After(llmtest.RunCode("print(1)")).AsClaudeOnOpenRouter())
	client, req := server.Client(), request()
	reply := chat(t, client, req)
	req.Messages = append(req.Messages,
		llm.Message{From: llm.Assistant, Calls: reply.Calls, Extra: reply.Extra}, llm.Message{From: llm.ToolResult, CallID: reply.Calls[0].ID})
	if all := attempts(t, server, client, req); len(all) != 1 || len(all[0].Messages[2].ReasoningDetails) != 1 {
		t.Errorf("%d requests, the first with %+v", len(all), all[0].Messages[2])
	}
}

func TestProvidersErrorsNameTheCauseAndTheRemedy(t *testing.T) {
	for name, c := range map[string]struct {
		reply    llmtest.Reply
		want     string
		requests int
	}{
		"OpenRouter's cause":  {llmtest.OpenRouterError(400, "credit balance is too low"), "credit balance is too low", 1},
		"cause in plain text": {llmtest.Reply{Status: 400, Body: `{"error":{"message":"Provider returned error","metadata":{"raw":"no such region"}}}`}, "no such region", 1},
		"cause in a stream":   {llmtest.Reply{Status: 200, Body: ": OPENROUTER PROCESSING\n\ndata: " + llmtest.OpenRouterError(400, "bad image").Body + "\n\n"}, "bad image", 1},
		"moderation":          {llmtest.Reply{Status: 403, Body: `{"error":{"message":"flagged","metadata":{"flagged_input":"tools"}}}`}, "reword the question", 1},
		"ends in error":       {llmtest.Reply{Text: "Half of a", Finish: "error"}, "broke before", 3},
		"Gemini's day":        {llmtest.GeminiRateLimit("Day", "36s"), "quota is used up", 1},
		"Gemini's filter":     {llmtest.Reply{Text: "Half of a", Finish: "content_filter: RECITATION"}, "content filter", 1},
		"lasting 429":         {llmtest.Error(429, "slow down"), "raise the rate limit", 12},
	} {
		t.Run(name, func(t *testing.T) {
			server := llmtest.Start(t, llmtest.Script(c.reply))
			_, err := server.Client().UseClock(new(llm.FakeClock)).Chat(t.Context(), request())
			wantError(t, err, c.want)
			if n := len(server.Requests("")); n != c.requests {
				t.Errorf("%d requests, want %d", n, c.requests)
			}
		})
	}
}

func TestALimitByTheMinuteIsWaitedOut(t *testing.T) {
	for name, c := range map[string]struct {
		reply       llmtest.Reply
		maxRequests int
	}{
		"no time given":   {llmtest.Error(429, "Rate limit reached"), 11},
		"too little":      {llmtest.Reply{Status: 429, RetryAfter: "1"}, 11},
		"upstream":        {llmtest.OpenRouterError(429, "temporarily rate-limited"), 11},
		"in the body":     {llmtest.GeminiRateLimit("Minute", "60.5s"), 3},
		"credit reserved": {llmtest.Reply{Status: 402, RetryAfter: "60"}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			clock := new(llm.FakeClock)
			// The wait must leave the call its attempts for another failure.
			then := hello.After(llmtest.Error(500, "it broke"))
			server := llmtest.Start(t, func(r llmtest.Request) llmtest.Reply {
				if clock.Elapsed() < time.Minute {
					return c.reply
				}
				return then(r)
			})
			if n := len(attempts(t, server, server.Client().UseClock(clock), request())); n > c.maxRequests {
				t.Errorf("%d requests, want at most %d", n, c.maxRequests)
			}
		})
	}
}

func TestGeminisHiddenThinkingGetsExtraTokensAndIsCounted(t *testing.T) {
	for name, model := range map[string]llmtest.Model{
		"with usage":    hello.AsGemini(900),
		"without usage": hello.AsGemini(900).Rejecting("stream_options"),
		"left out of the usage": func(r llmtest.Request) llmtest.Reply {
			reply := hello.AsGemini(900)(r)
			reply.HiddenTokens = 0
			return reply
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := llmtest.Start(t, model)
			client, req := server.Client(), request()
			req.MaxTokens = 200
			if reply := chat(t, client, req); reply.Text != "Hello there, wörld." || reply.Truncated {
				t.Errorf("reply = %+v", reply)
			}
			if name == "with usage" {
				if tokens := chat(t, client, req).Tokens; tokens.Calls != 1 || tokens.CompletionTokens < 900 {
					t.Errorf("the next call spent %+v", tokens)
				}
			}
		})
	}
}

func TestGPT56KeepsItsToolsAndReasonsWithoutThem(t *testing.T) {
	server := llmtest.Start(t, hello.AsGPT56())
	client, req := server.Client(), fullRequest("a", "What is the temperature of a stream? Use your tools.")
	chat(t, client, req)
	if again := attempts(t, server, client, req); len(again) != 1 || len(again[0].Tools) != 1 {
		t.Errorf("%d requests, the first with %d tools", len(again), len(again[0].Tools))
	}
	req.Tools, req.MaxTokens = nil, 200
	if got := last(attempts(t, server, client, req)); got.Params["reasoning_effort"] != nil || got.MaxTokens() < 1000 {
		t.Errorf("without tools, the effort was %s and the limit %d", got.Params["reasoning_effort"], got.MaxTokens())
	}

	mustReason := llmtest.Start(t, hello.AsGPT56().Rejecting("reasoning_effort"))
	if got := last(attempts(t, mustReason, mustReason.Client(), request())); len(got.Tools) != 0 {
		t.Error("a model that cannot stop reasoning was offered tools")
	}
}

func TestVLLMsContextIsLearnedAndTheReplyStaysLimited(t *testing.T) {
	for _, size := range []int{2048, 8192} {
		server := llmtest.Start(t, hello.AsVLLM(size))
		client, req := server.Client(), fullRequest("a", longText)
		chat(t, client, req)
		if again := attempts(t, server, client, req); len(again) != 1 || again[0].MaxTokens() != size/4 {
			t.Errorf("in a context of %d: %d requests, the first for %d tokens", size, len(again), again[0].MaxTokens())
		}
	}
}

func TestOllamaMayBeSilentWhileItWritesACall(t *testing.T) {
	// A stream with no tools is given up after a quarter of the timeout, and any other but Ollama's after half.
	for name, ollama := range map[string]llmtest.Ollama{
		"direct":         {ContextTokens: 4096, ToolCallTime: 9 * time.Second},
		"behind a proxy": {ContextTokens: 4096, ToolCallTime: 5 * time.Second, BehindProxy: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := ollama.Start(t, llmtest.Script(llmtest.Reply{Text: "Let me run it.", Calls: llmtest.RunCode("print(1)").Calls}))
			client := llm.New(llm.Config{BaseURL: server.URL, Model: llmtest.ModelName, Timeout: 16 * time.Second})
			if reply := chat(t, client, request()); len(reply.Calls) != 1 || len(server.Requests("")) != 1 {
				t.Errorf("after %d requests, reply = %+v", len(server.Requests("")), reply)
			}
		})
	}
}

func TestOllamaIsNotLeftToCutThePrompt(t *testing.T) {
	for name, c := range map[string]struct {
		ollama            llmtest.Ollama
		setting, requests int
		logged            string
	}{
		"default":          {llmtest.Ollama{ContextTokens: 4096}, 0, 1, "OLLAMA_CONTEXT_LENGTH"},
		"setting too high": {llmtest.Ollama{ContextTokens: 4096}, 32768, 1, "OLLAMA_CONTEXT_LENGTH"},
		"behind a proxy":   {llmtest.Ollama{ContextTokens: 4096, BehindProxy: true}, 0, 2, "SANDCHAIN_CONTEXT_TOKENS"},
		"large":            {llmtest.Ollama{ContextTokens: 65536}, 0, 1, ""},
		"large, proxied":   {llmtest.Ollama{ContextTokens: 65536, BehindProxy: true}, 0, 1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			server := c.ollama.Start(t, func(r llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: r.Last().Content[:4]} })
			client, log := loggingClient(server, c.setting)
			reply := chat(t, client, fullRequest("a", longText))
			all := server.Requests("")
			if got := last(all); reply.Text != "head" || len(all) != c.requests || got.PromptTokens()+got.MaxTokens() > c.ollama.ContextTokens {
				t.Errorf("after %d requests, the model's prompt began with %q", len(all), reply.Text)
			}
			if whole := last(all).Last().Content == longText; whole != (c.logged == "") || !strings.Contains(log.String(), c.logged) {
				t.Errorf("whole prompt: %t; log:\n%s", whole, log)
			}
		})
	}
}

func TestAzure(t *testing.T) {
	const key = "0123456789abcdef"
	flagged := llmtest.Reply{Text: "Streamed, and then flagged.", Finish: "content_filter"}
	server := llmtest.StartAzure(t, llmtest.Script(llmtest.Reply{Text: "Hello."}, llmtest.Reply{Text: "Hello."}, flagged), key)
	client := llm.New(llm.Config{BaseURL: server.URL, APIKey: key})
	chat(t, client, request())
	if again := attempts(t, server, client, request()); len(again) != 1 || !strings.Contains(string(again[0].Params["response_format"]), "json_object") {
		t.Errorf("%d requests, the first with %s", len(again), again[0].Params["response_format"])
	}

	_, err := client.Chat(t.Context(), fullRequest("", "a forbidden word"))
	wantError(t, err, "content filter", "reword")

	shown, req := "", request()
	req.OnText, req.OnRestart = func(piece string) { shown += piece }, func() { shown = "" }
	_, err = client.Chat(t.Context(), req)
	if wantError(t, err, "content filter"); shown != "" {
		t.Errorf("%q is still shown", shown)
	}
}

func TestLlamaCppMayPauseAReplyToReadAnotherPrompt(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		requests.Add(1)
		w.Header().Set("Server", "llama.cpp")
		fmt.Fprint(w, `data: {"choices": [{"delta": {"content": "Hel"}}]}`+"\n\n")
		_ = http.NewResponseController(w).Flush()
		time.Sleep(5 * time.Second) // Another server's stream is given up after a quarter of the timeout.
		fmt.Fprint(w, `data: {"choices": [{"delta": {"content": "lo"}, "finish_reason": "stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	defer server.Close()
	client := llm.New(llm.Config{BaseURL: server.URL, Model: llmtest.ModelName, Timeout: 16 * time.Second})
	req := request()
	req.Tools = nil
	if reply := chat(t, client, req); reply.Text != "Hello" || requests.Load() != 1 {
		t.Errorf("after %d requests, reply = %+v", requests.Load(), reply)
	}
}
