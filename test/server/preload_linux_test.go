package server

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func printsOnly(t *testing.T, r event.Result, want string) {
	t.Helper()
	if r.Stdout != want || r.Stderr != "" {
		t.Errorf("want %q, got %+v", want, r)
	}
}

// findText finds the address of some text of seaborn's in the shared heap, and its place in the heap's file.
const findText = `import ctypes, mmap, os, seaborn
HEAP = '/usr/share/sandchain/heap'
text = seaborn.histplot.__doc__
address = id(text) + ctypes.string_at(id(text), 200).index(text[:8].encode())
for line in open('/proc/self/maps'):
    span, _, place, *_, name = line.split()
    start, end = (int(n, 16) for n in span.split('-'))
    if name == HEAP and start <= address < end:
        offset = int(place, 16) + address - start
def show():
    print(text[:4], os.pread(os.open(HEAP, os.O_RDONLY), 4, offset).decode())
`

func TestOneSandboxCannotChangeTheHeapThatAnotherSees(t *testing.T) {
	s := servertest.Start(t)
	printsOnly(t, s.Exec("other", findText+"show()"), "Plot Plot\n")
	printsOnly(t, s.Exec("w", findText+`
def write_shared():
    mmap.mmap(os.open(HEAP, os.O_RDONLY), 0, mmap.MAP_SHARED, mmap.PROT_READ | mmap.PROT_WRITE)[offset:offset + 4] = b'AAAA'
def protect_shared():
    libc = ctypes.CDLL(None)
    libc.mmap.restype = ctypes.c_size_t
    page = libc.mmap(None, 4096, mmap.PROT_READ, mmap.MAP_SHARED, os.open(HEAP, os.O_RDONLY), ctypes.c_size_t(offset // 4096 * 4096))
    if libc.mprotect(ctypes.c_size_t(page), 4096, mmap.PROT_READ | mmap.PROT_WRITE):
        # A debugger's writes pass over a page's protection.
        os.pwrite(os.open('/proc/self/mem', os.O_RDWR), b'AAAA', page + offset % 4096)
for attempt in (
    lambda: os.open(HEAP, os.O_RDWR), lambda: os.truncate(HEAP, 0), lambda: os.chmod(HEAP, 0o666), lambda: os.remove(HEAP),
    lambda: os.open(f'/proc/self/fd/{os.open(HEAP, os.O_RDONLY)}', os.O_WRONLY), write_shared, protect_shared,
):
    try:
        attempt()
        print('not refused:', attempt)
    except OSError:
        pass
os.pwrite(os.open('/proc/self/mem', os.O_RDWR), b'BBBB', address)
show()
ctypes.memmove(address, b'CCCC', 4)
show()`), "BBBB Plot\nCCCC Plot\n")
	printsOnly(t, s.Exec("other", "show()"), "Plot Plot\n")
	printsOnly(t, s.Exec("", findText+"show()"), "Plot Plot\n")
}

func TestAPreloadedPackageGivesWayToOneThatIsInstalled(t *testing.T) {
	s := servertest.Start(t)
	printsOnly(t, s.Exec("", "import sys; print('sklearn' in sys.modules); import sympy; print('sklearn' in sys.modules, sympy.__spec__.origin == sympy.__file__)"),
		"False\nTrue True\n")
	printsOnly(t, s.Exec("", `import importlib, pathlib, site
pathlib.Path(site.getusersitepackages(), 'seaborn.py').write_text('__version__ = "99"')
importlib.invalidate_caches()
import seaborn, sympy
print(seaborn.__version__, sympy.sqrt(8))`), "99 2*sqrt(2)\n")
}

func TestWithCheckpointsOffOnlyPandasAndMatplotlibArePreloaded(t *testing.T) {
	s := servertest.Start(t, "SANDCHAIN_CHECKPOINTS=off", "SANDBOX_POOL_SIZE=0")
	printsOnly(t, s.Exec("", "import sys; maps = open('/proc/self/maps').read(); print([name in maps for name in ('pandas', 'sklearn', 'sandchain/heap')])"),
		"[True, False, False]\n")
}

func TestAPausedWorkspaceKeepsItsHeapWhenTheCacheIsEmptied(t *testing.T) {
	s := servertest.Start(t, "SANDBOX_POOL_SIZE=0")
	for _, w := range []string{"a", "b"} {
		s.Exec(w, "from scipy import stats; line = stats.linregress([1, 2, 3], [2, 4, 6]);")
	}
	s.Stop(syscall.SIGTERM)
	heaps, _ := filepath.Glob(filepath.Join(s.DataDir, "snapshots", "*", "heap-*"))
	if len(heaps) != 2 {
		t.Fatal(heaps)
	}
	first, _ := os.Stat(heaps[0])
	if second, _ := os.Stat(heaps[1]); !os.SameFile(first, second) || first.Mode() != 0o444 {
		t.Error("the snapshots do not share one read-only heap")
	}

	// With checkpoints off, this server has no heap of its own.
	env := []string{"SANDBOX_POOL_SIZE=0", "SANDCHAIN_CHECKPOINTS=off", "SANDCHAIN_CACHE_DIR=" + t.TempDir()}
	s = servertest.StartIn(t, s.DataDir, env...)
	for range 2 {
		printsOnly(t, s.Exec("a", "print(line.slope, stats.norm.cdf(0))"), "2.0 0.5\n")
		s.Pause("a")
	}
	s.Stop(syscall.SIGTERM)

	// The heap is replaced, since a write would reach the cache that other tests use.
	heaps, _ = filepath.Glob(filepath.Join(s.DataDir, "snapshots", "*", "heap-*"))
	for _, heap := range heaps {
		if err := errors.Join(os.Remove(heap), os.WriteFile(heap, nil, 0o600), os.Truncate(heap, first.Size()), os.Chtimes(heap, first.ModTime(), first.ModTime())); err != nil {
			t.Fatal(err)
		}
	}
	if r := servertest.StartIn(t, s.DataDir, env...).Exec("b", "'line' in dir()"); r.Stdout != "False\n" || !r.StateReset || !strings.Contains(r.Reason, "damaged") {
		t.Errorf("%+v", r)
	}
}
