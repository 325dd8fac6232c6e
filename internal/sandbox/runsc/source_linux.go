package runsc

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"sandchain/internal/sandbox/client"
	"sandchain/internal/sandbox/image"
	"sandchain/internal/sandbox/runtimedir"
)

// machine starts sandboxes on this host. It restores them from a checkpoint (a snapshot of a booted sandbox) while
// that works, and otherwise boots them. Each runs the runner, our program that executes code.
type machine struct {
	launcher
	root       rootFS
	log        *slog.Logger
	lock       *os.File
	noCgroups  error
	checkpoint *checkpoint
}

func openSource(ctx context.Context, cfg Config) (_ source, err error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	for _, dir := range []*string{&cfg.RuntimeDir, &cfg.StateDir, &cfg.CacheDir} {
		if *dir, err = realDir(*dir); err != nil {
			return nil, err
		}
	}
	if os.Geteuid() != 0 {
		if err := CheckUserNamespaces(ctx, cfg.RuntimeDir); err != nil {
			return nil, err
		}
	}
	m := &machine{log: cfg.Logger, launcher: launcher{
		runsc: filepath.Join(cfg.RuntimeDir, runtimedir.Runsc), dir: filepath.Join(cfg.StateDir, "runsc"), limits: cfg.Limits,
	}}
	if m.lock, err = lockFile(m.dir+".lock", syscall.LOCK_EX); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("another server is using %s: stop it, or choose another folder", cfg.StateDir)
	} else if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = m.close()
		}
	}()
	if m.cgroups, m.noCgroups = m.openCgroups(ctx); m.noCgroups != nil {
		m.log.Info("no cgroups: only the runner, inside each sandbox, enforces its limits", "reason", m.noCgroups)
	}
	if err := errors.Join(os.RemoveAll(m.dir), os.Mkdir(m.dir, 0o700)); err != nil {
		return nil, err
	}
	if m.root, err = openRoot(ctx, cfg); err != nil {
		return nil, err
	}
	runnerCopy := filepath.Join(m.dir, runtimedir.Runner)
	if err := pinRunner(filepath.Join(cfg.RuntimeDir, runtimedir.Runner), runnerCopy); err != nil {
		return nil, err
	}
	if m.spec, err = json.Marshal(newSpec(m.root, runnerCopy, cfg.Limits)); err != nil {
		return nil, err
	}
	if !cfg.Boot {
		key, err := checkpointKey(cfg, m.root, runnerCopy)
		if err != nil {
			return nil, err
		}
		m.checkpoint, err = openCheckpoint(ctx, filepath.Join(cfg.CacheDir, "checkpoints", key), m.save, m.log)
		if err != nil {
			return nil, err
		}
	}
	return m, nil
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

// openCgroups removes this state folder's old cgroups, and proves that a process can be started in a new one.
func (m *machine) openCgroups(ctx context.Context) (*cgroups, error) {
	self, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(m.dir))
	c, err := findCgroups(cgroupMount, string(self), fmt.Sprintf("sandchain-%x-", sum[:6]))
	if err != nil {
		return nil, err
	}
	if err := c.removeStale(); err != nil {
		return nil, err
	}
	probe, err := c.create("probe", m.limits)
	if err != nil {
		return nil, err
	}
	exited, err := spawn(m.command(ctx, "/", "--version"), probe, 1)
	<-exited
	if err := errors.Join(err, probe.remove()); err != nil {
		return nil, err
	}
	return c, nil
}

func openRoot(ctx context.Context, cfg Config) (rootFS, error) {
	if cfg.Image != "" {
		cfg.Logger.Info("preparing the sandbox image", "image", cfg.Image)
		root, err := image.Unpack(ctx, cfg.Image, filepath.Join(cfg.CacheDir, "images"))
		return rootFS{dir: root.Dir, digest: root.Digest, env: root.Env}, err
	}
	digest, err := os.ReadFile(filepath.Join(cfg.RuntimeDir, runtimedir.RootDigest))
	if err != nil {
		return rootFS{}, err
	}
	dir, err := filepath.EvalSymlinks(filepath.Join(cfg.RuntimeDir, runtimedir.Root))
	return rootFS{dir: dir, digest: strings.TrimSpace(string(digest))}, err
}

// pinRunner copies the runner, so that a rebuild cannot change it under a checkpoint. A restore compares the
// times of open files, so every copy gets the same one.
func pinRunner(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	epoch := time.Unix(1<<30, 0)
	return errors.Join(os.WriteFile(to, data, 0o755), os.Chmod(to, 0o755), os.Chtimes(to, epoch, epoch))
}

func (m *machine) start(ctx context.Context, urgent <-chan struct{}) (instance, error) {
	dir, version := m.checkpoint.usable()
	if dir == "" {
		return m.connect(ctx, urgent, "run")
	}
	in, restoreErr := m.connect(ctx, urgent, "restore", "--image-path="+dir)
	if restoreErr == nil {
		m.checkpoint.worked(version)
	}
	if restoreErr == nil || ctx.Err() != nil {
		return in, restoreErr
	}
	in, err := m.connect(ctx, urgent, "run")
	if err == nil { // booting works, so the fault is in the checkpoint
		m.checkpoint.failed(version, restoreErr)
	}
	return in, err
}

// connect starts a sandbox and makes the handshake, so that a claim has nothing left to wait for.
func (m *machine) connect(ctx context.Context, urgent <-chan struct{}, args ...string) (instance, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	low := urgent != nil && !closed(urgent)
	p, err := m.launch(low, args...)
	if err != nil {
		return nil, err
	}
	if low {
		connected, raised := make(chan struct{}), make(chan struct{})
		defer func() { close(connected); <-raised }()
		go func() {
			defer close(raised)
			select {
			case <-urgent:
			case <-connected:
			case <-time.After(5 * time.Second): // on a busy machine, it must still finish
			}
			p.cgroup.setLowPriority(false)
		}()
	}
	if args[0] == "run" {
		if err := p.awaitReady(ctx); err != nil {
			return nil, p.fail(ctx, err)
		}
	}
	conn, err := client.Connect(ctx, p.stream, client.Config{
		ID: p.id, RootDigest: m.root.digest, Limits: m.limits, SkipWarmUp: closed(urgent), ArchiveDelay: quietPeriod,
	})
	if err != nil {
		return nil, p.fail(ctx, err)
	}
	return &connected{conn, p, m.log}, nil
}

// save boots a runner and, before anything has spoken to it, writes its checkpoint to dir.
func (m *machine) save(ctx context.Context, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	p, err := m.launch(false, "run")
	if err != nil {
		return err
	}
	if err := p.awaitReady(ctx); err != nil {
		return p.fail(ctx, err)
	}
	var stderrHead strings.Builder
	cmd := m.command(ctx, p.dir, "checkpoint", "--image-path="+dir, "--compression=none", p.id)
	cmd.Stderr = &stderrHead
	exited, err := spawn(cmd, p.cgroup, hardCPULimit(m.limits))
	if <-exited; err == nil && !cmd.ProcessState.Success() {
		err = fmt.Errorf("runsc checkpoint: %s: %s", cmd.ProcessState, strings.TrimSpace(stderrHead.String()))
	}
	return errors.Join(err, p.destroy())
}

func (m *machine) features() Features {
	return Features{Cgroups: m.noCgroups, Restore: m.checkpoint.unusable()}
}

func (m *machine) close() error {
	m.checkpoint.close()
	return errors.Join(os.RemoveAll(m.dir), m.lock.Close())
}

// connected is a running sandbox whose runner has answered.
type connected struct {
	*client.Client
	process *process
	log     *slog.Logger
}

func (c *connected) destroy() {
	if err := c.process.destroy(); err != nil {
		c.log.Error("a sandbox was not fully removed", "sandbox", c.ID(), "error", err)
	}
	_ = c.Close()
}
