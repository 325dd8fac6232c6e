package specialist_test

import (
	"strings"
	"testing"

	"sandchain/functions/specialist"
	"sandchain/internal/chain"
	"sandchain/internal/chain/chaintest"
	"sandchain/internal/function"
	"sandchain/internal/function/functiontest"
	"sandchain/internal/llm/llmtest"
	"sandchain/pkg/event"
)

func TestOnlyACapableModelChoosesTheLanguage(t *testing.T) {
	for _, c := range []struct {
		cfg         chain.Config
		asked, want string
	}{{chain.Config{}, "Bash", "bash"}, {chain.Config{}, "", "python"}, {chain.Config{}, "cobol", ""}, {weak, "bash", "python"}} {
		server := llmtest.Start(t, llmtest.Script(call(chain.CodeInterpreter, `{"code": "print(1)", "language": "`+c.asked+`"}`), say("Done.")))
		c.cfg.Model = server.Client()
		rig := functiontest.New(t, map[string]function.Handler{
			function.Planner:     chaintest.Planner(chain.Task{}),
			function.Specialist:  specialist.New(c.cfg),
			function.Interpreter: chaintest.Interpreter(results),
		})
		run := rig.Ask("c", "How many?")
		rig.WaitFor(run, event.TaskFinished)
		var ran []string
		for _, e := range rig.Events(run, event.CodeRequested) {
			ran = append(ran, functiontest.Data[function.CodeTask](t, e).Language)
		}
		if got := strings.Join(ran, " "); got != c.want {
			t.Errorf("the %q profile asked for %q, and %q ran, want %q", c.cfg.Profile, c.asked, got, c.want)
		}
	}
}
