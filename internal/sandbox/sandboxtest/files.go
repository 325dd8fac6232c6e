// This file tests how files move in and out of a sandbox. Each step is one execution and its expected outcome.

package sandboxtest

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"sandchain/internal/sandbox"
)

// fileSteps moves files in and out of one sandbox. Its folder history holds copies of past code and results.
var fileSteps = []step{
	{
		name: "in and out, with names in any alphabet", put: map[string]string{"年 報/été.txt": "ete", "empty": ""},
		code:    "import mmap, os, pathlib\nP = pathlib.Path\nP('año ü.txt').write_text(P('年 報/été.txt').read_text() + P('empty').read_text())",
		changed: []string{"año ü.txt"}, out: "3\n",
	},
	{name: "reading and chmod change nothing", code: "P('año ü.txt').read_text()\nos.chmod('año ü.txt', 0)"},
	{
		name: "a rewrite with the same size and time", changed: []string{"年 報/été.txt"},
		code: "p = P('年 報/été.txt')\nst = p.stat()\np.write_text('ETE')\nos.utime(p, ns=(st.st_atime_ns, st.st_mtime_ns))",
	},
	{name: "a map left open", code: "f = open(p, 'r+b')\nm = mmap.mmap(f.fileno(), 0);"},
	{name: "a write through it", code: "m[:1] = b'X'", changed: []string{"年 報/été.txt"}},
	{name: "a rename", code: "os.rename('empty', 'void')", changed: []string{"void"}, removed: []string{"empty"}},
	{name: "a file becomes a folder", code: "os.remove('void')\nos.mkdir('void')\nP('void/in').touch()", changed: []string{"void/in"}, removed: []string{"void"}},
	{name: "links and FIFOs are not saved as files", code: "os.symlink('/etc/passwd', 'link')\nos.symlink('/tmp', 'out')\nos.symlink('.', 'loop')\nos.mkfifo('fifo')\nP('/tmp/t').touch()"},
	{
		name: "nor followed by an upload", put: map[string]string{"link": "l", "out/t": "t", "fifo": "f"},
		code: "[P(n).read_text() for n in ('link', 'out/t', 'fifo', '/tmp/t')]", out: "['l', 't', 'f', '']\n",
	},
	{name: "a file becomes a link", code: "os.remove('link')\nos.symlink('/etc/passwd', 'link')", removed: []string{"link"}},
	{name: "bad names", code: "P('a\\nb').touch()\nopen(b'\\xff', 'w').close()", reason: `The file "a\nb" was not saved: …control character. The file "\xff" was not saved: …not UTF-8.`},
	{name: "the history is not saved", code: "P('history/mine').touch()"},
}

func testTransfers(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	data := make([]byte, 3<<20+17)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	w.put("in.bin", string(data))
	w.put("old/note", "first")
	traffic := func(wantOpened, wantSaved int) {
		t.Helper()
		if opened, saved := w.blobs.Traffic(); opened != wantOpened || saved != wantSaved {
			t.Errorf("so far %d files went in and %d came out, want %d and %d", opened, saved, wantOpened, wantSaved)
		}
	}

	w.print(t, "import os\nopen('out.bin', 'wb').write(open('in.bin', 'rb').read()[::-1])")
	slices.Reverse(data)
	if !bytes.Equal(w.blobs.Bytes(w.files["out.bin"]), data) {
		t.Error("out.bin is not in.bin reversed")
	}
	traffic(2, 1)

	_ = w.Close()
	var err error
	if w.Sandbox, err = backend.Attach(t.Context(), w.name); err != nil {
		t.Fatalf("Attach: %v", err)
	}
	w.print(t, "pass")
	traffic(2, 1)

	w.put("out.bin", "replaced")
	delete(w.files, "old/note")
	if got := w.print(t, "print(sorted(os.listdir()), open('out.bin').read())"); got != "['history', 'in.bin', 'out.bin'] replaced\n" {
		t.Errorf("after a replacement and a removal the code saw %q", got)
	}
	traffic(3, 1)

	for digit := range 10 {
		w.put("tick", "-")
		w.print(t, "with open('tick', 'w') as f: f.write('"+string(rune('0'+digit))+"')")
		if got := w.blobs.Bytes(w.files["tick"]); len(got) != 1 || got[0] != byte('0'+digit) {
			t.Errorf("a rewrite straight after an upload was missed: %q", got)
		}
	}

	w.files["lost"] = sandbox.File{Name: "lost", Size: 1, SHA256: "no such blob"}
	if _, err := w.Run(t.Context(), w.execution("1")); !errors.Is(err, sandbox.ErrNotStarted) {
		t.Errorf("Run with a file that cannot be had: %v, want ErrNotStarted", err)
	}
}

func testHistory(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	e := w.execution("%matplotlib inline\r\n'as sent'")
	w.execute(t.Context(), t, e)
	if err := w.Archive(t.Context(), e.ID+".result.json", []byte("{}")); err != nil {
		t.Fatalf("Archive: %v", err)
	}
	if err := w.Archive(t.Context(), "../escape", nil); err == nil {
		t.Error("Archive took a name outside the history folder")
	}
	got := w.print(t, "for end in '.py', '.meta.json', '.result.json':\n    print(open('history/"+e.ID+"' + end, newline='').read())")
	if want := string(e.Code) + "\n" + string(e.Meta) + "\n{}\n"; got != want {
		t.Errorf("the history holds %q, want %q", got, want)
	}
}
