// Package runsc is the sandbox.Backend for one Linux machine, made by Open: a pool of gVisor sandboxes, each a child
// process. runsc is gVisor's command. The runner is our program inside each sandbox, which executes the code.
//
// A sandbox is started (restored from a checkpoint, which is a snapshot of a booted sandbox, or else booted),
// connected to, kept warm (ready and unused), claimed (reserved under a name), and destroyed, in that order. One that
// dies is destroyed from whichever state it was in.
package runsc

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runtimedir"
)

// Config is what Open needs.
type Config struct {
	// RuntimeDir holds gVisor, the sandbox's root file system and the runner, as make build leaves them. See FindRuntime.
	RuntimeDir string
	// StateDir belongs to one Backend at a time.
	StateDir string
	// CacheDir keeps checkpoints and images between starts, and may be shared. The default is inside StateDir.
	CacheDir string
	// SnapshotDir keeps the snapshots of paused workspaces, and may be shared. The default is inside StateDir.
	SnapshotDir string
	// Image, if set, becomes the default image, under the name sandbox.CustomImage. It is an OCI image reference, or
	// the path of a tar file of an image.
	Image  string
	Limits sandbox.Limits
	// PoolSize is how many sandboxes of the default image are kept warm when idle, and ImagePoolSize how many of each
	// other image. With 0 none ever is: each claim starts its own.
	PoolSize, ImagePoolSize int
	// MaxSandboxes bounds those that are starting, warm or claimed, of all images together.
	MaxSandboxes int
	// Boot makes every sandbox boot, instead of being restored from a checkpoint.
	Boot   bool
	Logger *slog.Logger
}

func (c Config) check() error {
	switch l := c.Limits; {
	case c.RuntimeDir == "" || c.StateDir == "":
		return errors.New("a runtime folder and a state folder are needed")
	case c.MaxSandboxes < 1:
		return fmt.Errorf("the most sandboxes at once is %d; it must be at least 1", c.MaxSandboxes)
	case c.PoolSize < 0 || c.PoolSize > c.MaxSandboxes:
		return fmt.Errorf("the pool size is %d; it must be from 0 to the most sandboxes at once, %d", c.PoolSize, c.MaxSandboxes)
	case l.MemoryBytes <= 0 || !(l.CPUs > 0) || l.Processes <= 0 || l.DiskBytes <= 0:
		return errors.New("a sandbox's limits on memory, CPU, processes and disk must all be above zero")
	}
	return CheckRuntime(c.RuntimeDir, c.Image == "")
}

// Stats counts the sandboxes in each state, and the claims that wait for one.
type Stats struct{ Warm, Claimed, Starting, Waiting int }

// Features says which of the optional mechanisms this machine gives. A nil error means that one is in use.
type Features struct {
	Cgroups error
	Restore error
}

// FindRuntime returns the runtime folder that belongs to this executable: runtime beside it, or
// ../lib/sandchain/runtime.
func FindRuntime() (string, error) {
	exe, err := os.Executable()
	if err == nil {
		exe, err = filepath.EvalSymlinks(exe)
	}
	if err != nil {
		return "", fmt.Errorf("finding this executable: %w", err)
	}
	beside, installed := filepath.Join(exe, "../runtime"), filepath.Join(exe, "../../lib/sandchain/runtime")
	for _, dir := range []string{beside, installed} {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			return dir, nil
		}
	}
	return "", fmt.Errorf("no sandbox runtime in %s or %s: run make build", beside, installed)
}

// images lists the names of the images, the default first.
func (c Config) images() []string {
	names := []string{sandbox.StandardImage}
	if c.Image != "" {
		names = []string{sandbox.CustomImage, sandbox.StandardImage}
	}
	for _, name := range runtimedir.ImagesWith(c.RuntimeDir, runtimedir.RootDigest) {
		if sandbox.ValidImageName(name) && name != sandbox.StandardImage && name != sandbox.CustomImage {
			names = append(names, name)
		}
	}
	return names
}

// CheckRuntime names the first part that dir lacks. With a custom image, code can run without the standard root.
func CheckRuntime(dir string, needRoot bool) error {
	parts := []string{runtimedir.Runsc, runtimedir.GVisorHelpers, runtimedir.Runner, runtimedir.IPython}
	if needRoot {
		parts = append(parts, runtimedir.Root, runtimedir.RootDigest)
	}
	for _, name := range parts {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return fmt.Errorf("the sandbox runtime is incomplete: run make build (%w)", err)
		}
	}
	return nil
}

// realDir makes a folder if need be, and returns its absolute path, with links resolved.
func realDir(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}
