package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runsc"
	"sandchain/pkg/event"
)

const trialCode = `import os, platform
assert os.path.exists("/proc/gvisor/kernel_is_gvisor"), "the kernel is not gVisor"
print("Python", platform.python_version(), "ran in gVisor as user", os.getuid())
`

// trial opens a back end of its own, runs code in it, and reports what that back end could use.
func trial(ctx context.Context, cfg Config) []Finding {
	failure := func(err error) []Finding {
		return []Finding{{
			"sandbox", Failure, err.Error(),
			"gVisor needs Linux 5.6 or later, and the right to use ptrace and to make namespaces; a container must be privileged",
		}}
	}
	state, err := os.MkdirTemp("", "sandchain-doctor-")
	if err != nil {
		return []Finding{{"sandbox", Failure, err.Error(), "set TMPDIR to a folder that this user can write"}}
	}
	defer func() { _ = os.RemoveAll(state) }()
	backend, err := runsc.Open(ctx, runsc.Config{
		RuntimeDir: cfg.RuntimeDir, StateDir: state, CacheDir: cfg.CacheDir, Image: cfg.Image,
		Limits: cfg.Limits, PoolSize: 1, MaxSandboxes: 1,
	})
	if err != nil {
		return failure(err)
	}
	said, err := runTrial(ctx, backend)
	features := backend.Features()
	if err := errors.Join(err, backend.Close()); err != nil {
		return failure(err)
	}
	return append([]Finding{{Name: "sandbox", Status: OK, Detail: said}}, describe(features)...)
}

func runTrial(ctx context.Context, backend sandbox.Backend) (string, error) {
	box, err := backend.Claim(ctx, "doctor")
	if err != nil {
		return "", err
	}
	out, err := box.Run(ctx, sandbox.Execution{
		ID: "20000101T000000Z_00000000", Code: []byte(trialCode), Meta: []byte("{}"), Timeout: time.Minute, Blobs: noBlobs{},
	})
	if err != nil {
		return "", err
	}
	if out.Status != event.StatusOK {
		return "", fmt.Errorf("the trial ended as %s: %s %s", out.Status, out.Reason, out.Stderr)
	}
	return strings.TrimSpace(out.Stdout), nil
}

func describe(f runsc.Features) []Finding {
	restore := Finding{Name: "checkpoints", Status: OK, Detail: "the pool is refilled by restoring one"}
	if f.Restore != nil {
		restore.Status, restore.Detail = Warning, "the pool is refilled by booting, which takes seconds: "+f.Restore.Error()
	}
	cgroups := Finding{Name: "cgroups", Status: OK, Detail: "the host's kernel backs the limits on memory, CPU and processes"}
	if f.Cgroups != nil {
		cgroups = Finding{
			"cgroups", Warning,
			f.Cgroups.Error() + "\nThe runner enforces every limit, but it samples memory, CPU and processes, so a burst can pass them." +
				"\nMemory has no hard cap; CPU has one only in whole cores.",
			"run as root, or under: systemd-run --user --scope -p Delegate=yes",
		}
	}
	return []Finding{restore, cgroups}
}

// noBlobs is the store of an execution that has no files.
type noBlobs struct{}

var errNoFiles = errors.New("the trial has no files")

func (noBlobs) Open(context.Context, string) (io.ReadCloser, error)    { return nil, errNoFiles }
func (noBlobs) Save(context.Context, io.Reader) (string, int64, error) { return "", 0, errNoFiles }
