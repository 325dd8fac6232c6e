// This file tests what a working folder keeps beside its files' bytes.

package sandboxtest

import (
	"maps"
	"strings"
	"testing"

	"sandchain/internal/sandbox"
)

// describeTree prints a line for each file, link and empty folder.
const describeTree = `import os, pathlib
for p in sorted(pathlib.Path().rglob('*')):
    if p.parts[0] != 'history' and (p.is_symlink() or p.is_file() or not os.listdir(p)):
        print(p, p.lstat().st_mtime_ns, os.readlink(p) if p.is_symlink() else os.access(p, os.X_OK))`

// comeBack claims another sandbox for the same files.
func (w *workspace) comeBack(t *testing.T, backend sandbox.Backend) *workspace {
	t.Helper()
	next := claim(t, backend)
	next.blobs, next.files = w.blobs, maps.Clone(w.files)
	return next
}

func testAttributes(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	w.put("uploaded.sh", "#!/bin/sh\necho uploaded")
	for _, code := range []string{
		`import os, shutil
def write(name, text='x'):
    os.makedirs(os.path.dirname(name) or '.', exist_ok=True)
    with open(name, 'w') as f: f.write(text)
write('/mnt/data/bin/tool', '#!/bin/sh\necho made')
for name in 'epoch', 'ancient', 'disarmed', 'emptied/last', 'to-link', 'to-folder': write('/home/user/' + name)
for name in 'bin/tool', 'disarmed': os.chmod(name, 0o700)
for name in 'a/b/空', 'filled', 'to-file', 'gone': os.makedirs(name)
os.utime('epoch', (0, 0))
os.utime('ancient', (0, -123456789))
os.utime('a/b/空', ns=(0, 987654321987654321))
for name, target in {'a/up': '../bin', 'dangling': 'nowhere', 'moved': 'epoch', 'unlinked': 'epoch'}.items(): os.symlink(target, name)`,
		`os.chmod('uploaded.sh', 0o755); os.chmod('disarmed', 0o644)
for name in 'emptied/last', 'to-link', 'to-folder', 'moved', 'unlinked': os.remove(name)
os.rmdir('to-file'); os.rmdir('gone')
for name in 'filled/new', 'to-file', 'unlinked': write(name)
os.symlink('bin/tool', 'to-link'); os.symlink('ancient', 'moved'); os.mkdir('to-folder')`,
	} {
		w.print(t, code)
	}
	want := w.print(t, describeTree)
	if !strings.Contains(want, "epoch 0 False\n") || !strings.Contains(want, " ../bin\n") || strings.Count(want, "\n") != 15 {
		t.Fatalf("the code made:\n%s", want)
	}
	w.print(t, "os.symlink('/workspace/epoch', 'absolute'); os.symlink('../../tmp', 'a/outward')")

	back := w.comeBack(t, backend)
	o := back.execute(t.Context(), t, back.execution(describeTree))
	if o.Stdout != want || len(o.Changed)+len(o.Touched)+len(o.Removed) > 0 {
		t.Errorf("the folder was\n%s\nand came back as\n%+v", want, o)
	}
	if got := back.print(t, "os.system('./uploaded.sh && a/up/tool && ./to-link');"); got != "uploaded\nmade\nmade\n" {
		t.Errorf("the scripts printed %q", got)
	}

	// A folder must not be deleted and made again under the code that is in it.
	back.print(t, "inside = [os.open(name, os.O_RDONLY) for name in ('emptied', 'filled')]")
	delete(back.files, "emptied")
	delete(back.files, "to-folder")
	back.put("emptied/next", "1")
	back.put("filled/new", "2")
	if got := back.print(t, "print([os.listdir(fd) for fd in inside], os.path.exists('to-folder'))"); got != "[['next'], ['new']] False\n" {
		t.Errorf("after uploads into open folders: %q", got)
	}
}

// testFolderLimit runs under tightLimits, which keep 20 files.
func testFolderLimit(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	o := w.execute(t.Context(), t, w.execution("import os\nfor n in range(25): os.mkdir(f'd{n:02}')"))
	if len(o.Touched) != 20 || o.Limit != "disk" || !strings.Contains(o.Reason, `"d20" was not saved: it is past the limit of 20 empty folders and links`) {
		t.Errorf("25 folders: %+v", o)
	}
	o = w.execute(t.Context(), t, w.execution("for n in range(20): open(f'f{n}', 'w').close()"))
	if len(o.Changed) != 20 || o.Limit == "disk" {
		t.Errorf("20 files beside them: %+v", o)
	}
}
