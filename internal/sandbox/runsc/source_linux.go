package runsc

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"sandchain/internal/sandbox/runtimedir"
)

// machine starts sandboxes on this host. Each runs the runner, our program that executes code.
type machine struct {
	launcher
	cfg       Config
	lock      *os.File
	noCgroups error
	images    map[string]*imageSource
	usual     *imageSource // the default image

	copyingHeap sync.Mutex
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
	m := &machine{cfg: cfg, images: map[string]*imageSource{}, launcher: launcher{
		runsc: filepath.Join(cfg.RuntimeDir, runtimedir.Runsc), dir: filepath.Join(cfg.StateDir, "runsc"), specLimits: cfg.Limits, limits: cfg.Limits,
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
		cfg.Logger.Info("no cgroups: only the runner, inside each sandbox, enforces its limits", "reason", m.noCgroups)
	}
	if err := errors.Join(os.RemoveAll(m.dir), os.Mkdir(m.dir, 0o700)); err != nil {
		return nil, err
	}
	if err := pinRunner(filepath.Join(cfg.RuntimeDir, runtimedir.Runner), filepath.Join(m.dir, runtimedir.Runner)); err != nil {
		return nil, err
	}
	names := cfg.images()
	for _, name := range names {
		m.images[name] = &imageSource{launcher: m.launcher, name: name, cfg: cfg}
	}
	m.usual = m.images[names[0]]
	return m, m.usual.prepare(ctx)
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

func (m *machine) start(ctx context.Context, image string, urgent <-chan struct{}) (instance, error) {
	s := m.images[image]
	if err := s.prepare(ctx); err != nil {
		return nil, err
	}
	return s.start(ctx, urgent)
}

func (m *machine) features() Features {
	return Features{Cgroups: m.noCgroups, Restore: m.usual.checkpoint.unusable()}
}

func (m *machine) close() error {
	for _, s := range m.images {
		s.checkpoint.close()
	}
	return errors.Join(os.RemoveAll(m.dir), m.lock.Close())
}
