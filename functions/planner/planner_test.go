package planner_test

import (
	"fmt"
	"strings"
	"testing"

	"sandchain/functions/planner"
	"sandchain/internal/chain"
	"sandchain/internal/function"
	"sandchain/internal/function/functiontest"
	"sandchain/internal/llm/llmtest"
	"sandchain/pkg/event"
)

func start(t *testing.T, profile string, model llmtest.Model) (*functiontest.Harness, *llmtest.Server) {
	server := llmtest.Start(t, model)
	return functiontest.New(t, map[string]function.Handler{function.Planner: planner.New(chain.Config{Model: server.Client(), Profile: profile})}), server
}

// plan writes a plan from tasks such as "legal:A", with a star after those that need code.
func plan(tasks ...string) string {
	for i, task := range tasks {
		who, what, _ := strings.Cut(task, ":")
		what, code := strings.CutSuffix(what, "*")
		tasks[i] = fmt.Sprintf(`{"specialist":%q,"instruction":%q,"needs_code":%t}`, who, what, code)
	}
	return `{"tasks":[` + strings.Join(tasks, ",") + `]}`
}

func TestPlans(t *testing.T) {
	for name, c := range map[string]struct {
		replies []string
		want    string
	}{
		"two tasks":           {[]string{plan("legal:A", "Finance:B*")}, "legal:A finance:B*"},
		"in prose":            {[]string{"Sure {thing}:\n```json\n" + plan("legal:A") + "\n```\nDone."}, "legal:A"},
		"after thoughts":      {[]string{"<think>" + plan("research:X") + "</think>" + plan("legal:A")}, "legal:A"},
		"unknown name":        {[]string{plan("wizard:A")}, "general:A"},
		"cannot run code":     {[]string{plan("legal:A*")}, "general:A*"},
		"mathematics":         {[]string{plan("legal:Find clause 4 of 2019", "legal:Find 3 to the power of 9")}, "legal:Find clause 4 of 2019 general:Find 3 to the power of 9*"},
		"figures in a clause": {[]string{plan("legal:Find the rent of the 20 × 40 m shed", "legal:Find 3 times 9 in clause 2")}, "legal:Find the rent of the 20 × 40 m shed legal:Find 3 times 9 in clause 2"},
		"steps of one job":    {[]string{plan("general:A*", "general:B*", "general:C")}, "general:A\nB\nC*"},
		"too many":            {[]string{plan("legal:A", "legal:B", "legal:C", "legal:D", "legal:E")}, "legal:A legal:B legal:C legal:D\nE"},
		"repaired":            {[]string{`{"tasks":"A"}`, plan("legal:A")}, "legal:A"},
		"never JSON":          {[]string{"I would rather not.", `{"tasks":[]}`}, "general:Why?"},
	} {
		t.Run(name, func(t *testing.T) {
			var replies []llmtest.Reply
			for _, text := range c.replies {
				replies = append(replies, llmtest.Reply{Text: text})
			}
			rig, server := start(t, chain.Small, llmtest.Script(replies...))
			run := rig.Ask("c", "Why?")
			made := functiontest.Data[event.Plan](t, rig.WaitFor(run, event.PlanMade))
			var got []string
			for i, e := range rig.Events(run, event.TaskStarted) {
				task := functiontest.Data[chain.Task](t, e)
				if task.Task != made.Tasks[i] || task.Plan != 1 || task.Number != i+1 {
					t.Errorf("task %d is %+v in the plan %+v", i+1, task, made)
				}
				got = append(got, task.Specialist+":"+task.Instruction+map[bool]string{true: "*"}[task.NeedsCode])
			}
			if strings.Join(got, " ") != c.want || len(server.Requests("")) != len(replies) {
				t.Errorf("tasks = %q after %d calls, want %q", got, len(server.Requests("")), c.want)
			}
		})
	}
}

func TestThePromptNamesFilesAndUsableSpecialists(t *testing.T) {
	rig, server := start(t, chain.Capable, llmtest.Chain{}.Model())
	rig.Upload("c", "q3 sales.csv", []byte("a,b\n1,2\n"))
	rig.WaitFor(rig.Ask("c", "Why?"), event.PlanMade)
	prompt := server.Requests("planner")[0].Prompt()
	if !strings.Contains(prompt, `"q3 sales.csv"`) || !strings.Contains(prompt, "- finance:") || strings.Contains(prompt, "- legal:") {
		t.Errorf("prompt = %s", prompt)
	}
}

func TestARefusedKeyFailsTheRun(t *testing.T) {
	rig, _ := start(t, chain.Capable, llmtest.Chain{}.Model().RequiringKey("right"))
	end := rig.Wait(rig.Ask("c", "Why?"))
	if end.Type != event.ChatFailed || !strings.Contains(functiontest.Data[event.Failure](t, end).Error, "refused the key") {
		t.Errorf("the run ended in %s %s", end.Type, end.Data)
	}
}

func TestACapableModelsPlanIsOnlyMadeSafe(t *testing.T) {
	// Each task is written as its needs. All are steps of one specialist's code, which only a small model's plan has merged.
	for needs, want := range map[string]string{
		"[];[1];[1,2]": "[][1][1 2]", "[2];[]": "[2][]", "[2];[3];[1]": "[2][3][]", "[1];[1,1]": "[][1]", `[0,9,-1,"a",null];[1]`: "[][1]",
		"[5];[];[];[];[1,4]": "[4][][][]",
	} {
		var tasks []string
		for i, list := range strings.Split(needs, ";") {
			tasks = append(tasks, fmt.Sprintf(`{"specialist":"general","needs_code":true,"instruction":"Step %d","needs":%s}`, i, list))
		}
		rig, _ := start(t, chain.Capable, llmtest.Script(llmtest.Reply{Text: `{"tasks":[` + strings.Join(tasks, ",") + `]}`}))
		run := rig.Ask("c", "Why?")
		got := ""
		for _, task := range functiontest.Data[chain.Plan](t, rig.WaitFor(run, event.PlanMade)).Tasks {
			got += fmt.Sprint(task.Needs)
		}
		if started := len(rig.Events(run, event.TaskStarted)); got != want || started != strings.Count(want, "[]") {
			t.Errorf("%s became %s, want %s; %d tasks started", needs, got, want, started)
		}
	}
}
