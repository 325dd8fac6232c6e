// Package servertest runs the real sandchain binary, on real sandboxes, and talks to it as a user would.
package servertest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runsc/runsctest"
)

var built struct {
	sync.Once
	path string
	err  error
}

// Binary builds the command once for each test process, with the race detector if the test has it.
func Binary(t testing.TB) string {
	t.Helper()
	bin := filepath.Dir(runsctest.RuntimeDir(t))
	built.Do(func() { built.path, built.err = build(bin) })
	if built.err != nil {
		t.Fatal(built.err)
	}
	return built.path
}

func build(bin string) (string, error) {
	path, args := filepath.Join(bin, "sandchain-test"), []string{"build"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		path, args = path+"-race", append(args, "-race")
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if out, err := exec.Command("go", append(args, "-o", path, "sandchain/cmd/sandchain")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build sandchain: %w\n%s", err, out)
	}
	return path, nil
}

// Command prepares the binary to run in an empty folder, with none of the machine's own settings.
// Each of env is NAME=value.
func Command(t testing.TB, env []string, args ...string) *exec.Cmd {
	t.Helper()
	sandboxes := runsctest.Config(t, sandbox.DefaultLimits())
	cmd := exec.Command(Binary(t), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "GORACE=halt_on_error=1", "SANDCHAIN_WEB_SEARCH=off", "SANDBOX_POOL_SIZE=1",
		"SANDCHAIN_RUNTIME_DIR=" + sandboxes.RuntimeDir, "SANDCHAIN_CACHE_DIR=" + sandboxes.CacheDir,
	}, env...)
	return cmd
}

// Output is what a command printed, and its exit code.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// Run runs a command to its end.
func Run(t testing.TB, env []string, args ...string) Output {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := Command(t, env, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return Output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}
