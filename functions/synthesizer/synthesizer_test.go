package synthesizer_test

import (
	"strings"
	"testing"

	"sandchain/functions/synthesizer"
	"sandchain/internal/chain"
	"sandchain/internal/chain/chaintest"
	"sandchain/internal/function"
	"sandchain/internal/function/functiontest"
	"sandchain/internal/llm/llmtest"
	"sandchain/pkg/event"
)

var (
	found  = chain.Finding{Finding: event.Finding{Task: event.Task{Specialist: "general"}, Text: "It is blue."}}
	failed = chain.Finding{Finding: event.Finding{Task: event.Task{Specialist: "legal"}, Error: "the model is down"}}
)

func start(t *testing.T, model llmtest.Model, findings ...chain.Finding) (*functiontest.Harness, *llmtest.Server) {
	server := llmtest.Start(t, model)
	return functiontest.New(t, map[string]function.Handler{
		function.Planner:     chaintest.Emitter(chaintest.Event{Type: function.FindingsGathered, Data: chain.Findings{Plan: 1, Findings: findings}}),
		function.Synthesizer: synthesizer.New(chain.Config{Model: server.Client()}),
	}), server
}

func TestTheStreamEndsUpAsTheDraft(t *testing.T) {
	whole := llmtest.Script(llmtest.Reply{Text: "The sky is blue."})
	for name, c := range map[string]struct {
		model llmtest.Model
		want  string
	}{
		"plain":   {whole, "The sky is blue."},
		"retried": {whole.After(llmtest.Reply{Text: "A false start, soon lost.", Break: llmtest.Drop}), "The sky is blue."},
		"cleaned": {whole.Wrapped("", " ![See](http://127.0.0.1/x.png)"), "The sky is blue. See"},
		"silent":  {llmtest.Script(llmtest.Reply{}), "It is blue."},
		"cut":     {llmtest.Script(llmtest.Reply{Text: "The sky", Truncated: true}), "The sky\n\n*The model's reply was cut at its length limit.*"},
	} {
		t.Run(name, func(t *testing.T) {
			rig, server := start(t, c.model, found, failed)
			run := rig.Ask("c", "What colour?")
			draft := functiontest.Data[chain.Draft](t, rig.WaitFor(run, function.AnswerDrafted))
			shown := "never started"
			for _, e := range rig.Events(run) {
				switch e.Type {
				case event.AnswerStarted:
					shown = ""
				case event.AnswerDelta:
					shown += functiontest.Data[event.Delta](t, e).Text
				}
			}
			if draft.Text != c.want || shown != c.want {
				t.Errorf("draft = %q, shown = %q, want %q", draft.Text, shown, c.want)
			}
			if prompt := server.Requests("")[0].Prompt(); !strings.Contains(prompt, found.Text) || !strings.Contains(prompt, failed.Error) {
				t.Errorf("prompt = %s", prompt)
			}
		})
	}
}

func TestWithNothingFoundTheRunFails(t *testing.T) {
	rig, server := start(t, llmtest.Chain{}.Model(), failed)
	end := rig.Wait(rig.Ask("c", "What colour?"))
	if end.Type != event.ChatFailed || functiontest.Data[event.Failure](t, end).Error != failed.Error || len(server.Requests("")) != 0 {
		t.Errorf("the run ended in %s %s", end.Type, end.Data)
	}
}
