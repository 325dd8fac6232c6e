package chain_test

import (
	"strings"
	"testing"

	"sandchain/functions/aggregator"
	"sandchain/functions/critic"
	"sandchain/functions/planner"
	"sandchain/functions/specialist"
	"sandchain/functions/synthesizer"
	"sandchain/internal/chain"
	"sandchain/internal/chain/chaintest"
	"sandchain/internal/function"
	"sandchain/internal/function/functiontest"
	"sandchain/internal/llm/llmtest"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

const program = "print(fib(15))"

func start(t *testing.T, model llmtest.Model, budget int) (*functiontest.Rig, *llmtest.Server) {
	server := llmtest.Start(t, model)
	cfg := chain.Config{Model: server.Client(), TokenBudget: budget}
	return functiontest.New(t, map[string]function.Handler{
		function.Planner:     planner.New(cfg),
		function.Specialist:  specialist.New(cfg),
		function.Aggregator:  aggregator.New(),
		function.Synthesizer: synthesizer.New(cfg),
		function.Critic:      critic.New(cfg),
		function.Interpreter: chaintest.Interpreter(map[string]event.Result{program: {Stdout: "610\n"}, "lost()": {Status: event.StatusUnknown}}),
	}), server
}

func answer(t *testing.T, rig *functiontest.Rig, run store.Run) event.Answer {
	t.Helper()
	end := rig.Wait(run)
	if end.Type != event.ChatAnswered {
		t.Fatalf("the run ended in %s %s", end.Type, end.Data)
	}
	return functiontest.Data[event.Answer](t, end)
}

func TestEveryKindOfModelReachesAnAnswer(t *testing.T) {
	good := llmtest.Chain{Code: program}.Model()
	for name, model := range map[string]llmtest.Model{
		"well-behaved":   good,
		"rejects tools":  good.Rejecting("tools", "response_format", "temperature", "max_tokens", "stream"),
		"ignores tools":  good.IgnoringTools(),
		"demands echo":   good.DemandingEcho(),
		"thinks aloud":   good.Wrapped("<think>{\"tasks\": 1}</think>", ""),
		"is rate-capped": good.After(llmtest.Reply{Status: 429, RetryAfter: "0"}),
	} {
		t.Run(name, func(t *testing.T) {
			rig, _ := start(t, model, 0)
			got := answer(t, rig, rig.Ask("c", "Fibonacci?"))
			want := "The result is 610.\n\n**Code**\n\n```python\n" + program + "\n```\n\n**Output**\n\n```text\n610\n```"
			if got.Answer != want || len(got.Executions) != 1 || got.Usage.Calls != 5 || got.Usage.Roles["specialist"].Calls != 2 {
				t.Errorf("answer = %+v", got)
			}
		})
	}
}

func TestAModelThatNeverWritesJSONAndMisquotes(t *testing.T) {
	rig, _ := start(t, llmtest.Script(llmtest.Reply{Text: "Sure!\n```python\n" + program + "\n```\nOutput:\n```\n987\n```"}), 0)
	got := answer(t, rig, rig.Ask("c", "Fibonacci?"))
	if !strings.Contains(got.Answer, "610") || strings.Contains(got.Answer, "987") || len(got.Executions) != 1 {
		t.Errorf("answer = %+v", got)
	}
}

func TestACriticThatAlwaysObjects(t *testing.T) {
	for _, code := range []string{program, "lost()"} {
		rig, server := start(t, llmtest.Chain{Code: code, Objection: "Too terse."}.Model(), 0)
		run := rig.Ask("c", "Fibonacci?")
		got := answer(t, rig, run)
		plans, sent := len(rig.Events(run, event.PlanMade)), len(rig.Events(run, event.CodeRequested))
		if plans != chain.MaxPlans || sent != 1 || len(got.Executions) != 1 || !strings.Contains(got.Answer, code) {
			t.Errorf("%d plans and %d requests for code gave %+v", plans, sent, got)
		}
		if prompt := server.Requests("planner")[1].Prompt(); !strings.Contains(prompt, "Too terse.") {
			t.Errorf("the replan's prompt = %s", prompt)
		}
	}
}

func TestAFailedTaskDoesNotFailTheOthers(t *testing.T) {
	good := llmtest.Chain{Code: program, Specialists: []string{"legal", "general"}}.Model()
	rig, server := start(t, good.With("specialist", func(r llmtest.Request) llmtest.Reply {
		if len(r.Tools) == 0 {
			return llmtest.Error(400, "not today")
		}
		return good(r)
	}), 0)
	got := answer(t, rig, rig.Ask("c", "Fibonacci?"))
	if !strings.Contains(got.Answer, "610") || !strings.Contains(server.Requests("synthesizer")[0].Prompt(), "not today") {
		t.Errorf("answer = %+v", got)
	}
}

func TestTheBudget(t *testing.T) {
	good := llmtest.Chain{Code: program}.Model()
	rig, _ := start(t, good, 0)
	usage := answer(t, rig, rig.Ask("c", "Fibonacci?")).Usage
	beforeCritic := usage.TotalTokens - usage.Roles["critic"].TotalTokens

	rig, server := start(t, good, beforeCritic)
	if got := answer(t, rig, rig.Ask("c", "Fibonacci?")); len(server.Requests("critic")) != 0 || !strings.Contains(got.Answer, "610") {
		t.Errorf("past the budget, the critic made %d calls and answered %+v", len(server.Requests("critic")), got)
	}

	rig, _ = start(t, good, usage.Roles["planner"].TotalTokens+1)
	end := rig.Wait(rig.Ask("c", "Fibonacci?"))
	if failure := functiontest.Data[event.Failure](t, end); !strings.Contains(failure.Error, "token budget") || len(failure.Executions) != 1 {
		t.Errorf("the run ended in %s %s", end.Type, end.Data)
	}
}

func TestConversationsRemember(t *testing.T) {
	rig, server := start(t, llmtest.Chain{Code: program}.Model(), 0)
	answer(t, rig, rig.Ask("c", "The first question."))
	answer(t, rig, rig.Ask("c", "And again?"))
	for _, role := range []string{"planner", "specialist", "synthesizer", "critic"} {
		all := server.Requests(role)
		second := all[len(all)/2]
		if m := second.Messages; m[1].Content != "The first question." || m[2].Content != "The result is 610." {
			t.Errorf("the %s saw %+v", role, m)
		}
		if role == "specialist" && !strings.Contains(second.Prompt(), program) {
			t.Errorf("the specialist saw no earlier code: %s", second.Prompt())
		}
	}
	before := len(server.Requests(""))
	answer(t, rig, rig.Ask("other", "Anything?"))
	for _, r := range server.Requests("")[before:] {
		if strings.Contains(r.Prompt(), "The first question.") {
			t.Errorf("another conversation reached the %s", r.Role)
		}
	}
}
