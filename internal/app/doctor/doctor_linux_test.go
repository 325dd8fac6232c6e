package doctor

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runsc"
	"sandchain/internal/sandbox/runsc/runsctest"
)

func report(t *testing.T, findings []Finding, failed bool, want ...string) {
	t.Helper()
	var text strings.Builder
	if err := Print(&text, findings); err != nil {
		t.Fatal(err)
	}
	if Failed(findings) != failed {
		t.Errorf("Failed = %v for:\n%s", !failed, &text)
	}
	for _, w := range want {
		if !strings.Contains(text.String(), w) {
			t.Errorf("no %q in:\n%s", w, &text)
		}
	}
}

func TestABuiltRuntimeNeedsNoTools(t *testing.T) {
	cfg := runsctest.Config(t, sandbox.DefaultLimits())
	t.Setenv("PATH", t.TempDir())
	findings := Check(t.Context(), Config{RuntimeDir: cfg.RuntimeDir, CacheDir: cfg.CacheDir})
	report(t, findings, false, "warn  micromamba", "ran in gVisor as user 1000", "ok    checkpoints")
}

func TestABareMachineIsToldAllThatItLacks(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	findings := Check(t.Context(), Config{RuntimeDir: t.TempDir()})
	report(t, findings, true, "FAIL  go", "FAIL  gcc", "apt install gcc", "FAIL  micromamba", "run make build")
}

func TestAGVisorThatDoesNotWorkIsQuoted(t *testing.T) {
	built, dir := runsctest.RuntimeDir(t), t.TempDir()
	for _, name := range []string{"gvisor-bin", "ipython", "root", "root.digest", "sandchain-runner"} {
		if err := os.Symlink(filepath.Join(built, name), filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	script := "#!/bin/sh\n[ \"$1\" = --version ] && exit\necho 'ptrace is forbidden' >&2\nexit 1\n"
	if err := os.WriteFile(filepath.Join(dir, "runsc"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	report(t, Check(t.Context(), Config{RuntimeDir: dir}), true, "FAIL  sandbox", "ptrace is forbidden")
}

func TestLimitsThatCannotHoldAreNamed(t *testing.T) {
	findings := describe(runsc.Features{Cgroups: errors.New("read-only"), Restore: errors.New("unsupported")})
	report(t, findings, false, "warn  cgroups", "Memory has no hard cap", "warn  checkpoints", "unsupported")
}
