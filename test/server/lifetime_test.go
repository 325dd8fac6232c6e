package server

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

// beginSlowly returns the id of a run whose code has begun, and goes on for some seconds.
func beginSlowly(t *testing.T, u *servertest.User, seconds string) string {
	t.Helper()
	run := u.Begin(event.CodeRequested, event.CodeRequest{Workspace: "w", Code: "import time; time.sleep(" + seconds + "); 'woke'", TimeoutSeconds: 240})
	servertest.Eventually(t, "the code begins", func() bool { return len(executions(t, u, client.Filter{Run: run})) > 0 })
	return run
}

func resultOf(t *testing.T, u *servertest.User, run string) event.Result {
	t.Helper()
	return servertest.As[event.Result](t, []byte(u.Follow(run, nil).Result))
}

func TestCtrlCLeavesNothingBehind(t *testing.T) {
	s := servertest.Start(t, "SANDBOX_POOL_SIZE=3")
	run := beginSlowly(t, s.User, "900")
	if len(servertest.Mentioning(s.DataDir)) == 0 {
		t.Fatal("no sandbox can be told by the data folder")
	}
	if code := s.Stop(os.Interrupt); code != 0 {
		t.Errorf("it exited with %d", code)
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if left := servertest.Mentioning(s.DataDir); err != nil || len(left) > 0 || strings.Contains(string(mounts), s.DataDir) {
		t.Errorf("left behind: %q, or a mount; %v", left, err)
	}
	if result := resultOf(t, servertest.StartIn(t, s.DataDir).User, run); result.Status != event.StatusCancelled || !strings.Contains(result.Reason, "shutting down") {
		t.Errorf("%+v", result)
	}
}

func TestSIGTERMDrains(t *testing.T) {
	s := servertest.Start(t, "SANDCHAIN_DRAIN_TIMEOUT=2m")
	run := beginSlowly(t, s.User, "1")
	if code := s.Stop(syscall.SIGTERM); code != 0 {
		t.Errorf("it exited with %d", code)
	}
	if result := resultOf(t, servertest.StartIn(t, s.DataDir).User, run); result.Stdout != "'woke'\n" {
		t.Errorf("%+v", result)
	}
}

func TestAfterAKillEveryAcceptedRunEndsAndNoCodeRunsAgain(t *testing.T) {
	s := servertest.Start(t)
	s.Exec("w", "open('f', 'w').write('kept')")
	running := beginSlowly(t, s.User, "900")
	waiting := s.Begin(event.CodeRequested, event.CodeRequest{Workspace: "w", Code: "open('f').read()"})
	s.Stop(os.Kill)
	servertest.Eventually(t, "its sandboxes end", func() bool { return len(servertest.Mentioning(s.DataDir)) == 0 })

	s = servertest.StartIn(t, s.DataDir)
	defer s.Verify()
	if result := resultOf(t, s.User, running); result.Status != event.StatusUnknown {
		t.Errorf("the code that was running: %+v", result)
	}
	if result := resultOf(t, s.User, waiting); result.Stdout != "'kept'\n" || !result.StateReset {
		t.Errorf("the code that was waiting: %+v", result)
	}
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	s := servertest.Start(t)
	for word, env := range map[string][]string{
		"another server":    {"SANDCHAIN_DATA_DIR=" + s.DataDir},
		"is in use":         {"SANDCHAIN_ADDR=" + strings.TrimPrefix(s.URL, "http://")},
		"sandchain doctor":  {"SANDCHAIN_RUNTIME_DIR=" + t.TempDir()},
		"SANDBOX_POOL_SIZE": {"SANDBOX_POOL_SIZE=many"},
	} {
		if out := servertest.Run(t, append([]string{"SANDCHAIN_ADDR=127.0.0.1:0"}, env...), "serve"); out.Code == 0 || !strings.Contains(out.Stderr, word) {
			t.Errorf("%v: %+v", env, out)
		}
	}
	if s.Exec("", "1").Status != event.StatusOK {
		t.Error("the first server was disturbed")
	}
}
