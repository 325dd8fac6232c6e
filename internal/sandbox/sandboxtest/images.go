// This file tests what code may ask of its sandbox, an image and memory, and what the standard image holds.

package sandboxtest

import (
	"slices"
	"strings"
	"testing"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

func testAskedMemory(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	const code = "import time\nheld = b'h' * (300 << 20)\ntime.sleep(.1)"
	e := w.execution(code + "\ntime.sleep(900)")
	e.MemoryBytes = 256 << 20
	if o := w.execute(t.Context(), t, e); o.Status != event.StatusOutOfMemory || !strings.Contains(o.Reason, "256 MiB") {
		t.Errorf("within 256 MiB: %+v", o)
	}
	w.print(t, code)
}

func testImages(t *testing.T, backend sandbox.Backend) {
	if !slices.Contains(backend.Images(), sandbox.StandardImage) {
		t.Errorf("the images are %q", backend.Images())
	}
	if _, err := backend.ClaimImage(t.Context(), newName(), "absent"); err == nil || !strings.Contains(err.Error(), sandbox.StandardImage) {
		t.Errorf("an unknown image: %v, want the list of images", err)
	}
}

// standardTools uses what the standard image promises, in the cheapest way that shows that it works.
var standardTools = []step{
	{
		name: "programs", out: "first\n{\"n\":3}\nzipped\nASCII text\n< zipped\n42\n/usr/bin/curl\n",
		code: `import subprocess
print(subprocess.check_output(r'''set -e; cd /tmp; echo zipped > a
git init -q r; git -C r commit -q --allow-empty -m first; git -C r log --format=%s
echo '[1,2]' | jq -c '{n: add}'
zip -q z.zip a; unzip -p z.zip; file -b a; diff a /dev/null | tail -1
node -p '6 * 7'; curl -s file:///tmp/a -o b; cmp a b; which curl''', shell=True, text=True), end='')`,
	},
	{
		name: "a PDF, written and read", out: "Net 30\n",
		code: `from reportlab.pdfgen.canvas import Canvas
page = Canvas('/tmp/p.pdf'); page.drawString(50, 50, 'Net 30'); page.save()
print(subprocess.check_output(['pdftotext', '/tmp/p.pdf', '-'], text=True).strip())`,
	},
	{
		name: "locales", out: "1.234,50 €\n",
		code: "import locale\nlocale.setlocale(locale.LC_MONETARY, 'de_DE.UTF-8')\nprint(locale.currency(1234.5, grouping=True))",
	},
	{
		name: "native libraries", out: "5\n",
		code: "import duckdb, polars\nframe = polars.DataFrame({'n': [2, 3]})\nprint(duckdb.sql('select sum(n) from frame').fetchall()[0][0])",
	},
}
