package llm_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sandchain/internal/llm"
	"sandchain/internal/llm/llmtest"
)

var (
	hello = llmtest.Script(llmtest.Reply{Text: "Hello there, wörld."})
	tool  = llm.Tool{Name: "code_interpreter", Description: "Runs code.", Argument: "code"}
)

func request() llm.Request {
	return llm.Request{
		Role:     "planner",
		Messages: []llm.Message{{From: llm.System, Text: "Be brief."}, {From: llm.User, Text: "Hi"}},
		Tools:    []llm.Tool{tool},
		Schema:   &llm.Schema{Name: "s", JSON: []byte(`{"type":"object"}`)},
	}
}

func chat(t *testing.T, c *llm.Client, req llm.Request) llm.Reply {
	t.Helper()
	reply, err := c.Chat(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want it to hold %q", err, part)
		}
	}
}

func TestSettings(t *testing.T) {
	server := llmtest.Start(t, hello)
	t.Setenv("OPENAI_BASE_URL", server.URL)
	t.Setenv("OPENAI_API_KEY", "from-the-environment")
	t.Setenv("OPENAI_ORG_ID", "from-the-environment")

	_, err := llm.New(llm.Config{}).Chat(t.Context(), request())
	wantError(t, err, "OPENAI_API_BASE", "OPENAI_API_KEY", "SANDCHAIN_MODEL", "make run")
	_, err = llm.New(llm.Config{BaseURL: "127.0.0.1:1/v1"}).Chat(t.Context(), request())
	wantError(t, err, "OPENAI_API_BASE is not")
	_, err = llm.New(llm.Config{BaseURL: strings.TrimSuffix(server.URL, "/v1"), Model: "m"}).Chat(t.Context(), request())
	wantError(t, err, "404", "ends in /v1")
	_, err = llm.New(llm.Config{Resolve: func(context.Context) (string, string, string, error) {
		return "", "", "", errors.New("still downloading")
	}}).Chat(t.Context(), request())
	wantError(t, err, "still downloading")

	for want, cfg := range map[string]llm.Config{
		llmtest.ModelName: {BaseURL: server.URL + "/"},
		"big":             {BaseURL: server.URL + "/chat/completions", Model: "big", RoleModels: map[string]string{"critic": "small"}},
		"small":           {BaseURL: server.URL, Model: "big", RoleModels: map[string]string{"planner": "small"}},
		"late":            {Resolve: func(context.Context) (string, string, string, error) { return server.URL, "", "late", nil }},
	} {
		reply := chat(t, llm.New(cfg), request())
		all := server.Requests("planner")
		last := all[len(all)-1]
		if last.Model != want || reply.Model != want {
			t.Errorf("asked %q and reported %q, want %q", last.Model, reply.Model, want)
		}
		if strings.Contains(fmt.Sprint(last.Header), "from-the-environment") {
			t.Errorf("the environment reached the headers: %v", last.Header)
		}
	}
}

func TestRejectedParametersAreDroppedAndRemembered(t *testing.T) {
	all := []string{"temperature", "max_tokens", "max_completion_tokens", "response_format", "stream_options", "stream", "tools"}
	cases := [][]string{all}
	for _, name := range all {
		cases = append(cases, []string{name})
	}
	for _, rejected := range cases {
		t.Run(strings.Join(rejected, ","), func(t *testing.T) {
			server := llmtest.Start(t, hello.Rejecting(rejected...))
			client := server.Client()
			chat(t, client, request())
			before := len(server.Requests(""))
			if reply := chat(t, client, request()); reply.Text != "Hello there, wörld." || reply.Tokens.TotalTokens == 0 {
				t.Errorf("reply = %+v", reply)
			}
			again := server.Requests("")[before:]
			if len(again) != 1 {
				t.Fatalf("the second call took %d requests", len(again))
			}
			for _, name := range []string{"temperature", "response_format", "stream", "tools"} {
				if !slices.Contains(rejected, name) && again[0].Params[name] == nil {
					t.Errorf("%s was dropped too", name)
				}
			}
			if rejected[0] == "max_tokens" && again[0].Params["max_completion_tokens"] == nil {
				t.Error("nothing took the place of max_tokens")
			}
		})
	}
}

func TestAMisreadErrorIsNotRemembered(t *testing.T) {
	bad := llmtest.Error(400, "Your tools are fine, but your account is not.")
	server := llmtest.Start(t, hello.After(bad, bad))
	client := server.Client()
	_, err := client.Chat(t.Context(), request())
	wantError(t, err, "your account")
	chat(t, client, request())
	if len(server.Requests("")[2].Tools) != 1 {
		t.Error("tools stayed dropped")
	}
}

func TestTransientErrorsAreRetried(t *testing.T) {
	const partial = "A reply that never reaches its end."
	for name, fault := range map[string]llmtest.Reply{
		"429":             {Status: 429, RetryAfter: "0"},
		"503 page":        {Status: 503, Body: "<html>busy</html>"},
		"error in a 200":  {Status: 200, Body: `{"error":{"message":"overloaded"}}`},
		"error in stream": {Status: 200, Body: "data: {\"error\":{\"message\":\"overloaded\"}}\n\n"},
		"garbled stream":  {Status: 200, Body: "data: {\"choi\n\n"},
		"dropped":         {Text: partial, Break: llmtest.Drop},
		"reset":           {Text: partial, Break: llmtest.Reset},
		"stalled":         {Text: partial, Break: llmtest.Stall},
		"dropped call":    {Calls: llmtest.RunCode("print(1)").Calls, Break: llmtest.Drop},
		"empty":           {},
		"only thoughts":   {Text: "<think>Let me see", Truncated: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := llmtest.Start(t, hello.After(fault))
			shown := ""
			req := request()
			req.OnText, req.OnRestart = func(piece string) { shown += piece }, func() { shown = "" }
			reply := chat(t, llm.New(llm.Config{BaseURL: server.URL, Model: "m", Timeout: 16 * time.Second}), req)
			if reply.Text != "Hello there, wörld." || shown != reply.Text || len(reply.Calls) != 0 {
				t.Errorf("reply = %+v, shown = %q", reply, shown)
			}
		})
	}
}

func TestPermanentErrorsAreReportedClearly(t *testing.T) {
	const key = "sk-secret-0123456789"
	for name, c := range map[string]struct {
		reply    llmtest.Reply
		want     string
		requests int
	}{
		"key":       {llmtest.Error(401, "Incorrect key "+key[:12]+"***"), "OPENAI_API_KEY", 1},
		"echo":      {llmtest.Error(403, "The key "+key+" is blocked"), "[key] is blocked", 1},
		"model":     {llmtest.Reply{Status: 404, Body: `{"error":"model 'm' not found"}`}, "model 'm' not found", 1},
		"array":     {llmtest.Reply{Status: 400, Body: `[{"error":{"code":400,"message":"bad region"}}]`}, "bad region", 1},
		"quota":     {llmtest.Reply{Status: 429, Body: `{"error":{"code":"insufficient_quota","message":"pay up"}}`}, "pay up", 1},
		"long wait": {llmtest.Reply{Status: 429, RetryAfter: "3600"}, "wait of 1h0m0s", 1},
		"late date": {llmtest.Reply{Status: 503, RetryAfter: time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)}, "past the deadline", 1},
		"outage":    {llmtest.Error(500, "it broke"), "it broke", 3},
		"web page":  {llmtest.Reply{Status: 200, Body: "<!doctype html>"}, "not a chat completion", 3},
		"dropped":   {llmtest.Reply{Text: "Half of a reply", Break: llmtest.Drop}, "broke before", 3},
		"empty":     {llmtest.Reply{}, "empty", 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := llmtest.Start(t, llmtest.Script(c.reply))
			_, err := llm.New(llm.Config{BaseURL: server.URL, APIKey: key, Model: "m"}).Chat(t.Context(), request())
			wantError(t, err, c.want, server.URL)
			if strings.Contains(fmt.Sprint(err), "secret") {
				t.Errorf("the key is in %q", err)
			}
			if n := len(server.Requests("")); n != c.requests {
				t.Errorf("%d requests, want %d", n, c.requests)
			}
		})
	}
}

func TestAServerThatHangsUpOrNeverAnswers(t *testing.T) {
	rude := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer rude.Close()
	base := strings.Replace(rude.URL, "//", "//user:secret@", 1) + "/v1?key=secret"
	for _, model := range []string{"m", ""} {
		_, err := llm.New(llm.Config{BaseURL: base, Model: model}).Chat(t.Context(), request())
		if wantError(t, err, "cannot be reached"); strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("a secret is in %q", err)
		}
	}

	silent := llmtest.Start(t, llmtest.Script(llmtest.Reply{Delay: time.Hour}))
	_, err := llm.New(llm.Config{BaseURL: silent.URL, Model: "m", Timeout: 100 * time.Millisecond}).Chat(t.Context(), request())
	wantError(t, err, "within 100ms")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := silent.Client().Chat(ctx, request()); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("error = %v, want the context's", err)
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	opens := sync.OnceValue(func() time.Time { return time.Now().Add(time.Second) })
	server := llmtest.Start(t, func(r llmtest.Request) llmtest.Reply {
		if now := time.Now(); now.Before(opens()) {
			return llmtest.Reply{Status: 429, RetryAfter: "1"}
		}
		return hello(r)
	})
	chat(t, server.Client(), request())
	if n := len(server.Requests("")); n != 2 {
		t.Errorf("%d requests, want 2", n)
	}
}

func TestCallsAreKeptApartAndEchoed(t *testing.T) {
	for _, whole := range []bool{false, true} {
		calls := llmtest.RunCode("print('the first program')", "print(2)")
		calls.Calls, calls.Whole = append(calls.Calls, llmtest.Call{Name: "cut", Arguments: `{"code": "pri`}), whole
		client := llmtest.Start(t, hello.After(calls).DemandingEcho()).Client()
		req := request()
		reply := chat(t, client, req)
		if len(reply.Calls) != 3 {
			t.Fatalf("calls = %+v", reply.Calls)
		}
		req.Messages = append(req.Messages, llm.Message{From: llm.Assistant, Calls: reply.Calls})
		for i, call := range reply.Calls {
			if call.Name != calls.Calls[i].Name || call.Arguments != calls.Calls[i].Arguments {
				t.Errorf("call %d = %+v", i, call)
			}
			req.Messages = append(req.Messages, llm.Message{From: llm.ToolResult, CallID: call.ID, Text: "done"})
		}
		chat(t, client, req)

		plain := llmtest.Start(t, hello.Rejecting("tools"))
		chat(t, plain.Client(), req)
		if last := plain.Requests("")[1]; last.Last().Role != "user" || !strings.Contains(last.Prompt(), "the first program") {
			t.Errorf("without tools, the prompt was %+v", last.Messages)
		}
	}
}

func TestCallsThatShareAnIndexAndCarryReasoning(t *testing.T) {
	body := ""
	for _, delta := range []string{
		`{"reasoning_content":"Hm"}`, `{"reasoning_content":"m."}`,
		`{"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{\"n\":1}"}}]}`,
		`{"tool_calls":[{"index":0,"id":"b","function":{"name":"f","arguments":{"n":2}}}]}`,
	} {
		body += `data: {"choices":[{"delta":` + delta + "}]}\n\n"
	}
	server := llmtest.Start(t, hello.After(llmtest.Reply{Status: 200, Body: body + "data: [DONE]\n\n"}))
	reply := chat(t, server.Client(), request())
	if len(reply.Calls) != 2 || reply.Calls[0].Arguments != `{"n":1}` || reply.Calls[1].Arguments != `{"n":2}` || reply.Text != "" {
		t.Fatalf("reply = %+v", reply)
	}
	chat(t, server.Client(), llm.Request{Messages: []llm.Message{
		{From: llm.Assistant, Calls: reply.Calls[:1], Extra: reply.Extra}, {From: llm.ToolResult, CallID: "a"},
	}})
	if sent := string(server.Requests("")[1].Params["messages"]); !strings.Contains(sent, `"reasoning_content":"Hmm."`) {
		t.Errorf("sent %s", sent)
	}
}

func TestReasoningIsNeverShown(t *testing.T) {
	shown := ""
	req := request()
	req.OnText = func(piece string) { shown += piece }
	reply := chat(t, llmtest.Start(t, hello.Wrapped("\n<think>A greeting, then.</think>\n\n", "")).Client(), req)
	if reply.Text != "Hello there, wörld." || shown != reply.Text {
		t.Errorf("text = %q, shown = %q", reply.Text, shown)
	}
}

func TestPromptsAreTrimmed(t *testing.T) {
	req := llm.Request{Messages: []llm.Message{{From: llm.System, Text: "The rules."}}}
	for i := range 40 {
		req.Messages = append(req.Messages,
			llm.Message{From: llm.User, Text: fmt.Sprintf("question %d ", i) + strings.Repeat("word ", 50), Optional: true},
			llm.Message{From: llm.Assistant, Text: "An answer.", Optional: true})
	}
	req.Messages = append(req.Messages, llm.Message{From: llm.User, Text: "The real question."})
	flood := llm.Request{Messages: append(slices.Clone(req.Messages), llm.Message{From: llm.User, Text: "head " + strings.Repeat("é word ", 90_000) + "tail"})}

	for _, setting := range []int{2000, 0} {
		server := llmtest.Start(t, hello.WithContext(2000))
		client := llm.New(llm.Config{BaseURL: server.URL, Model: "m", ContextTokens: setting})
		chat(t, client, req)
		chat(t, client, flood)
		all := server.Requests("")
		if want := map[int]int{2000: 2, 0: 3}[setting]; len(all) != want {
			t.Fatalf("%d requests, want %d", len(all), want)
		}
		long, flooded := all[len(all)-2], all[len(all)-1].Prompt()
		if p := long.Prompt(); strings.Contains(p, "question 0 ") || !strings.Contains(p, "question 39 ") || long.Messages[1].Role != "user" {
			t.Errorf("the conversation became %q", p)
		}
		for _, part := range []string{"The rules.", "The real question.", "head", "tail"} {
			if !strings.Contains(flooded, part) {
				t.Errorf("%q was lost", part)
			}
		}
	}
}

func TestCallsDoNotQueue(t *testing.T) {
	const n = 200
	var arrived, callers sync.WaitGroup
	arrived.Add(n)
	client := llmtest.Start(t, func(r llmtest.Request) llmtest.Reply {
		arrived.Done()
		arrived.Wait()
		return hello(r)
	}).Client()
	for range n {
		callers.Go(func() {
			if _, err := client.Chat(t.Context(), request()); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
}
