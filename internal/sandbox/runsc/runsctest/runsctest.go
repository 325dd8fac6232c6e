// Package runsctest gives tests real gVisor sandboxes, from the runtime that make build leaves in bin/runtime.
package runsctest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runsc"
)

// RuntimeDir returns bin/runtime in the module that holds the working folder.
func RuntimeDir(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	dir = filepath.Join(dir, "bin", "runtime")
	if err := runsc.CheckRuntime(dir, true); err != nil {
		t.Fatal(err)
	}
	return dir
}

// Config returns settings for a small pool with a state folder of its own. All tests share one cache, so that
// most of them find their checkpoint made.
func Config(t testing.TB, limits sandbox.Limits) runsc.Config {
	t.Helper()
	runtime := RuntimeDir(t)
	return runsc.Config{
		RuntimeDir:   runtime,
		StateDir:     t.TempDir(),
		CacheDir:     filepath.Join(runtime, "..", fmt.Sprint("test-cache-", os.Geteuid())),
		Limits:       limits,
		PoolSize:     1,
		MaxSandboxes: 16,
	}
}

// Open returns a back end that is closed when the test ends.
func Open(t testing.TB, limits sandbox.Limits) sandbox.Backend {
	t.Helper()
	return OpenConfig(t, Config(t, limits))
}

// OpenConfig is Open with other settings.
func OpenConfig(t testing.TB, cfg runsc.Config) *runsc.Backend {
	t.Helper()
	b, err := runsc.Open(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}
