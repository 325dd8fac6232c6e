package chaos

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

// runThroughOutage starts an outage while code is running and more is waiting, and ends it once the server has met it.
func runThroughOutage(t *testing.T, p *servertest.Process, w *callCounter, reason string, begin, end func()) {
	u, release := servertest.NewUser(t, p.URL, ""), w.hold()
	start := func(name, workspace, code string) string {
		return u.Begin(event.CodeRequested, event.CodeRequest{Workspace: workspace, Code: w.code(name, code), TimeoutSeconds: 240})
	}
	runs := map[string]string{
		"1000000\n":                        start("file", "a", "import os; open('f', 'wb').write(os.urandom(1000000))"),
		strings.Repeat("x", 500000) + "\n": start("output", "b", "print('x' * 500000)"),
	}
	runs["'1000000 later'\n"] = start("waiting", "a", "f'{os.path.getsize(\"f\")} later'")
	servertest.Eventually(t, "both are running", func() bool { return w.holding() == 2 })

	begin()
	for what, reply := range map[string]servertest.Reply{
		"an event":  u.Post(event.CodeRequested, event.CodeRequest{Code: w.code("refused", "")}),
		"an upload": u.Do(http.MethodPut, "/v1/workspaces/a/files/g", "refused"),
		"readiness": u.Do(http.MethodGet, "/readyz", ""),
	} {
		if reply.Status != http.StatusServiceUnavailable || reply.Header.Get("Retry-After") == "" || !strings.Contains(reply.Body, reason) {
			t.Errorf("%s: %+v", what, reply)
		}
	}
	release()
	servertest.Eventually(t, "a result cannot be stored", func() bool { return strings.Count(p.Log(), "a step could not commit") >= 3 })
	end()

	for want, run := range runs {
		if result := servertest.As[event.Result](t, []byte(u.Follow(run, nil).Result)); result.Status != event.StatusOK || result.Stdout != want {
			t.Errorf("want %.20q, got %s %.20q: %s %s", want, result.Status, result.Stdout, result.Reason, result.Stderr)
		}
	}
	if size := len(u.Get("/v1/workspaces/a/files/f")); size != 1000000 || u.Exec("b", "1").Status != event.StatusOK {
		t.Errorf("afterwards the file has %d bytes, or new code fails", size)
	}
	for name, want := range map[string]int{"file": 1, "output": 1, "waiting": 1, "refused": 0} {
		if got := w.count(name); got != want {
			t.Errorf("%s ran %d times", name, got)
		}
	}
}

func verify(t *testing.T, env ...string) string {
	t.Helper()
	out := servertest.Run(t, env, "audit", "verify")
	if out.Code != 0 {
		t.Error(out.Stderr)
	}
	return out.Stdout
}

// serveOnSmallDisk starts a server whose data folder is a file system of its own. inside is that folder, as seen from here.
func serveOnSmallDisk(t *testing.T, size int, env ...string) (p *servertest.Process, inside string) {
	dir := t.TempDir()
	cmd := servertest.Command(t, env, "serve", "--addr", "127.0.0.1:0", "--data-dir", dir)
	unshare := []string{"--mount", "sh", "-c", fmt.Sprintf(`mount -t tmpfs -o size=%d tmpfs "$0" && exec "$@"`, size), dir}
	if os.Geteuid() != 0 {
		unshare = append([]string{"--map-root-user"}, unshare...)
	}
	wrapped := exec.Command("unshare", append(unshare, cmd.Args...)...)
	wrapped.Dir, wrapped.Env = cmd.Dir, cmd.Env
	p = servertest.Launch(t, wrapped)
	return p, fmt.Sprintf("/proc/%d/root%s", p.Cmd.Process.Pid, dir)
}

func TestAFullDiskRefusesNewWorkAndLosesNone(t *testing.T) {
	t.Parallel()
	const size = 24 << 20
	w := newCallCounter(t)
	p, inside := serveOnSmallDisk(t, size, w.Env)
	filler := filepath.Join(inside, "filler")
	runThroughOutage(t, p, w, "disk is full", func() {
		if err := os.WriteFile(filler, make([]byte, size), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatal("the disk did not fill: ", err)
		}
	}, func() { _ = os.Remove(filler) })

	copied := t.TempDir()
	if out, err := exec.Command("sh", "-c", `cp "$0"/sandchain.db* "$0"/record.pub "$1"`, inside, copied).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if report := verify(t, "SANDCHAIN_DATA_DIR="+copied); !strings.Contains(report, "executions: 4;") {
		t.Error(report)
	}
}

func TestALostDatabaseRefusesNewWorkAndLosesNone(t *testing.T) {
	t.Parallel()
	w, postgres := newCallCounter(t), storetest.StartPostgres(t)
	s := servertest.Start(t, w.Env, "SANDCHAIN_DATABASE_URL="+postgres.NewDatabase(t))
	runThroughOutage(t, s.Process, w, "cannot use its database", postgres.Stop, postgres.Start)
	s.Verify()
}
