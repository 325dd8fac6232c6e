package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sandchain/internal/workspace"

	"sandchain/internal/app/doctor"
	"sandchain/internal/sandbox/agentsandbox"
	"sandchain/internal/sandbox/runsc"
	"sandchain/internal/telemetry/metrics"
)

// cacheDir holds what can be made again: checkpoints, images and models. It is empty if the user has none.
func (s Settings) cacheDir() string {
	dir := s.CacheDir
	if base, err := os.UserCacheDir(); dir == "" && err == nil {
		if dir = filepath.Join(base, "sandchain"); os.MkdirAll(dir, 0o700) != nil {
			return ""
		}
	}
	return dir
}

// Doctor returns the settings that bear on whether sandboxes work.
func (s Settings) Doctor() doctor.Config {
	return doctor.Config{RuntimeDir: s.RuntimeDir, CacheDir: s.cacheDir(), Image: s.Image, Limits: s.Limits}
}

// openSandboxes opens the back end. state names, inside the data folder, a folder that is this process's alone.
func (p *process) openSandboxes(ctx context.Context, state string) (err error) {
	if p.Backend == "runsc" {
		err = p.openRunsc(ctx, filepath.Join(p.DataDir, state))
	} else {
		err = p.openAgentSandbox()
	}
	if err != nil {
		return err
	}
	p.onClose(p.backend.Close)
	p.workspaces = workspace.New(workspace.Config{
		Store: p.store, Backend: p.backend, Runtime: p.runtime, Egress: p.Egress, Secrets: p.secrets, Logger: p.logger,
		MemoryBytes: p.Limits.MemoryBytes, MaxMemoryBytes: p.Admission.MaxMemoryBytes,
		SnapshotBudget: p.SnapshotBudget, SnapshotLifetime: p.SnapshotLifetime, MaxForks: p.MaxForks,
	})
	p.onClose(p.workspaces.Close)
	return nil
}

func (p *process) openRunsc(ctx context.Context, stateDir string) (err error) {
	cfg := runsc.Config{
		RuntimeDir: p.RuntimeDir, StateDir: stateDir, CacheDir: p.cacheDir(), Image: p.Image, Boot: p.Checkpoints == "off",
		SnapshotDir: filepath.Join(p.DataDir, "snapshots"),
		Limits:      p.Limits, PoolSize: p.PoolSize, ImagePoolSize: min(p.ImagePoolSize, p.PoolSize), MaxSandboxes: p.MaxSandboxes, Logger: p.logger,
	}
	if cfg.RuntimeDir == "" {
		cfg.RuntimeDir, err = runsc.FindRuntime()
	}
	var backend *runsc.Backend
	if err == nil {
		backend, err = runsc.Open(ctx, cfg)
	}
	if err != nil {
		return fmt.Errorf("code runs only in gVisor, which does not work here: %w\n`sandchain doctor` says what is missing, and how to get it", err)
	}
	p.backend = backend
	if p.Image == "" {
		p.Admission.Languages = builtLanguages(cfg.RuntimeDir)
	}
	p.metrics.WatchPool(func(context.Context) (metrics.Pool, error) { return metrics.Pool(backend.Stats()), nil })
	return nil
}

// Classes lists the runtime classes in which code may run.
func (s Settings) Classes() []string {
	return strings.Fields(strings.ReplaceAll(s.RuntimeClasses, ",", " "))
}

func (p *process) openAgentSandbox() error {
	cluster, err := agentsandbox.Locate(p.ConnectionMode, "")
	if err != nil {
		return err
	}
	p.watchClusterPool(cluster)
	p.backend, err = agentsandbox.Open(agentsandbox.Config{
		Cluster: cluster, Namespace: p.Namespace, WarmPool: p.WarmPool, RuntimeClasses: p.Classes(), Secret: p.key.Private,
		Revision: p.Revision, Limits: p.Limits, MaxSandboxes: p.MaxSandboxes, Logger: p.logger,
		// The sweeper comes first, unless the gateway is down.
		Expiry: p.IdleTimeout + p.Admission.MaxTimeout + 5*time.Minute,
	})
	return err
}

func (p *process) sweepSandboxes() {
	p.runPeriodically(time.Second, "release idle sandboxes", func(ctx context.Context) error {
		return p.workspaces.ReleaseIdle(ctx, time.Now().Add(-p.IdleTimeout))
	})
	p.runPeriodically(time.Second, "sweep actions and snapshots", p.workspaces.Sweep)
}

// pauseWorkspaces pauses those whose sandboxes would end with this process.
func (p *process) pauseWorkspaces(deadline time.Time) {
	if _, local := p.backend.(*runsc.Backend); !local {
		return
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	if err := p.workspaces.PauseAll(ctx); err != nil {
		p.logger.Warn("could not pause every workspace", "error", err)
	}
}
