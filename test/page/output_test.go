package page

import (
	"strings"
	"testing"

	"sandchain/test/servertest"
)

// countLayouts counts the reads of an output's height, each of which makes the browser lay it out.
const countLayouts = `(() => {
	const { get } = Object.getOwnPropertyDescriptor(Element.prototype, "scrollHeight");
	window.layouts = 0;
	Object.defineProperty(Element.prototype, "scrollHeight", { get() { layouts += this.matches(".output"); return get.call(this) } });
	return true;
})()`

func TestAFloodOfOutputIsDrawnInBoundedParts(t *testing.T) {
	s := servertest.Start(t, "SANDBOX_EXEC_TIMEOUT=3m")
	b := open(t, s.URL)
	b.run("import logging\nfor i in range(20000):\n    print('round', i)\n    logging.warning('careful %d', i)")
	servertest.Eventually(t, "the code has ended", func() bool { return strings.Contains(s.Get("/v1/executions"), `"ok"`) })
	b.settled(1)
	id := b.conversation()
	run := servertest.As[struct{ Executions []struct{ Run string } }](t, s.Get("/v1/executions")).Executions[0].Run
	events := strings.Count(s.Get("/v1/runs/"+run+"/events"), "event: code.output")

	b.press("New conversation")
	eval[bool](b, countLayouts)
	eval[string](b, js("location.hash = %s", "c="+id))
	b.settled(1)
	if layouts := eval[int](b, "layouts"); layouts >= events {
		t.Errorf("%d pieces of output were laid out %d times", events, layouts)
	}
	shown := b.text(".output")
	if lines := strings.Count(shown, "\n"); lines > 1100 || !strings.Contains(shown, " 0\n") || !strings.Contains(shown, " 19999\n") {
		t.Fatalf("%d lines are shown, which should be the first and last few hundred", lines)
	}
	b.press("Show more")
	b.until(js(`document.querySelector(".output").innerText.length > %s`, len(shown)+1000))
	eval[bool](b, `(navigator.clipboard.writeText = async (text) => { window.copied = text }, true)`)
	b.press("Copy the output")
	b.until(`copied.match(/^round \d+$/gm).length === 20000 && copied.match(/^WARNING:root:careful \d+$/gm).length === 20000`)
	eval[bool](b, `(document.querySelector(".output .more").scrollIntoView({block: "center"}), true)`)
	b.look("flood")

	for i, code := range []string{`print("x" * 3_000_000)`, `print("\n" * 1_000_000, end="end")`} {
		b.run(code)
		b.settled(i + 2)
		if shown := b.text(".turn:last-child .output"); len(shown) > 100_000 || !strings.Contains(shown, "not shown") {
			t.Errorf("%s shows %d characters", code, len(shown))
		}
	}
}

func TestStdoutAndStderrKeepTheirOrder(t *testing.T) {
	s := servertest.Start(t)
	b := open(t, s.URL)
	b.run("import sys, time\nfor i in range(4):\n    print(i, file=[sys.stdout, sys.stderr][i % 2])\n    time.sleep(0.5)")
	check := func(selector string) {
		t.Helper()
		if got := b.text(selector); got != "0\n1\n2\n3\n" {
			t.Errorf("%s is %q", selector, got)
		}
	}
	b.settled(1)
	check(".output")
	b.reload()
	b.settled(1)
	check(".output")
	b.press("Code execution history")
	b.expandNewest()
	b.see(".detail .badge", "Succeeded")
	check(".detail .output")
}

func TestPrintedOutputStaysOpenBeforeATable(t *testing.T) {
	s := servertest.Start(t)
	b := open(t, s.URL)
	b.run("import pandas as pd\ntable = pd.DataFrame({'revenue': [120, 210]})\nprint(table.revenue.max())\ntable")
	b.settled(1)
	b.see(".displays td", "210")
	// A table alone is folded, which shows that the page has had the time to decide about the first.
	b.run("pd.DataFrame({'n': range(100)})")
	b.settled(2)
	b.count(".turn:last-child .printed:not([open])", 1)
	b.see(".turn:first-child .output", "210\n")
}
