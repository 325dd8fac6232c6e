package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"sandchain/functions/codeinterpreter"
	"sandchain/internal/doctor"
	"sandchain/internal/metrics"
	"sandchain/internal/sandbox/runsc"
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
		err = errors.New("the agent-sandbox back end is not part of this build")
	}
	if err == nil {
		p.onClose(p.backend.Close)
	}
	return err
}

func (p *process) openRunsc(ctx context.Context, stateDir string) (err error) {
	cfg := runsc.Config{
		RuntimeDir: p.RuntimeDir, StateDir: stateDir, CacheDir: p.cacheDir(), Image: p.Image,
		Limits: p.Limits, PoolSize: p.PoolSize, MaxSandboxes: p.MaxSandboxes, Logger: p.logger,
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
	p.metrics.WatchPool(func(context.Context) (metrics.Pool, error) { return metrics.Pool(backend.Stats()), nil })
	return nil
}

func (p *process) sweepSandboxes() {
	p.every(time.Second, "release idle sandboxes", func(ctx context.Context) error {
		return codeinterpreter.ReleaseIdle(ctx, p.store, p.backend, time.Now().Add(-p.IdleTimeout))
	})
}
