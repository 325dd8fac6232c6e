// This file tests that a sandbox finds every change to its working folder, and looks at little else.

package sandboxtest

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"sandchain/internal/sandbox"
)

// folderTools defines listing, which describes the working folder as describe does, and cmap, which maps a file as a C library would.
const folderTools = `import ctypes, hashlib, mmap, os, pathlib, random, shutil, subprocess, sys
P, libc = pathlib.Path, ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_void_p
def cmap(name):
    with open(name, 'r+b') as f:
        return ctypes.c_void_p(libc.mmap(None, 1, 3, 1, f.fileno(), 0))
def listing(folder=''):
    for name in (folder + n for n in os.listdir(folder or '.') if folder + n != 'history'):
        if os.path.islink(name): yield f'{name} link {os.readlink(name)}'
        elif os.path.isfile(name): yield f'{name} {hashlib.sha256(P(name).read_bytes()).hexdigest()} {os.access(name, os.X_OK)}'.lower()
        elif os.listdir(name): yield from listing(name + '/')
        else: yield f'{name} folder'
`

func (w *workspace) describe() string {
	var lines []string
	for name, f := range w.files {
		if f.Type == sandbox.Regular {
			lines = append(lines, fmt.Sprintf("%s %x %t", name, sha256.Sum256(w.blobs.Bytes(f)), f.Executable))
		} else {
			lines = append(lines, strings.TrimSpace(fmt.Sprint(name, " ", f.Type, " ", f.Target)))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n") + "\n"
}

// wantSaved runs code, and checks that what is saved straight after is what the folder holds.
func (w *workspace) wantSaved(t *testing.T, code string) {
	t.Helper()
	w.print(t, code+"\npass")
	if saved, held := w.describe(), w.print(t, `print(*sorted(listing()), sep='\n')`); saved != held {
		t.Fatalf("after\n%s\nthese are saved:\n%.3000s\nand the folder holds:\n%.3000s", code, saved, held)
	}
	w.print(t, "pass") // The next code finds a sandbox in which nothing has just been opened.
}

var quietChanges = []string{
	"ctypes.memset(m := cmap('up/loaded'), 65, 1); libc.munmap(m, 1)",
	"os.makedirs('a/b/c'); [P(n).write_text('1') for n in ('f', 'g', 'a/b/c/deep')]; held = open('a/b/c/deep', 'r+b', 0)",
	"held.write(b'2')",
	"os.rename('a', 'z')",
	"held.write(b'3')",
	"P('z/b/c/new').touch()",
	"os.rename('z', 'a'); held.write(b'4'); os.rename('a', 'z')",
	"os.link('f', 'z/hard'); os.link('g', 'history/hard')",
	"P('z/hard').write_text('5'); P('history/hard').write_text('6')",
	"gone = open('z/hard', 'r+b', 0); os.remove('z/hard')",
	"gone.write(b'7')",
	"os.link('f', 'twin'); m = cmap('f')",
	"ctypes.memset(m, 66, 1)",
	"ctypes.memset(m, 67, 1); libc.munmap(m, 1)",
	"ctypes.memset(m := cmap('g'), 68, 1); libc.munmap(m, 1)",
	`child = subprocess.Popen([sys.executable, '-uc', """import mmap, os, sys
fd = os.open('g', os.O_RDWR); print(); input(); m = mmap.mmap(fd, 0); m[0] = 69; print(); input()"""], stdin=-1, stdout=-1, bufsize=0); child.stdout.readline()`,
	"child.stdin.write(b'\\n'); child.stdout.readline()",
	"child.kill(); child.wait(); os.truncate('g', 0); os.chmod('f', 0o755)",
	"os.rename('z/b', 'history/b')",
	"held.write(b'8'); P('history/b/c/unseen').touch()",
	"os.rename('history/b', 'z/back')",
	"os.remove('z/back/c/new'); os.remove('z/back/c/unseen'); os.remove('z/back/c/deep')",
	"os.mkfifo('z/back/c/fifo'); os.remove('z/back/c/fifo'); P('z/back/c/again').touch(); os.chmod('z/back/c', 0); os.chmod('z', 0o400)",
	"shutil.rmtree('z'); os.symlink('up', 'z')",
	"P('z/through').write_text('9')",
	"os.mkdir('up/n0')\nfor i in range(8300): os.rename(f'up/n{i}', f'up/n{i + 1}')\nP('up/last').touch(); ctypes.memset(m := cmap('f'), 70, 1); libc.munmap(m, 1)",
	"P('up/last').write_text('still watched')",
}

// randomChanges tries all kinds of operation on a few names, so that they often meet.
const randomChanges = `pick = lambda: '/'.join(dice.choices('pqr', k=dice.randint(1, 3)))
for _ in range(12):
    a, b = pick(), pick()
    try:
        dice.choice([lambda: os.makedirs(a), lambda: os.makedirs(a), lambda: P(a).write_text(str(dice.random())), lambda: P(a).write_text(b), lambda: os.rename(a, b),
            lambda: os.link(a, b, follow_symlinks=False), lambda: os.remove(a), lambda: shutil.rmtree(a), lambda: os.symlink('nowhere', a), lambda: os.chmod(a, 0o755)])()
    except OSError: pass`

func testNoChangeIsMissed(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	w.print(t, folderTools+"dice = random.Random(1);")
	w.put("up/loaded", "0")
	for _, code := range quietChanges {
		w.wantSaved(t, code)
	}
	for round := range 20 {
		if round%5 == 0 {
			w.reconnect(t, backend)
			w.put(fmt.Sprint("up/", round), "x")
			delete(w.files, fmt.Sprint("up/", round-5))
		}
		w.wantSaved(t, randomChanges)
	}

	w.wantSaved(t, "os.mkdir('empty')")
	if w.print(t, "os.utime('empty', (5, 5))"); w.files["empty"].ModTime.Unix() != 5 {
		t.Errorf("the time of an empty folder was missed: %+v", w.files["empty"])
	}
	w.put("up/brief/file", "x")
	w.wantSaved(t, "shutil.rmtree('up/brief')")
	w.ending(t, w.start(t, "echo between > up/loaded", sandbox.Process{}))
	w.wantSaved(t, "pass")

	snapshots, ok := backend.(sandbox.Snapshotter)
	if !ok {
		return
	}
	w.wantSaved(t, "held = open('up/last', 'r+b', 0)")
	w.ending(t, w.start(t, "echo before the snapshot > up/loaded", sandbox.Process{}))
	snapshot := sandbox.Snapshot{Tenant: "t", ID: newName()}
	_, proceed, err := snapshots.TakeSnapshot(t.Context(), w.name, snapshot)
	must(0, err)(t)
	proceed()
	fork := &workspace{name: newName(), blobs: w.blobs, files: maps.Clone(w.files)}
	fork.Sandbox = must(snapshots.Restore(t.Context(), fork.name, backend.Images()[0], snapshot, true))(t)
	for _, each := range []*workspace{w, fork} {
		each.wantSaved(t, "held.write(b'"+each.name+"'); P('up/after').touch()")
	}
	must(0, backend.Release(t.Context(), fork.name))(t)
}

// countOpens has opens() count how often the 20 folders, or anything in them, have been opened since its last call.
const countOpens = `import ctypes, os
libc = ctypes.CDLL(None)
events = libc.inotify_init1(os.O_NONBLOCK)
assert all(libc.inotify_add_watch(events, b'%d' % i, 0x20) > 0 for i in range(20))
def opens():
    try: return len(os.read(events, 1 << 20)) // 32
    except BlockingIOError: return 0`

func testWorkFollowsChanges(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	for i := range 400 {
		w.put(fmt.Sprintf("%d/%d", i%20, i), "x")
	}
	w.print(t, countOpens)
	for _, s := range []struct {
		code        string
		least, most int
	}{
		{"[open(f'{i % 20}/{i}').close() for i in range(400)]", 400, 400},
		{"pass", 0, 0},
		{"open('7/7', 'w').write('y')", 1, 2},
		{"open('7/new', 'w').write('y')", 1, 2},
		{"os.remove('8/8')", 0, 0},
	} {
		w.print(t, "opens()\n"+s.code)
		var n int
		if must(fmt.Sscan(w.print(t, "opens()"), &n))(t); n < s.least || n > s.most {
			t.Errorf("%s: files and folders were opened %d times, want %d to %d", s.code, n, s.least, s.most)
		}
	}
	w.reconnect(t, backend)
	w.put("9/9", "uploaded")
	before, _ := w.blobs.Traffic()
	got := w.print(t, "print(open('9/9').read())")
	if after, _ := w.blobs.Traffic(); got != "uploaded\n" || after != before+1 {
		t.Errorf("a new connection sent %d files for one upload, and the code read %q", after-before, got)
	}
}
