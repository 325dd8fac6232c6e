// This file tests a cell's outputs in notebook form. In expected text, "…" matches anything.

package sandboxtest

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

// cell is code, and each output that it must give, as describe writes it.
type cell struct {
	language, code string
	want           []string
}

func describe(o event.CellOutput) string {
	text := o.Type
	switch o.Type {
	case event.OutputStream:
		return o.Name + " " + o.Text
	case event.OutputError:
		return fmt.Sprintf("error %s (%s) %s", o.ErrorName, o.ErrorValue, strings.Join(o.Traceback, "\n"))
	}
	for _, mediaType := range slices.Sorted(maps.Keys(o.Data)) {
		text += fmt.Sprintf(" %s=%s", mediaType, o.Data[mediaType])
	}
	if o.Metadata != nil {
		text += " metadata=" + string(o.Metadata)
	}
	return text
}

func (c cell) run(t *testing.T, w *workspace) sandbox.Outcome {
	t.Helper()
	e := w.execution(c.code)
	e.Language, e.Notebook = c.language, true
	o := w.execute(t.Context(), t, e)
	var got []string
	for _, output := range o.Outputs {
		got = append(got, describe(output))
	}
	if !slices.EqualFunc(c.want, got, matches) {
		t.Errorf("%s\ngave %.1500q (%s)\nwant %q", c.code, got, o.Reason, c.want)
	}
	return o
}

// chart is a cell that draws a figure, whose chart must match a pattern.
func chart(code, pattern string) cell {
	return cell{code: code + "\nplt.show()", want: []string{
		"display_data " + event.MediaTypeChart + "=" + pattern + ` image/png="iVBOR…" text/plain="<Figure size…"`,
	}}
}

var cells = []cell{
	{code: "import sys, os, datetime, numpy as np, pandas as pd, matplotlib.pyplot as plt\nfrom IPython.display import *\nx = 1"},
	{code: "x + 1", want: []string{`execute_result text/plain="2"`}},
	{
		code: "print('a')\ndisplay(HTML('<b>é</b>'))\nos.system('echo b')\ndisplay(5)\nprint('c', file=sys.stderr)\n'd'",
		want: []string{"stdout a\n", `display_data text/html="<b>\u00e9</b>" text/plain=…`, "stdout b\n", `display_data text/plain="5"`, "stderr c\n", `execute_result text/plain="'d'"`},
	},
	{code: "os.write(1, b'\\xff')\ndisplay(1)\nprint()", want: []string{"stdout \uFFFD", "display_data…", "stdout \n"}},
	{code: "print('so far')\n1 / 0", want: []string{"stdout so far\n", "error ZeroDivisionError (division by zero) Traceback…line 2…ZeroDivisionError: division by zero"}},
	{code: "def (", want: []string{"error SyntaxError …"}},
	{code: "sys.exit(3)", want: []string{"error SystemExit (3) SystemExit: 3"}},
	{code: "sys.exit()"},
	{code: "{'a': [np.int64(1), float('nan')], 2: None}", want: []string{`execute_result application/json={"a":[1,null],"2":null} text/plain=… metadata={"application/json":{"derived":true}}`}},
	{code: "[object]", want: []string{`execute_result text/plain="[object]"`}},
	{
		code: "pd.DataFrame({'n': [1, None], 'on': pd.to_datetime(['2024-05-06', None])})",
		want: []string{"execute_result " + event.MediaTypeTable + `={"n":[1.0,null],"on":["2024-05-06T00:00:00",null]} text/html="<div>…" text/plain=…`},
	},
	{code: "pd.DataFrame(np.zeros((200_000, 1)))", want: []string{"execute_result text/html=…"}},
	{
		code: "display({'application/pdf': b'%PDF', 'no type': 'x', 'text/plain': 5}, metadata={'width': 3}, raw=True)",
		want: []string{`display_data application/pdf="JVBERg==" metadata={"width":3}`},
	},
	{code: "bar = display(0, display_id=True)\nfor i in range(1200): bar.update(i)", want: []string{`display_data text/plain="1199"`}},
	{code: "import PIL.Image\nPIL.Image.new('RGB', (2, 2))", want: []string{`execute_result image/png="iVBOR…" text/plain=…`}},
	{code: "%%capture\ndisplay(1)\n2"},
	{
		code: "from concurrent.futures import ThreadPoolExecutor\nwith ThreadPoolExecutor() as pool: pool.map(display, [7] * 20)",
		want: slices.Repeat([]string{`display_data text/plain="7"`}, 20),
	},
	{language: "bash", code: "echo out; echo err >&2; false", want: []string{"stdout out\n", "stderr err\n"}},
	{language: "javascript", code: "console.log('a'); 6 * 7", want: []string{"stdout a\n", `execute_result text/plain="42"`}},
	{language: "javascript", code: "throw new RangeError('far')", want: []string{"error RangeError (far) …far…"}},
	{
		language: "typescript", code: "const html: string = '<hr>'; await Deno.jupyter.display({'text/html': html}, {raw: true})",
		want: []string{`display_data text/html="<hr>"`},
	},

	chart("plt.plot([1, 2], [3, 4], label='up'); plt.axhline(3); plt.xlabel('Time (s)'); plt.yscale('log'); plt.title('T')",
		`{"type":"line","title":"T","elements":[{"label":"up","points":[[1.0,3.0],[2.0,4.0]]}],"x_label":"Time (s)","x_unit":"s","x_scale":"linear",`+
			`"x_ticks":[0.8,…],"x_tick_labels":["0.8",…],"y_label":null,"y_unit":null,"y_scale":"log",…}`),
	chart("plt.scatter([datetime.date(2024, 5, 6)], ['A'])",
		`{"type":"scatter","title":null,"elements":[{"label":"Group 0","points":[["2024-05-06T00:00:00+00:00","A"]]}],…"x_scale":"datetime",…"y_scale":"categorical",…}`),
	chart("pd.Series([1, 2], pd.date_range('2024-05-06', periods=2)).plot()", `{"type":"line",…"points":[["2024-05-06T00:00:00…",1.0],["2024-05-07T…"x_scale":"datetime",…}`),
	chart("plt.barh(['A', 'B'], [0.3, 2], left=0.1, label='sold')",
		`{"type":"bar",…[{"label":"A","group":"sold","value":0.3},{"label":"B","group":"sold","value":2.0}],"x_label":null,"x_unit":null,"y_label":null,"y_unit":null}`),
	chart("pd.DataFrame({'p': [1], 'q': [2]}, ['row']).plot.bar()", `{"type":"bar",…[{"label":"row","group":"p","value":1.0},{"label":"row","group":"q","value":2.0}],…}`),
	chart("plt.pie([9, 1], labels=['a', 'b'], startangle=90)", `{"type":"pie","title":null,"elements":[{"label":"a","angle":324.0,"radius":1.0},{"label":"b","angle":36.0,"radius":1.0}]}`),
	chart("plt.boxplot([[1, 2, 3, 4, 50], [5, 6, 7]], tick_labels=['A', 'B'], patch_artist=True, showmeans=True)",
		`{"type":"box_and_whisker",…[{"label":"A","min":1.0,"first_quartile":2.0,"median":3.0,"third_quartile":4.0,"max":4.0,"outliers":[50.0]},{"label":"B",…"outliers":[]}],…}`),
	chart("plt.boxplot([5, 6, 7], orientation='horizontal')", `{"type":"box_and_whisker",…[{"label":"1","min":5.0,"first_quartile":5.5,"median":6.0,…}`),
	chart("figure, (a, b) = plt.subplots(2); figure.suptitle('Both'); a.plot([1]); figure.colorbar(b.imshow([[1]]))",
		`{"type":"superchart","title":"Both","elements":[{"type":"line",…},{"type":"unknown","title":null,"elements":[]}]}`),
}

func testOutputs(t *testing.T, backend sandbox.Backend) {
	w, counts := claim(t, backend), map[string]int{}
	for _, c := range cells {
		o := c.run(t, w)
		if counts[c.language]++; o.ExecutionCount != counts[c.language] || len(o.Changed)+len(o.Displays) > 0 {
			t.Errorf("%s\nhas the count %d, not %d, or has files or displays: %v %v", c.code, o.ExecutionCount, counts[c.language], o.Changed, o.Displays)
		}
	}
	cell{code: "plt.plot([1]); plt.savefig('mine.png')", want: []string{"display_data …image/png…"}}.run(t, w)
	cell{code: "display(1)\nos._exit(1)", want: []string{"display_data…"}}.run(t, w)
	if o := (cell{code: "pass"}).run(t, w); o.ExecutionCount != 1 {
		t.Errorf("a new interpreter has the count %d", o.ExecutionCount)
	}
	if o := w.execute(t.Context(), t, w.execution("[1]")); o.Stdout != "[1]\n" || o.Outputs != nil || o.Displays != nil || o.ExecutionCount != 0 {
		t.Errorf("code that asked for no outputs gave %+v", o)
	}
}

// testLiveOutputs has its code end only after an output and a print have come, and then asks for all of them again.
func testLiveOutputs(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var live []string
	e := w.execution("import time\nprint(end='a')\ndisplay(1)\nprint(end='b')\ntime.sleep(600)")
	e.Notebook, e.Show = true, func(o event.CellOutput) { live = append(live, describe(o)) }
	e.Output = func(_, text string) {
		if live = append(live, text); text == "b" {
			cancel()
		}
	}
	o := w.execute(ctx, t, e)
	if !slices.Equal(live, []string{"a", `display_data text/plain="1"`, "b"}) || len(o.Outputs) != 4 || o.Outputs[3].ErrorName != "KeyboardInterrupt" {
		t.Errorf("%q came live, and then %+v", live, o)
	}
	w.reconnect(t, backend)
	if again := must(w.Recall(t.Context(), e))(t); !reflect.DeepEqual(again.Outputs, o.Outputs) || again.ExecutionCount != 1 {
		t.Errorf("recalled as %+v", again)
	}
}

func testOutputsLimit(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	for _, c := range []cell{
		{code: "for i in range(1100): display(i)\n1 / 0", want: append(slices.Repeat([]string{"display_data…"}, 999), "error ZeroDivisionError…")},
		{code: "for size in 5, 5, 20, 0: display({'text/html': 'x' * (size << 20)}, raw=True)", want: []string{`display_data text/html="xx…`, `display_data text/html=""`}},
		{code: "deep = []\nfor _ in range(200): deep = [deep]\ndisplay({'application/json': deep}, raw=True)"},
		{code: "display(1)\nprint('x' * 3_000_000)\n2", want: []string{"display_data…", "stdout x…output cut…x\n", "execute_result…"}},
	} {
		if o := c.run(t, w); !strings.Contains(o.Reason, "limit of") {
			t.Errorf("%s\nended with the reason %q", c.code, o.Reason)
		}
	}
}
