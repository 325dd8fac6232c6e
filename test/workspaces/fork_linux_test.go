package workspaces

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"sandchain/internal/llm/llmtest"
	"sandchain/internal/record"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func TestEightForksGoTheirOwnWays(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database string) {
		s := serve(t, database, "SANDCHAIN_MAX_FORKS=8")
		s.Exec("w", frame+"\nopen('f', 'w').write('parent');")
		waiting := s.Spawn("w", "read; echo $REPLY")
		drawn := map[string]bool{}
		var last event.Result
		for i := range 8 {
			if i == 4 {
				s.Pause("w")
			}
			name := fmt.Sprint("f", i)
			if fork := s.Fork("w", name); fork.Parent != "w" || fork.StateReset || fork.Files != 1 {
				t.Errorf("%+v", fork)
			}
			last = s.Exec(name, "print(random.random(), numpy.random.random(), numpy.random.default_rng().random())")
			for _, value := range append(strings.Fields(last.Stdout), last.SandboxID) {
				drawn[value] = true
			}
			prints(t, s.User, name, fmt.Sprintf("print(df.a.sum()); print(open('f').read()); df['a'] = %d; open('f', 'w').write(%q);", i, name), sum+"parent\n")
		}
		equal(t, "different numbers and sandboxes", len(drawn), 8*4)
		for i := range 8 {
			prints(t, s.User, fmt.Sprint("f", i), "print(df.a.max(), open('f').read())", fmt.Sprintf("%d f%d\n", i, i))
		}
		equal(t, "the parent", s.State("w").State, "paused")
		prints(t, s.User, "w", "print(df.a.sum()); print(open('f').read())", sum+"parent\n")
		for _, name := range []string{"f0", "f7", "w"} {
			s.Workspace(http.StatusNoContent, post, name+"/processes/"+waiting.ID+"/input", name+"\n")
			equal(t, "the process", s.Ended(name, waiting).Stdout, name+"\n")
		}
		holds(t, s.Do(post, "/v1/executions/"+last.ExecutionID+"/replay", "").Body, `"matches":true`, `"earlier_cells":1`)

		forked := actions(t, s.User, "f7")[0]
		meta := servertest.As[record.Meta](t, s.Get(forked.MetaURL))
		if parent := servertest.As[client.Execution](t, s.Get("/v1/executions/"+meta.Follows)); meta.Kind != "fork" || meta.Arguments[0] != "w" || parent.Workspace != "w" {
			t.Errorf("the fork's entry is %+v, and follows %+v", meta, parent)
		}
		holds(t, s.Workspace(http.StatusConflict, post, "w/fork", `{"name": "f0"}`), "another name")
		holds(t, s.Workspace(http.StatusTooManyRequests, post, "w/fork", `{"name": "ninth"}`), "SANDCHAIN_MAX_FORKS")
		holds(t, s.Workspace(http.StatusBadRequest, post, "w/fork", `{}`), "name")
	})
}

func TestAForkOfFilesAloneHasLostNothing(t *testing.T) {
	s := serve(t)
	s.Put("w", "f", "text")
	equal(t, "state_reset", s.Fork("w", "copy").StateReset, false)
	prints(t, s.User, "copy", "print(open('f').read())", "text\n")
}

func TestAForkHasItsOwnCopyOfTheConversation(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database string) {
		provider, model := servertest.Model(t, llmtest.Chain{Code: "n = globals().get('n', 40) + 1; print(n)"}.Model())
		s := serve(t, database, model)
		s.Ask("w", "Count the first marmot.")
		s.Fork("w", "branch")
		s.Do(remove, "/v1/conversations/w", "")
		before := len(provider.Requests(""))
		if answer := s.Ask("branch", "Count another."); answer.Executions[0].Stdout != "42\n" {
			t.Errorf("%+v", answer)
		}
		prompts := fmt.Sprint(provider.Requests("")[before:])
		if holds(t, prompts, "first marmot"); strings.Contains(prompts, "are gone") {
			t.Error("the model was told that its variables were lost")
		}
		holds(t, s.Get("/v1/conversations/branch"), "first marmot", "Count another")
	})
}
