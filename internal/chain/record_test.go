package chain

import (
	"math/rand/v2"
	"strings"
	"testing"

	"sandchain/pkg/event"
)

func TestNoTextBreaksOutOfTheRecord(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"`", "```", "````", "~~~", "\n", "\n", " ", "    ", "python", "sql", "x", codeHeading}
	noise := func() string {
		text := ""
		for range random.IntN(14) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	for range 3000 {
		x := Execution{Code: noise() + "a", Result: event.Result{Status: event.StatusOK, Stdout: noise() + "b"}}
		prose := "So:\n" + Sanitize(noise())
		answer := Compose(prose, []Execution{x})
		blocks := Blocks(answer)
		_, back := decompose(event.Answer{Answer: answer, Prose: prose, Executions: []event.Result{x.Result}})
		if last := blocks[len(blocks)-1]; !last.Closed || last.Text != x.Stdout || back[0].Code != x.Code {
			t.Fatalf("code %q and output %q became %q", x.Code, x.Stdout, answer)
		}
	}
}

func TestComposeShowsFilesAndFailures(t *testing.T) {
	got := Compose("Done.", []Execution{{Code: "x", Result: event.Result{
		ExecutionID: "id", Status: event.StatusTimeout, Reason: "It ran <long>.", Stdout: "head" + strings.Repeat(".", 1<<20) + "tail",
		Files: []event.File{
			{Name: "plot.png", MediaType: "image/png", URL: "/v1/plot.png"},
			{Name: "a](b).csv", MediaType: "text/csv", URL: "/v1/a%5D(b).csv"},
		},
	}}})
	for _, want := range []string{"head", "tail", "(/v1/executions/id.result.json)", `**Status: timeout.** It ran \<long\>.`,
		"\n![plot.png](/v1/plot.png)", "\n[a\\](b).csv](/v1/a%5D%28b%29.csv)"} {
		if !strings.Contains(got, want) {
			t.Errorf("the answer lacks %q", want)
		}
	}
	if len(got) > 2*maxAnswerOutput {
		t.Errorf("the answer has %d bytes", len(got))
	}
}

func TestAResetEndsEarlierVariables(t *testing.T) {
	ran := func(code string, status event.Status, reset bool) Exchange {
		return Exchange{Executions: []Execution{{Code: code, Result: event.Result{Status: status, StateReset: reset}}}}
	}
	live := Memory{ran("a", event.StatusOK, false), ran("b", event.StatusError, true), ran("c", event.StatusOK, false)}.Live()
	if len(live) != 1 || live[0].Code != "c" {
		t.Errorf("live = %+v", live)
	}
}

func TestAnAnswerOfTheFirstReleaseIsRemembered(t *testing.T) {
	executions := []Execution{{Code: "a", Result: event.Result{Status: event.StatusOK}}, {Code: "b", Result: event.Result{Status: event.StatusError}}}
	prose, back := decompose(event.Answer{Answer: Compose("Done.", executions), Executions: []event.Result{executions[0].Result, executions[1].Result}})
	if prose != "Done." || back[0].Code != "a" || back[1].Code != "b" {
		t.Errorf("%q, %+v", prose, back)
	}
}

func TestOnlyAFailureThatWasCorrectedIsFolded(t *testing.T) {
	ran := func(id, subject string, status event.Status) Execution {
		return Execution{Code: "code_" + id, Subject: subject, Result: event.Result{ExecutionID: id, Status: status}}
	}
	all := []Execution{
		ran("a", "plan-1/task-1", event.StatusError), ran("b", "plan-1/task-2", event.StatusTimeout), ran("c", "plan-1/task-1", event.StatusUnknown),
		ran("d", "plan-1/task-1", event.StatusOK), ran("e", "plan-1/task-1", event.StatusError),
	}
	answer := event.Answer{Answer: Compose("Done.", all), Prose: "Done."}
	for _, x := range all {
		answer.Executions = append(answer.Executions, x.Result)
	}
	_, back := decompose(answer)
	var shown []string
	for _, x := range back {
		shown = append(shown, x.Code)
	}
	if strings.Join(shown, ",") != ",code_b,code_c,code_d,code_e" || strings.Contains(answer.Answer, "code_a") || !strings.Contains(answer.Answer, "(/v1/executions/a.py)") {
		t.Errorf("%q in %s", shown, answer.Answer)
	}
}
