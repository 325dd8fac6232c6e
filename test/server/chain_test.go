package server

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"sandchain/internal/llm/llmtest"
	"sandchain/internal/record"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

const question = "Write and run a recursive Python function that computes the Fibonacci number for n = 15, run the code too and share the output."

func startWith(t *testing.T, model llmtest.Model, env ...string) (*servertest.Server, *llmtest.Server) {
	t.Helper()
	provider, setting := servertest.Model(t, model)
	return servertest.Start(t, append(env, setting)...), provider
}

func TestAQuestionIsAnswered(t *testing.T) {
	s, _ := startWith(t, llmtest.Chain{Code: fibonacci}.Model())
	defer s.Verify()
	var types []string
	done := s.Follow(s.Begin(event.ChatRequested, event.ChatRequest{Message: question}), func(e client.Event) { types = append(types, e.Type) })
	for _, want := range []string{event.PlanMade, event.TaskStarted, event.CodeStarted, event.CodeOutput, event.AnswerDelta, event.CriticDecided, event.ChatAnswered} {
		at := slices.Index(types, want)
		if at < 0 {
			t.Fatalf("%s does not come in its place; the rest is %v", want, types)
		}
		types = types[at:]
	}
	answer := servertest.As[event.Answer](t, []byte(done.Result))
	if !strings.Contains(answer.Answer, "610") || len(answer.Executions) != 1 || answer.Usage.Calls != 4 {
		t.Fatalf("%s", done.Result)
	}
	meta := servertest.As[record.Meta](t, s.Get("/v1/executions/"+answer.Executions[0].ExecutionID+".meta.json"))
	if meta.Question != question || meta.Specialist != "general" || meta.Model != llmtest.ModelName {
		t.Errorf("%+v", meta)
	}
	if out := s.Run("ask", "--conversation", answer.Conversation, "And again?"); out.Code != 0 || !strings.Contains(out.Stdout, "610") {
		t.Errorf("ask: %+v", out)
	}

	path := "/v1/conversations/" + answer.Conversation
	s.Do(http.MethodPatch, path, `{"title": "<Rabbits>"}`)
	shown := servertest.As[struct {
		Title     string
		Exchanges []struct{ Message, Type string }
	}](t, s.Get(path))
	if shown.Title != "<Rabbits>" || len(shown.Exchanges) != 2 || shown.Exchanges[0].Message != question || shown.Exchanges[1].Type != event.ChatAnswered {
		t.Errorf("%+v", shown)
	}
	if s.Do(http.MethodDelete, path, ""); s.Do(http.MethodGet, path, "").Status != http.StatusNotFound || strings.Contains(s.Get("/v1/conversations"), answer.Conversation) {
		t.Error("the conversation outlived its deletion")
	}
	if kept := executions(t, s.User, client.Filter{}); len(kept) != 2 {
		t.Errorf("%d executions stayed on record", len(kept))
	}
}

func TestAModelThatNeverWritesJSONAndMisquotes(t *testing.T) {
	s, _ := startWith(t, func(r llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: "Sure!\n```python\n" + fibonacci + "\n```\nOutput:\n```\n987\n```"}
	}, smallProfile)
	if answer := s.Ask("", question); !strings.Contains(answer.Answer, "610") || strings.Contains(answer.Answer, "987") || len(answer.Executions) != 1 {
		t.Errorf("%+v", answer)
	}
}

func TestACriticThatAlwaysObjects(t *testing.T) {
	s, provider := startWith(t, llmtest.Chain{Code: fibonacci, Objection: "Not good enough."}.Model())
	answer := s.Ask("", question)
	if plans, ran := len(provider.Requests("planner")), executions(t, s.User, client.Filter{}); plans != 3 || len(ran) != 1 || !strings.Contains(answer.Answer, "610") {
		t.Errorf("%d plans and %d executions gave %q", plans, len(ran), answer.Answer)
	}
}

func TestSpecialistsThatFinishTogetherAreGatheredOnce(t *testing.T) {
	s, provider := startWith(t, llmtest.Chain{Specialists: []string{"general", "finance", "general", "finance"}}.Model())
	const questions = 10
	for range questions {
		s.Ask("", "What is there to know?")
	}
	if tasks, drafts := len(provider.Requests("specialist")), len(provider.Requests("synthesizer")); tasks != 4*questions || drafts != questions {
		t.Errorf("%d tasks gave %d drafts", tasks, drafts)
	}
}

func TestAQuestionWithNoWorkingModelFailsWithTheReason(t *testing.T) {
	_, refusing := servertest.Model(t, llmtest.Script(llmtest.Error(http.StatusUnauthorized, "Incorrect API key")))
	for name, test := range map[string]struct{ setting, want string }{
		"none set":    {"OPENAI_API_BASE=", "OPENAI_API_BASE"},
		"down":        {"OPENAI_API_BASE=http://127.0.0.1:1/v1", "127.0.0.1:1"},
		"key refused": {refusing, "OPENAI_API_KEY"},
	} {
		t.Run(name, func(t *testing.T) {
			s := servertest.Start(t, test.setting, "SANDCHAIN_MODEL=any")
			reply := s.Post(event.ChatRequested, event.ChatRequest{Message: question}, servertest.Wait)
			if reply.Header.Get("Ce-Type") != event.ChatFailed || !strings.Contains(servertest.As[event.Failure](t, reply.Body).Error, test.want) {
				t.Error(reply.Body)
			}
			if s.Exec("", "6 * 7").Stdout != "42\n" {
				t.Error("code no longer runs")
			}
		})
	}
}
