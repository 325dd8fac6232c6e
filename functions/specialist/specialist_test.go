package specialist_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sandchain/functions/specialist"
	"sandchain/internal/chain"
	"sandchain/internal/chain/chaintest"
	"sandchain/internal/chain/small"
	"sandchain/internal/function"
	"sandchain/internal/function/functiontest"
	"sandchain/internal/knowledge/reader/readertest"
	"sandchain/internal/llm/llmtest"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
)

var weak = chain.Config{Profile: chain.Small}

var results = map[string]event.Result{
	"print(1)": {Stdout: "one\n"},
	"print(2)": {Stdout: "two\n"},
	"lost()":   {Status: event.StatusUnknown},
	"print(x)": {Status: event.StatusError, Stderr: "NameError", StateReset: true},
}

type outcome struct {
	finding  event.Finding
	ran      []string
	requests []llmtest.Request
}

func runTask(t *testing.T, cfg chain.Config, task chain.Task, model llmtest.Model) outcome {
	server := llmtest.Start(t, model)
	cfg.Model = server.Client()
	st := storetest.SQLite(t)
	cfg.ReadFile = readertest.Fake(st.Store)
	rig := functiontest.On(t, st, map[string]function.Handler{
		function.Planner:     chaintest.Planner(task),
		function.Specialist:  specialist.New(cfg),
		function.Interpreter: chaintest.Interpreter(results),
	})
	rig.Upload("c", "towns.csv", []byte("town;people\nGenf;200\nBern;130\n"))
	run := rig.Ask("c", "How many?")
	o := outcome{finding: functiontest.Data[event.Finding](t, rig.WaitFor(run, event.TaskFinished)), requests: server.Requests("")}
	for _, e := range rig.Events(run, event.CodeRequested) {
		request := functiontest.Data[function.CodeTask](t, e)
		if request.Workspace != "c" || request.Model != llmtest.ModelName {
			t.Errorf("request = %s", e.Data)
		}
		o.ran = append(o.ran, request.Code)
	}
	return o
}

func say(text string) llmtest.Reply { return llmtest.Reply{Text: text} }

func call(name, arguments string) llmtest.Reply {
	return llmtest.Reply{Calls: []llmtest.Call{{Name: name, Arguments: arguments}}}
}

func TestCalls(t *testing.T) {
	type replies = []llmtest.Reply
	run := llmtest.RunCode
	for name, c := range map[string]struct {
		replies   replies
		needsCode bool
		ran       string
		told      string // in the last prompt
	}{
		"no code":            {replies: replies{}, told: "people"},
		"native":             {replies: replies{run("print(1)")}, ran: "print(1)", told: "one"},
		"parallel":           {replies: replies{run("print(1)", "print(2)")}, ran: "print(1)|print(2)", told: "two"},
		"too many":           {replies: replies{run("a", "b", "c", "d", "e")}, ran: "a|b|c", told: "other 2 were not made"},
		"cut arguments":      {replies: replies{call("code_interpreter", `{"code":"pri`), run("print(1)")}, ran: "print(1)", told: "cut short"},
		"wrong argument":     {replies: replies{call("code_interpreter", `{"code":7}`)}, told: `string argument "code"`},
		"unknown tool":       {replies: replies{call("web_search", `{"query":"x"}`)}, told: `no tool "web_search"`},
		"fence in argument":  {replies: replies{run("```python\nprint(1)\n```")}, ran: "print(1)"},
		"repeat":             {replies: replies{run("print(1)"), run("print(1)")}, ran: "print(1)", told: "not run again"},
		"repeat after other": {replies: replies{run("print(x)"), run("x = 1"), run("print(x)")}, ran: "print(x)|x = 1|print(x)", told: "was reset"},
		"unknown":            {replies: replies{run("lost()"), run("print(1)"), run("lost()\n")}, ran: "lost()|print(1)", told: "Do not send it again"},
		"fence":              {needsCode: true, replies: replies{say("So:\n```python\nprint(1)\n```\nOutput:\n```\ninvented\n```\n```python\nprint(2)\n```")}, ran: "print(1)", told: "one"},
		"two fences":         {needsCode: true, replies: replies{say("```py\nx = 1\n```\nThen:\n```py\nprint(x)\n```")}, ran: "x = 1\n\nprint(x)"},
		"bare fence":         {needsCode: true, replies: replies{say("```\nprint(1)\n```")}, ran: "print(1)"},
		"cut fence":          {needsCode: true, replies: replies{{Text: "```python\nprint(1)\nos.rem", Truncated: true}}, told: "cut short"},
		"call as text":       {replies: replies{say(`<tool_call>{"name":"code_interpreter","arguments":{"code":"print(2)"}}</tool_call>`)}, ran: "print(2)"},
		"call a brace short": {replies: replies{say("<tool_call>\n" + `{"name":"code_interpreter","arguments":{"code":"print(2)"}` + "\n</tool_call>")}, ran: "print(2)"},
		"invented output":    {replies: replies{say("I ran the code. Output: 7"), say(`{"code":"print(1)"}`)}, ran: "print(1)"},
		"guess":              {replies: replies{say("It is 7."), say(`{"code":"print(1)"}`)}, needsCode: true, ran: "print(1)"},
	} {
		t.Run(name, func(t *testing.T) {
			o := runTask(t, weak, chain.Task{NeedsCode: c.needsCode}, llmtest.Script(append(c.replies, say("Done."))...).DemandingEcho())
			if got := strings.Join(o.ran, "|"); got != c.ran || o.finding.Text != "Done." || len(o.requests) != len(c.replies)+1 {
				t.Errorf("ran %q in %d calls, and found %+v", got, len(o.requests), o.finding)
			}
			if prompt := o.requests[len(o.requests)-1].Prompt(); !strings.Contains(prompt, c.told) || strings.Contains(prompt, "invented") {
				t.Errorf("want %q in the prompt: %s", c.told, prompt)
			}
		})
	}
}

func TestQuotedCodeIsNotACall(t *testing.T) {
	for _, c := range []struct {
		first  llmtest.Reply
		quoted string
	}{{llmtest.RunCode("print(1)"), "print(2)"}, {say("```python\nprint(1)\n```"), "print(1)"}} {
		o := runTask(t, weak, chain.Task{NeedsCode: true}, llmtest.Script(c.first, say("One.\n```python\n"+c.quoted+"\n```")))
		if len(o.ran) != 1 || o.finding.Text != "One." {
			t.Errorf("ran %q, and found %+v", o.ran, o.finding)
		}
	}
}

func TestFailuresFinishTheTask(t *testing.T) {
	for want, c := range map[string]struct {
		model llmtest.Model
		ran   int
	}{
		"last round":   {func(r llmtest.Request) llmtest.Reply { return llmtest.RunCode(fmt.Sprint(len(r.Messages))) }, small.Rounds},
		"no such":      {llmtest.Script(llmtest.Error(404, "no such model")), 0},
		"no answer":    {llmtest.Script(llmtest.Reply{}), 0},
		"gave no code": {llmtest.Script(say("The program printed 7.")), 0},
	} {
		if o := runTask(t, weak, chain.Task{}, c.model); len(o.ran) != c.ran || o.finding.Text != "" || !strings.Contains(o.finding.Error, want) {
			t.Errorf("ran %q and found %+v, want an error with %q", o.ran, o.finding, want)
		}
	}
}

func TestOnlyToolsThatAreSetUpAreOffered(t *testing.T) {
	cfg := chain.Config{Profile: chain.Small, Searches: map[string]chain.Search{"research_search": {
		Find: func(_ context.Context, tenant, query string) (event.Found, error) {
			if query == "down" {
				return event.Found{}, errors.New("no index")
			}
			return event.Found{Passages: []event.Source{{Text: tenant + " asked about " + query}}}, nil
		},
	}}}
	task := func(name string) chain.Task { return chain.Task{Task: event.Task{Specialist: name}} }

	o := runTask(t, cfg, task("finance"), llmtest.Script(say("```research_search\ntides\n```"), call("research_search", `{"query":"down"}`), say("Done.")))
	if got := o.requests[0].ToolNames(); !slices.Equal(got, []string{"code_interpreter", "research_search"}) {
		t.Errorf("finance was offered %q", got)
	}
	if prompt := o.requests[2].Prompt(); !strings.Contains(prompt, "default asked about tides") || !strings.Contains(prompt, "search failed: no index") {
		t.Errorf("prompt = %s", prompt)
	}

	o = runTask(t, cfg, task("legal"), llmtest.Script(llmtest.RunCode("print(1)"), say("```python\nprint(2)\n```")))
	if len(o.requests[0].Tools) != 0 || len(o.ran) != 0 {
		t.Errorf("legal was offered %q, and ran %q", o.requests[0].ToolNames(), o.ran)
	}
}

func TestOnlyALookUpIsToldToAnswerFromItsPassages(t *testing.T) {
	for _, c := range []struct {
		passages        []event.Source
		needsCode, told bool
	}{{[]event.Source{{Text: "Seven."}}, false, true}, {[]event.Source{{Text: "Seven."}}, true, false}, {nil, false, false}} {
		cfg := chain.Config{Profile: chain.Small, Searches: map[string]chain.Search{"finance_search": {Documents: true, Find: func(context.Context, string, string) (event.Found, error) {
			return event.Found{Passages: c.passages}, nil
		}}}}
		o := runTask(t, cfg, chain.Task{Task: event.Task{Specialist: "finance"}, NeedsCode: c.needsCode}, llmtest.Script(llmtest.RunCode("print(1)"), say("Done.")))
		if prompt := o.requests[0].Prompt(); strings.Contains(prompt, "If a passage above") != c.told {
			t.Errorf("%+v: prompt = %s", c, prompt)
		}
	}
}
