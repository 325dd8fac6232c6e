package server

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"sandchain/internal/llm/llmtest"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func TestAFollowUpIsToldWhetherItsVariablesExist(t *testing.T) {
	provider, setting := servertest.Model(t, llmtest.Chain{Code: "x = 7; x"}.Model())
	s := servertest.Start(t, setting)
	told := func() string {
		before := len(provider.Requests("specialist"))
		s.Ask("c", "And now?")
		asked := provider.Requests("specialist")[before:]
		if asked[0].Messages[len(asked[0].Messages)-1].Content != asked[1].Messages[len(asked[0].Messages)-1].Content {
			t.Errorf("the prompt changed between rounds, to %s", asked[1].Prompt())
		}
		return asked[0].Prompt()
	}
	told()
	if prompt := told(); !strings.Contains(prompt, "variables are still there") {
		t.Errorf("in a live sandbox: %s", prompt)
	}
	s.Stop(os.Interrupt)
	s = servertest.StartIn(t, s.DataDir, setting)
	if prompt := told(); !strings.Contains(prompt, "variables are still there") {
		t.Errorf("after a pause: %s", prompt)
	}
	s.Stop(os.Kill)
	s = servertest.StartIn(t, s.DataDir, setting)
	if prompt := told(); !strings.Contains(prompt, "variables and imports were lost") || strings.Contains(prompt, "still there") || !strings.Contains(prompt, "statsmodels") {
		t.Errorf("after a restart: %s", prompt)
	}
}

func TestACapableModelSeesItsPlot(t *testing.T) {
	s, provider := startWith(t, llmtest.Chain{Code: "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()"}.Model())
	if answer := s.Ask("", "Plot it."); len(answer.Executions) != 1 || provider.Requests("specialist")[1].Last().Images != 1 {
		t.Errorf("%+v", answer)
	}
}

func TestAQuestionChoosesItsCollectionsAndInstructions(t *testing.T) {
	s, provider := startWith(t, llmtest.Chain{}.Model().With("specialist", llmtest.Script(llmtest.Reply{Text: "Forty days [cite:1]."})))
	for path, text := range map[string]string{"hr/documents/leave.txt": "Staff have forty days of leave.", "legal/documents/lease.txt": "Leave the keys within nine days."} {
		if reply := s.Do(http.MethodPut, "/v1/collections/"+path, text); reply.Status != http.StatusCreated {
			t.Fatal(reply)
		}
	}
	s.Ask("", "How many days of leave?")
	if tools := strings.Join(provider.Requests("specialist")[0].ToolNames(), " "); tools != "code_interpreter hr_search" {
		t.Errorf("general was offered %s", tools)
	}
	request := event.ChatRequest{Message: "How many days of leave?", Instructions: "Answer like a pirate.", Collections: &[]string{"hr"}}
	before := len(provider.Requests(""))
	answer := servertest.As[event.Answer](t, s.Post(event.ChatRequested, request, servertest.Wait).Body)
	if answer.Answer != "Forty days [1]." || len(answer.Sources) != 1 || answer.Sources[0].Collection != "hr" {
		t.Errorf("%+v", answer)
	}
	for _, r := range provider.Requests("")[before:] {
		if !strings.Contains(r.Messages[0].Content, "like a pirate") || strings.Contains(r.Prompt(), "lease") {
			t.Errorf("the %s was told %s", r.Role, r.Prompt())
		}
	}
}
