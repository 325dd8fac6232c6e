package chain

import (
	"math/rand/v2"
	"strings"
	"testing"

	"sandchain/pkg/event"
)

func TestProse(t *testing.T) {
	for _, c := range []struct {
		text    string
		codeRan bool
		want    string
	}{
		{"It is 5. Here is the code:\n\n```python\nx\n```\n**Output:**\n```\n6\n```\nBye.", true, "It is 5.\n\nBye."},
		{"Try:\n```python\nx\n```", false, "Try:\n\n```python\nx\n```"},
		{"Try:\n```sql\nSELECT 1", true, "Try:\n\n```sql\nSELECT 1\n```"},
		{"1. Do:\n   ```sh\n   ls\n   ```\n2. Go.", true, "1. Do:\n\n   ```sh\n   ls\n   ```\n\n2. Go."},
		{"![A chart](c.png), [data](sandbox:/mnt/data/d.csv), [site](http://127.0.0.1/)", true, "A chart, data, [site](http://127.0.0.1/)"},
		{"Yes.\n<!-- hide the rest", true, "Yes.\n\\<!-- hide the rest"},
	} {
		if got := Prose(c.text, c.codeRan); got != c.want {
			t.Errorf("Prose(%q) = %q, want %q", c.text, got, c.want)
		}
	}
}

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
		answer := Compose(Prose(noise(), true), []Execution{x})
		blocks := Blocks(answer)
		_, back := decompose(event.Answer{Answer: answer, Executions: []event.Result{x.Result}})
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
