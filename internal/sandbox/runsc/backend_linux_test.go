package runsc_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runsc"
	"sandchain/internal/sandbox/runsc/runsctest"
	"sandchain/internal/sandbox/sandboxtest"
	"sandchain/pkg/event"
)

var executions atomic.Int32

func execute(ctx context.Context, b sandbox.Backend, name, code string) (string, error) {
	box, err := b.Claim(ctx, name)
	if err != nil {
		return "", err
	}
	out, err := box.Run(ctx, sandbox.Execution{
		ID: fmt.Sprintf("20000101T000000Z_%08x", executions.Add(1)), Code: []byte(code), Meta: []byte("{}"),
		Timeout: 3 * time.Minute, Blobs: &sandboxtest.Blobs{},
	})
	if err == nil && (out.Status != event.StatusOK || out.Stderr != "") {
		err = fmt.Errorf("%s %s: %s", out.Status, out.Reason, out.Stderr)
	}
	return strings.TrimSpace(out.Stdout), errors.Join(err, box.Close())
}

func run(t testing.TB, b sandbox.Backend, name, code string) string {
	t.Helper()
	out, err := execute(t.Context(), b, name, code)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !ok(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func config(t testing.TB) runsc.Config { return runsctest.Config(t, sandbox.DefaultLimits()) }

// attempt prints the name of the error that a Python expression gives.
func attempt(expression string) string {
	return "import errno, os, socket\ntry:\n    " + expression + "\n    print('done')\nexcept OSError as e:\n    print(errno.errorcode[e.errno])"
}

func TestIsolation(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "secret")
	must(t, os.WriteFile(secret, []byte("x"), 0o644))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = listener.Close() }()
	port := listener.Addr().(*net.TCPAddr).Port
	t.Setenv("HOST_SECRET", "x")

	for mode, boot := range map[string]bool{"restored": false, "booted": true} {
		cfg := config(t)
		cfg.Boot, cfg.MaxSandboxes = boot, 1
		b := runsctest.OpenConfig(t, cfg)
		if err := b.Features().Restore; (err != nil) != boot {
			t.Fatalf("%s: restore: %v", mode, err)
		}
		for name, c := range map[string][2]string{
			"kernel":        {"import os; print(os.path.exists('/proc/gvisor/kernel_is_gvisor'))", "True"},
			"user":          {"import os; print(os.getresuid(), os.getgid(), os.getcwd())", "(1000, 1000, 1000) 1000 /workspace"},
			"capabilities":  {"print({int(l.split()[1], 16) for l in open('/proc/self/status') if l.startswith('Cap')})", "{0}"},
			"no privileges": {"import ctypes; print(ctypes.CDLL(None).prctl(39, 0, 0, 0, 0))", "1"},
			"environment":   {"import os; print('HOST_SECRET' in os.environ)", "False"},
			"interfaces":    {"import socket; print([n for _, n in socket.if_nameindex()])", "['lo']"},
			"host file":     {attempt(fmt.Sprintf("open(%q)", secret)), "ENOENT"},
			"host listener": {attempt(fmt.Sprintf("socket.create_connection(('127.0.0.1', %d))", port)), "ECONNREFUSED"},
			"root":          {"import os; print(bool(os.statvfs('/').f_flag & os.ST_RDONLY), os.access('/usr', os.W_OK))", "True False"},
			"scratch":       {attempt("[open(d + '/f', 'w').close() for d in ('/tmp', '/dev/shm', os.environ['HOME'])]"), "done"},
			"disk":          {"import shutil; print(shutil.disk_usage('.').total)", fmt.Sprint(cfg.Limits.DiskBytes)},
		} {
			t.Run(mode+"/"+name, func(t *testing.T) {
				if got := run(t, b, "a", c[0]); got != c[1] {
					t.Errorf("got %q, want %q", got, c[1])
				}
			})
		}
	}
}

func TestTheRootHasWhatAnalystsExpect(t *testing.T) {
	const code = `
import bs4, docx, IPython, jinja2, odf, openpyxl, PIL, pyarrow.parquet, pypdf, requests, scipy.stats, seaborn
import sklearn.linear_model, statsmodels.api, sympy, tabulate, xlrd, xlsxwriter
import io, socket, sqlite3, ssl, subprocess, zoneinfo
import matplotlib.pyplot as plt
plt.title("売上 销售额 매출", weight="bold")
plt.xlabel("売上 销售额 매출")
for kind in "png", "svg", "pdf":
    plt.savefig(io.BytesIO(), format=kind)
plt.close()
print(zoneinfo.ZoneInfo("Asia/Tokyo"), socket.gethostbyname("localhost"), bool(ssl.create_default_context().get_ca_certs()))
shell = "whoami; echo é | sed s/./e/ | awk '{print}' | gzip | gzip -d | grep e; command -v python pip tar find ps | wc -l"
print(subprocess.check_output(shell, shell=True, text=True).split())
`
	const want = "Asia/Tokyo 127.0.0.1 True\n['sandbox', 'e', '5']"
	if got := run(t, runsctest.OpenConfig(t, config(t)), "a", code); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEightFreshSandboxesShareNothing(t *testing.T) {
	const code = `
import os, random, numpy
paths = [d + "/mark" for d in (".", "/tmp", "/dev/shm", os.environ["HOME"])]
assert "mark" not in globals() and not any(map(os.path.exists, paths))
mark = [open(p, "w").close() for p in paths]
print(random.random(), numpy.random.rand(), numpy.random.default_rng().random(), os.urandom(8).hex())
`
	for _, warm := range []int{2, 0} { // With none warm, each skips its warm-up run.
		cfg := config(t)
		cfg.PoolSize = warm
		b := runsctest.OpenConfig(t, cfg)
		seen := map[string]bool{}
		for i := range 8 {
			for value := range strings.FieldsSeq(run(t, b, fmt.Sprint("box-", i), code)) {
				seen[value] = true
			}
		}
		if len(seen) != 8*4 || b.Features().Restore != nil {
			t.Errorf("%d warm: %d different values of 32; restore: %v", warm, len(seen), b.Features().Restore)
		}
	}
}

func TestADamagedCheckpointIsMadeAgain(t *testing.T) {
	cfg := config(t)
	cfg.CacheDir, cfg.PoolSize = t.TempDir(), 0
	b := runsctest.OpenConfig(t, cfg)
	found, _ := filepath.Glob(filepath.Join(cfg.CacheDir, "checkpoints/*/files"))
	if len(found) != 1 {
		t.Fatalf("checkpoints: %v; restore: %v", found, b.Features().Restore)
	}
	const junk = "damaged on the disk"
	damage := func(name string) { // as a failing disk would: the size and the time stay
		path := filepath.Join(found[0], name)
		info, err := os.Stat(path)
		must(t, err)
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		must(t, err)
		_, err = f.WriteString(junk)
		must(t, errors.Join(err, f.Close(), os.Chtimes(path, time.Time{}, info.ModTime())))
	}
	claims := 0
	recovers := func(name string) {
		t.Helper()
		for range 2 {
			claims++
			if got := run(t, b, fmt.Sprint("box-", claims), "print(6 * 7)"); got != "42" {
				t.Fatalf("got %q", got)
			}
			eventually(t, "restore works", func() bool { return b.Features().Restore == nil })
		}
		if data, err := os.ReadFile(filepath.Join(found[0], name)); err != nil || strings.HasPrefix(string(data), junk) {
			t.Fatalf("%s is still damaged: %v", name, err)
		}
	}
	damage("checkpoint.img")
	recovers("checkpoint.img")
	must(t, os.RemoveAll(found[0]))
	recovers("pages.img")
	must(t, b.Close())
	damage("pages.img")
	b = runsctest.OpenConfig(t, cfg)
	recovers("pages.img")
}

func TestBadSettingsAreRefused(t *testing.T) {
	for want, change := range map[string]func(*runsc.Config){
		"run make build": func(c *runsc.Config) { c.RuntimeDir = t.TempDir() },
		"at least 1":     func(c *runsc.Config) { c.MaxSandboxes = 0 },
		"pool size":      func(c *runsc.Config) { c.PoolSize = c.MaxSandboxes + 1 },
		"above zero":     func(c *runsc.Config) { c.Limits.DiskBytes = 0 },
		"missing.tar":    func(c *runsc.Config) { c.Image = filepath.Join(t.TempDir(), "missing.tar") },
	} {
		cfg := config(t)
		change(&cfg)
		if _, err := runsc.Open(t.Context(), cfg); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// BenchmarkFreshSandbox times a start, a print and a teardown, with no pool to hide them.
func BenchmarkFreshSandbox(b *testing.B) {
	cfg := config(b)
	cfg.PoolSize = 0
	backend := runsctest.OpenConfig(b, cfg)
	for b.Loop() {
		run(b, backend, "a", "print(1)")
		must(b, backend.Release(b.Context(), "a"))
	}
}
