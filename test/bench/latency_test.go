package bench

import (
	"strings"
	"testing"

	"sandchain/internal/llm/llmtest"
	"sandchain/test/servertest"
)

const (
	onHost    = "`python3` on the host"
	usualWay  = "new `python3` in a warm sandbox"
	inJupyter = "Jupyter kernel on the host"
)

func BenchmarkFreshSandbox(b *testing.B) {
	s, roomy, kernel := serve(b), servertest.Start(b, "SANDCHAIN_MAX_CPUS=64"), jupyter(b)
	for _, work := range []struct {
		name, code  string
		rounds      int
		host, usual float64
	}{{"`print`", printWork, 40, 2, 0}, {"pandas", pandasWork, 20, 10, 30}, {"plot", plotWork, 20, 0, 8}} {
		times := interleave(work.rounds, ours(b, s, "", work.code), host(b, work.code), newPythonInSandbox(b, roomy, work.code), kernel(work.code))
		name := "Fresh sandbox: " + work.name
		faster(name, times[0], onHost, times[1], work.host)
		faster(name, times[0], usualWay, times[2], work.usual)
		faster(name, times[0], inJupyter, times[3], 0)
	}
}

func BenchmarkWorkspace(b *testing.B) {
	times := interleave(60, ours(b, serve(b), "w", printWork), jupyter(b)(printWork))
	faster("Next in a workspace: `print`", times[0], inJupyter, times[1], 1)
}

func BenchmarkEmptyPool(b *testing.B) {
	times := interleave(20, ours(b, serve(b, "SANDBOX_POOL_SIZE=0"), "", pandasWork), host(b, pandasWork))
	faster("Pool empty: pandas", times[0], onHost, times[1], 2)
}

func BenchmarkChain(b *testing.B) {
	_, model := servertest.Model(b, llmtest.Chain{Code: printWork}.Model())
	s := serve(b, model, "SANDCHAIN_MAX_SANDBOXES=64")
	times := interleave(40, timed(func() {
		if answer := s.Ask("", "What is 6 times 7?"); !strings.Contains(answer.Answer, "42") {
			b.Error(answer.Answer)
		}
	}), host(b, printWork))
	within("Whole chain, one execution, instant model", times[0], onHost, times[1], 3)
}
