package chain_test

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"sandchain/internal/function"
	"sandchain/internal/llm/llmtest"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// A run has defaults for a failed plan, verdict or tool call, so an answer alone proves little.
func TestEachProviderPlansRunsCodeAndReviews(t *testing.T) {
	good := llmtest.Chain{Code: program}.Model()
	for name, c := range map[string]struct {
		model llmtest.Model
		tools bool
	}{
		"Claude on OpenRouter": {good.AsClaudeOnOpenRouter(), true},
		"Gemini":               {good.AsGemini(900), true},
		"gpt-5.6":              {good.AsGPT56(), true},
		"vLLM":                 {good.AsVLLM(2048), false},
	} {
		t.Run(name, func(t *testing.T) {
			rig, server := start(t, c.model, 0)
			got := answer(t, rig, rig.Ask("c", "Fibonacci?"))
			if !strings.HasPrefix(got.Answer, "The result is 610.") || len(got.Executions) != 1 {
				t.Errorf("answer = %+v", got)
			}
			for _, r := range server.Requests("") {
				if strings.Contains(r.Prompt(), "could not be used") {
					t.Errorf("the %s had to ask again", r.Role)
				}
			}
			asked := server.Requests("specialist")
			if offered := len(asked[len(asked)-1].Tools) > 0; offered != c.tools {
				t.Errorf("tools offered: %t", offered)
			}
		})
	}
}

func TestOneTenantsErrorDoesNotTakeAnothersTools(t *testing.T) {
	good := llmtest.Chain{Code: program}.Model()
	rig, server := start(t, good.With("specialist", good.After(llmtest.Error(400, "This model does not support tools."))), 0)
	answer(t, rig, rig.Ask("c", "Fibonacci?"))
	before := server.Requests("specialist")
	if len(before[len(before)-1].Tools) != 0 {
		t.Error("the first tenant's call was not adjusted")
	}

	admitted, err := rig.Store.Runs.Admit(t.Context(), store.Request{
		Tenant: "other", Source: "/test", ID: rand.Text(), Workspace: "c", Timeout: time.Hour, MaxOpen: 1,
		Event: store.Event{Type: event.ChatRequested, Role: function.Planner, Data: []byte(`{"message": "Fibonacci?", "conversation": "c"}`)},
	})
	if err != nil {
		t.Fatal(err)
	}
	rig.Runtime.Publish(t.Context(), admitted.Run, admitted.Ready)
	answer(t, rig, admitted.Run)
	if len(server.Requests("specialist")[len(before)].Tools) == 0 {
		t.Error("the other tenant was offered no tools")
	}
}
