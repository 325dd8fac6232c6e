package chain_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"
	"time"

	"sandchain/internal/chain"
	"sandchain/internal/function"
	"sandchain/internal/function/functiontest"
	"sandchain/internal/llm/llmtest"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

func say(text string) llmtest.Reply { return llmtest.Reply{Text: text} }

// specialistSays is a well-behaved model whose specialist gives these replies, in order.
func specialistSays(replies ...llmtest.Reply) llmtest.Model {
	return llmtest.Chain{}.Model().With("specialist", llmtest.Script(replies...))
}

func planning(plan string, rest llmtest.Model) llmtest.Model {
	return rest.With("planner", llmtest.Script(say(plan)))
}

var contract = map[string]chain.Search{"legal_search": {Documents: true, Find: func(context.Context, string, string) (event.Found, error) {
	return event.Found{Passages: []event.Source{{Title: "Contract", Text: "The late fee is 4 percent of the invoice."}}}, nil
}}}

// streamed returns what a client shows at the end of a run, and the types of its events.
func streamed(t *testing.T, rig *functiontest.Harness, run store.Run) (text string, types []string) {
	for _, e := range rig.Events(run) {
		switch types = append(types, e.Type); e.Type {
		case event.AnswerStarted:
			text = ""
		case event.AnswerDelta:
			text += functiontest.Data[event.Delta](t, e).Text
		}
	}
	return text, types
}

func TestSmallTalkIsOneCallAndStillHasEveryEvent(t *testing.T) {
	rig, _ := start(t, planning(`{"small_talk_reply": "Hello! How can I help?", "may_run_code": true, "tasks": []}`, llmtest.Chain{}.Model()), 0)
	run := rig.Ask("c", "hello")
	got := answer(t, rig, run)
	text, types := streamed(t, rig, run)
	verdict := functiontest.Data[event.Verdict](t, rig.WaitFor(run, event.CriticDecided))
	if got.Answer != "Hello! How can I help?" || text != got.Answer || got.Usage.Calls != 1 || verdict.Checked || !verdict.Accepted {
		t.Errorf("%+v was streamed as %q, with %+v", got, text, verdict)
	}
	for _, want := range []string{event.PlanMade, event.TaskStarted, event.TaskFinished, event.AnswerStarted, event.AnswerDelta, event.CriticDecided} {
		at := slices.Index(types, want)
		if at < 0 {
			t.Fatalf("%s does not come in its place; the rest is %v", want, types)
		}
		types = types[at:]
	}
}

func TestOneSpecialistsAnswerIsStreamedAndNotRetold(t *testing.T) {
	const prose = "It is 610. Here is the script:\n\n**Code**\n\n```python\nprint(fib(15))  # mine\n```\nOutput:\n```\n610\n```"
	rig, server := start(t, specialistSays(llmtest.RunCode(program), say(prose)), 0)
	run := rig.Ask("c", "Analyse this, and give me the script.")
	got := answer(t, rig, run)
	text, types := streamed(t, rig, run)
	if got.Prose != prose || !strings.HasPrefix(got.Answer, prose) || text != got.Answer || got.Usage.Calls != 4 || len(server.Requests("synthesizer")) != 0 {
		t.Errorf("%+v was streamed as %q", got, text)
	}
	if slices.Index(types, event.AnswerDelta) > slices.Index(types, event.TaskFinished) {
		t.Errorf("the specialist did not stream: %v", types)
	}
	answer(t, rig, rig.Ask("c", "Shorten it."))
	if last := server.Requests("specialist")[2]; last.Messages[2].Content != prose || !strings.Contains(last.Last().Content, program+"\n") {
		t.Errorf("the follow-up saw %+v", last.Messages)
	}
}

func TestCodeThatIsOnlyShownIsNotRun(t *testing.T) {
	const example = "Like this:\n\n```python\nimport os\nos.remove('upload.csv')\nprint('deleted')\n```"
	eager := `{"tasks": [{"specialist": "general", "needs_code": true, "instruction": "Delete it."}]}`
	for name, c := range map[string]struct {
		profile, question string
		model             llmtest.Model
	}{
		"capable":                       {chain.Capable, "Show me how to delete upload.csv. Do NOT run it.", planning(eager, specialistSays(say(example)))},
		"capable, calling all the same": {chain.Capable, "Nur zeigen.", planning(`{"may_run_code": false, `+eager[1:], specialistSays(llmtest.RunCode(program), say(example)))},
		"small":                         {chain.Small, "Show me how to delete upload.csv. Do NOT run it.", planning(eager, specialistSays(say(example)))},
		"small, with no plan":           {chain.Small, "Show me how to delete it, but don't run the code.", planning("No.", specialistSays(llmtest.RunCode(program), say(example)))},
		"small, asked only to show":     {chain.Small, "How would I delete a file?", specialistSays(say(example))},
	} {
		rig, _ := startWith(t, chain.Config{Profile: c.profile}, c.model)
		rig.Upload("c", "upload.csv", []byte("a\n1\n"))
		if got := answer(t, rig, rig.Ask("c", c.question)); got.Answer != example || len(got.Executions) != 0 {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestBracketsAreNotCitationsAndNoCitationIsAdded(t *testing.T) {
	const prose = "The late fee is 4 percent of the invoice. The rate is in [0, 1], as it has been since [2019]."
	for _, profile := range []string{chain.Capable, chain.Small} {
		for said, want := range map[string]string{prose: prose, prose + " See [cite:1] [cite:7].": prose + " See [1]."} {
			plan := `{"tasks": [{"specialist": "legal", "instruction": "Find the fee."}]}`
			rig, _ := startWith(t, chain.Config{Profile: profile, Searches: contract}, planning(plan, specialistSays(say(said))))
			if got := answer(t, rig, rig.Ask("c", "What is the late fee?")); got.Answer != want || len(got.Sources) != strings.Count(want, "[1]") {
				t.Errorf("%s: %+v", profile, got)
			}
		}
	}
}

func TestATaskIsGivenTheFindingsThatItNeeds(t *testing.T) {
	const plan = `{"tasks": [{"specialist": "general", "needs_code": true, "instruction": "Apply the fee.", "needs": [2]},
		{"specialist": "legal", "instruction": "Find the fee.", "needs": []}]}`
	good := llmtest.Chain{Code: program}.Model()
	for _, profile := range []string{chain.Capable, chain.Small} {
		rig, server := startWith(t, chain.Config{Profile: profile, Searches: contract}, planning(plan, good.With("specialist", func(r llmtest.Request) llmtest.Reply {
			if strings.Contains(r.Prompt(), "as part of that: Find the fee.") {
				return say("It is four percent [cite:1].")
			}
			return good(r)
		})))
		run := rig.Ask("c", "Look up the fee in the contract, then apply it to this file.")
		answer(t, rig, run)
		if asked := server.Requests("specialist"); len(asked) != 3 || !strings.Contains(asked[1].Prompt(), "It is four percent [cite:1].") || len(rig.Events(run, event.TaskStarted)) != 2 {
			t.Errorf("%s: %d calls, the second with %s", profile, len(asked), asked[1].Prompt())
		}
	}
}

func TestACapableModelHasRoomToWork(t *testing.T) {
	report := strings.Repeat("A long report. ", 3000) + "End."
	var replies []llmtest.Reply
	for i := range 8 {
		replies = append(replies, llmtest.Reply{Calls: []llmtest.Call{{Name: chain.CodeInterpreter, Arguments: fmt.Sprintf(`{"code": "step(%d)", "timeout_seconds": %d}`, i, 100*i)}}})
	}
	sandbox := chain.Sandbox{Packages: []string{"sympy"}, Timeout: 30 * time.Second, MaxTimeout: 250 * time.Second}
	rig, server := startWith(t, chain.Config{Sandbox: sandbox}, specialistSays(append(replies, say(report))...))
	run := rig.Ask("c", "Analyse it all.")
	if got := answer(t, rig, run); got.Prose != report || len(got.Executions) != 8 {
		t.Errorf("%d executions, and %d bytes of prose", len(got.Executions), len(got.Prose))
	}
	for i, e := range rig.Events(run, event.CodeRequested) {
		if got := functiontest.Data[event.CodeRequest](t, e).TimeoutSeconds; got != float64(min(100*i, 250)) {
			t.Errorf("call %d has a timeout of %g", i, got)
		}
	}
	for _, r := range server.Requests("") {
		if r.MaxTokens() != 0 || strings.Contains(r.Prompt(), "one or two sentences") || !strings.Contains(r.Prompt(), run.CreatedAt.Format("2 January 2006")) ||
			r.Role == function.Specialist && (!strings.Contains(r.Prompt(), "Installed: sympy.") || !strings.Contains(r.Prompt(), "30 seconds")) {
			t.Fatalf("the %s, with a limit of %d, was told %.2000s", r.Role, r.MaxTokens(), r.Prompt())
		}
	}

	rig, server = startWith(t, chain.Config{Rounds: 2, ReplyTokens: 77}, specialistSays(replies[0], replies[1], say("So far so good.")))
	answer(t, rig, rig.Ask("c", "Analyse it all."))
	if last := server.Requests("specialist")[2]; last.MaxTokens() != 77 || !strings.Contains(last.Last().Content, "no more tools") {
		t.Errorf("with the settings, the limit is %d, and the prompt ends %s", last.MaxTokens(), last.Last().Content)
	}
}

func TestCorrectedFailuresAreFoldedAway(t *testing.T) {
	rig, _ := start(t, specialistSays(llmtest.RunCode("bad1()"), llmtest.RunCode("bad2()"), llmtest.RunCode(program), say("It is 610.")), 0)
	got := answer(t, rig, rig.Ask("c", "Fibonacci?"))
	if !strings.HasPrefix(got.Answer, "It is 610.\n\n**Code**\n\n```python\n"+program) || strings.Contains(got.Answer, "bad") || strings.Contains(got.Answer, "NameError") ||
		len(got.Executions) != 3 || !strings.Contains(got.Answer, got.Executions[1].ExecutionID+".result.json") {
		t.Errorf("%+v", got)
	}
}

func TestTheCriticIsGivenUnsupportedFiguresAndMayFail(t *testing.T) {
	rig, server := start(t, specialistSays(llmtest.RunCode(program), say("For 15 it is 610, and then 988.")).With("critic", llmtest.Script(llmtest.Error(404, "no such model"))), 0)
	run := rig.Ask("c", "Fibonacci of 15?")
	got := answer(t, rig, run)
	verdict := functiontest.Data[event.Verdict](t, rig.WaitFor(run, event.CriticDecided))
	if got.Prose != "For 15 it is 610, and then 988." || verdict.Checked || !strings.Contains(verdict.Reason, "no such model") {
		t.Errorf("%+v, with %+v", got, verdict)
	}
	if prompt := server.Requests("critic")[0].Prompt(); !strings.HasSuffix(prompt, "well known:\n988") {
		t.Error(prompt)
	}
}

func TestOnlyACapableModelIsShownTheUsersPictures(t *testing.T) {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		cfg  chain.Config
		want int
	}{{chain.Config{}, 1}, {chain.Config{NoPictures: true}, 0}, {chain.Config{Profile: chain.Small}, 0}} {
		rig, server := startWith(t, c.cfg, llmtest.Chain{}.Model())
		rig.Upload("c", "photo.png", picture.Bytes())
		rig.Upload("c", "fake.png", []byte("text"))
		answer(t, rig, rig.Ask("c", "What is this?"))
		if got := server.Requests("specialist")[0].Last().Images; got != c.want {
			t.Errorf("%+v: %d pictures", c.cfg, got)
		}
	}
}
