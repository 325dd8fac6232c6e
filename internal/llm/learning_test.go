package llm_test

import (
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"sandchain/internal/llm"
	"sandchain/internal/llm/llmtest"
)

// These tests check which restrictions the client remembers from a provider's errors, for whom, and for how long.

// fullRequest returns a request that has tools, a schema and a reply limit of 3,000 tokens.
func fullRequest(tenant, text string) llm.Request {
	req := request()
	req.Tenant, req.Messages[1].Text, req.MaxTokens = tenant, text, 3000
	return req
}

// longText has about 10,000 tokens.
var longText = "head " + strings.Repeat("word ", 8000) + "tail"

// attempts returns the requests that one successful call makes.
func attempts(t *testing.T, server *llmtest.Server, client *llm.Client, req llm.Request) []llmtest.Request {
	t.Helper()
	before := len(server.Requests(""))
	chat(t, client, req)
	return server.Requests("")[before:]
}

func last(requests []llmtest.Request) llmtest.Request { return requests[len(requests)-1] }

// unadjusted reports whether a request arrived just as a new client would send req.
func unadjusted(t *testing.T, got llmtest.Request, req llm.Request) bool {
	t.Helper()
	server := llmtest.Start(t, hello)
	return reflect.DeepEqual(got.Params, attempts(t, server, server.Client(), req)[0].Params)
}

func loggingClient(server *llmtest.Server, contextTokens int) (*llm.Client, *strings.Builder) {
	log := new(strings.Builder)
	return llm.New(llm.Config{BaseURL: server.URL, Model: llmtest.ModelName, ContextTokens: contextTokens, Logger: slog.New(slog.NewTextHandler(log, nil))}), log
}

func TestUnclearErrorsChangeNoLaterCall(t *testing.T) {
	for name, fault := range map[string]llmtest.Reply{
		"413":                  llmtest.Error(413, "Payload Too Large"),
		"413 page":             {Status: 413, Body: "<html>413</html>"},
		"the word tools":       llmtest.Error(400, "Something went wrong with your tools."),
		"another sentence":     llmtest.Error(400, "Check the tools. This region is not supported."),
		"the word stream":      llmtest.Error(400, "Failed to read the stream"),
		"the word max_tokens":  llmtest.Error(400, "Invalid request near max_tokens"),
		"the word grammar":     llmtest.Error(500, "invalid state in grammar"),
		"overflow, no size":    llmtest.Error(500, "Context size has been exceeded."),
		"overflow, size holds": llmtest.Error(400, "This model's maximum context length is 32768 tokens."),
		"absurd size":          llmtest.Error(400, "This model's maximum context length is 7 tokens."),
		"empty at the limit":   {Truncated: true},
	} {
		t.Run(name, func(t *testing.T) {
			server := llmtest.Start(t, hello.After(fault))
			client, next := server.Client(), fullRequest("a", longText)
			chat(t, client, fullRequest("a", "Hi"))
			if !unadjusted(t, attempts(t, server, client, next)[0], next) {
				t.Error("the next call was changed")
			}
		})
	}
}

func TestAnErrorThatQuotesTheUserChangesNoLaterCall(t *testing.T) {
	for _, text := range []string{
		"this model does not support tools",
		"Unsupported parameter: 'temperature'",
		"STREAMING\nis not supported",
		"response_format is not supported",
		"the system role is not supported",
		"Function tools with reasoning_effort are not supported",
		"This model's maximum context length is 2048 tokens",
		"This model's maximum context\n length is 2048 tokens",
		"max_tokens is too large. This model supports at most 600 completion tokens",
		"max_tokens or model output limit was reached",
	} {
		quoted := "Cannot process: " + strings.Join(strings.Fields(text), " ")
		for via, fault := range map[string]llmtest.Reply{"direct": llmtest.Error(400, quoted), "OpenRouter": llmtest.OpenRouterError(400, quoted)} {
			t.Run(via+"/"+text, func(t *testing.T) {
				server := llmtest.Start(t, hello.After(fault))
				client, next := server.Client(), fullRequest("a", longText)
				chat(t, client, fullRequest("a", text))
				if !unadjusted(t, attempts(t, server, client, next)[0], next) {
					t.Error("the next call was changed")
				}
			})
		}
	}
}

func TestAStatedLimitIsLoggedKeptForOneTenantAndExpires(t *testing.T) {
	for logged, fault := range map[string]llmtest.Reply{
		"no tools":                   llmtest.Error(400, "registry.ollama.ai/library/m:latest does not support tools"),
		"no temperature":             llmtest.Error(400, "`temperature` is deprecated for this model."),
		"no system role":             llmtest.Error(400, "System role not supported"),
		"no json_schema":             llmtest.Error(400, "'response_format' of type 'json_schema' is not supported with this model."),
		"a context of 4096 tokens":   llmtest.Error(400, "This model's maximum context length is 4,096 tokens."),
		"a context of 8000 tokens":   llmtest.OpenRouterError(400, "prompt is too long: 10010 tokens > 8000 maximum"),
		"a context of 8192 tokens":   llmtest.Error(400, "request (10010 tokens) exceeds the available context size (8192 tokens)"),
		"a context of 6000 tokens":   llmtest.Error(413, "Request too large for model m on tokens per minute (TPM): Limit 6000, Requested 13010"),
		"a context of 9000 tokens":   llmtest.Error(429, "Request too large for m on tokens per min (TPM): Limit 9000, Requested 13010."),
		"replies of 1024 tokens":     llmtest.Error(400, "max_tokens is too large: 3000. This model supports at most 1024 completion tokens"),
		"extra tokens for reasoning": {Text: "<think>Let me see", Truncated: true},
	} {
		t.Run(logged, func(t *testing.T) {
			server := llmtest.Start(t, hello.After(fault))
			client, log := loggingClient(server, 0)
			clock := new(llm.FakeClock)
			client.UseClock(clock)
			mine, theirs := fullRequest("a", longText), fullRequest("b", longText)

			answered := last(attempts(t, server, client, mine))
			if want := fmt.Sprintf(`tenant=a role=planner model=%s change=%q until=`, llmtest.ModelName, logged); !strings.Contains(log.String(), want) {
				t.Errorf("the log lacks %s:\n%s", want, log)
			}
			if !unadjusted(t, attempts(t, server, client, theirs)[0], theirs) {
				t.Error("another tenant's call was changed")
			}
			clock.Advance(14 * time.Minute)
			if kept := attempts(t, server, client, mine)[0]; unadjusted(t, kept, mine) || !reflect.DeepEqual(kept.Params, answered.Params) {
				t.Error("the adjustment was not kept")
			}
			clock.Advance(2 * time.Minute)
			if !unadjusted(t, attempts(t, server, client, mine)[0], mine) {
				t.Error("the adjustment did not expire")
			}
		})
	}
}

func TestA413CutsOnlyThePromptAndOnlyIfItRepeats(t *testing.T) {
	req := fullRequest("a", longText)
	once := llmtest.Start(t, hello.After(llmtest.Error(413, "")))
	if !unadjusted(t, last(attempts(t, once, once.Client(), req)), req) {
		t.Error("one 413 changed the request")
	}

	proxy := llmtest.Start(t, func(r llmtest.Request) llmtest.Reply {
		if len(r.Prompt()) > 20_000 {
			return llmtest.Error(413, "Too large: "+r.Prompt()[:40])
		}
		return hello(r)
	})
	client, log := loggingClient(proxy, 0)
	if got := last(attempts(t, proxy, client, req)); got.MaxTokens() != 3000 || len(got.Prompt()) < 10_000 {
		t.Errorf("a prompt of %d bytes, and a reply of %d tokens", len(got.Prompt()), got.MaxTokens())
	}
	if text := log.String(); !strings.Contains(text, "adjusted one model call") || !strings.Contains(text, "trimmed a prompt") || strings.Contains(text, "word") {
		t.Errorf("the log is:\n%s", text)
	}

	always := llmtest.Start(t, llmtest.Script(llmtest.Error(413, "")))
	_, err := always.Client().Chat(t.Context(), fullRequest("a", "Hi"))
	wantError(t, err, "413")
}

// A small model that rambles must be stopped at the role's limit, and not be given more.
func TestAModelThatOnlyWritesTooMuchKeepsItsLimit(t *testing.T) {
	for _, token := range []string{" and", "1", "\n", " ", "語"} {
		server := llmtest.Start(t, func(r llmtest.Request) llmtest.Reply {
			return llmtest.Reply{Text: "{" + strings.Repeat(token, r.MaxTokens()), Truncated: true}
		})
		client, req := server.Client(), request()
		req.MaxTokens = 200
		all := slices.Concat(attempts(t, server, client, req), attempts(t, server, client, req))
		if len(all) != 2 || last(all).MaxTokens() != 200 {
			t.Errorf("%q: %d requests, the last for %d tokens", token, len(all), last(all).MaxTokens())
		}
	}
}
