package bench

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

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
	}{{"`print`", printWork, 30, 2, 0}, {"pandas", pandasWork, 15, 30, 30}, {"plot", plotWork, 10, 0, 8}} {
		times := interleave(work.rounds, ours(b, s, "", work.code), host(b, work.code), newPythonInSandbox(b, roomy, work.code), kernel(work.code))
		name := "Fresh sandbox: " + work.name
		faster(name, times[0], onHost, times[1], work.host)
		faster(name, times[0], usualWay, times[2], work.usual)
		faster(name, times[0], inJupyter, times[3], 0)
	}
}

func BenchmarkDataStack(b *testing.B) {
	s := serve(b)
	for _, work := range []struct {
		name, code string
		target     float64
	}{{"a t-test and a scikit-learn fit", statisticsWork, 20}, {"a seaborn plot", seabornWork, 8}} {
		times := interleave(12, ours(b, s, "", work.code), host(b, work.code))
		faster("Fresh sandbox: "+work.name, times[0], onHost, times[1], work.target)
	}
}

func BenchmarkWorkspace(b *testing.B) {
	times := interleave(60, ours(b, serve(b), "w", printWork), jupyter(b)(printWork))
	faster("Next in a workspace: `print`", times[0], inJupyter, times[1], 1)
}

func BenchmarkE2B(b *testing.B) {
	script, _ := filepath.Abs("e2b_client.py")
	sdk := servertest.E2B(b, serve(b).URL, "e2b_00", "new/bin/python", script)
	sdk.Stderr = os.Stderr
	times := interleave(20, timedBy(b, sdk)(printWork), jupyter(b, "new")(printWork))
	faster("E2B's Python SDK: `Sandbox.create()`, and `print`", times[0], "new "+inJupyter, times[1], 10)
}

func BenchmarkManyFiles(b *testing.B) {
	const write = "import time; open('7', 'w').write(str(time.time())); print(6 * 7)"
	s := serve(b)
	if made := run(b, s.User, "full", "for i in range(10_000): open(str(i), 'w').write(str(i))"); len(made.Files) != 10_000 {
		b.Fatalf("%d files were made: %s", len(made.Files), made.Reason)
	}
	times := interleave(60, ours(b, s, "full", printWork), ours(b, s, "empty", printWork), ours(b, s, "full", write), ours(b, s, "one", write))
	within("Next in a workspace: `print`, with 10,000 files", times[0], "an empty workspace", times[1], 2)
	within("Next in a workspace: one file written, of 10,000", times[2], "a workspace of that one file", times[3], 2)
}

func BenchmarkEmptyPool(b *testing.B) {
	times := interleave(20, ours(b, serve(b, "SANDBOX_POOL_SIZE=0"), "", pandasWork), host(b, pandasWork))
	faster("Pool empty: pandas", times[0], onHost, times[1], 2)
}

func BenchmarkPauseAndFork(b *testing.B) {
	s, forks := serve(b), 0
	run(b, s.User, "w", "import pandas; df = pandas.DataFrame({'n': range(100_000), 'text': map(str, range(100_000))});")
	check := func(workspace string) {
		if result := run(b, s.User, workspace, "print(len(df))"); result.Stdout != "100000\n" {
			b.Fatalf("%+v", result)
		}
	}
	resume := func() time.Duration {
		s.Pause("w")
		waitUntilIdle()
		return timed(func() { check("w") })()
	}
	fork := func() time.Duration {
		forks++
		name := fmt.Sprint("fork", forks)
		defer s.Do(http.MethodDelete, "/v1/workspaces/"+name, "")
		return timed(func() { s.Fork("w", name); check(name) })()
	}
	times := interleave(20, resume, fork, ours(b, serve(b, "SANDBOX_POOL_SIZE=0"), "", printWork))
	within("Resume, with its first cell", times[0], "a fresh sandbox, pool empty", times[2], 2)
	within("Fork, with its first cell", times[1], "a fresh sandbox, pool empty", times[2], 2)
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
