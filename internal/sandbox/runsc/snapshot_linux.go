// This file takes a snapshot of a sandbox that is in use, and starts a sandbox from one.

package runsc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/client"
)

const manifestFile = "manifest.json"

// manifest is kept beside gVisor's files, and covered by their checksums.
type manifest struct {
	Tenant     string
	SandboxID  string
	Conditions map[string]string
	// MemoryBytes and ProcessEnvs are as the host knew them for the sandbox.
	MemoryBytes int64
	ProcessEnvs []map[string]string
}

func (m *machine) snapshot(ctx context.Context, in instance, dir, tenant string, space int64) (_ func(), err error) {
	c := in.(*connected)
	status, err := c.Status(ctx)
	if err != nil {
		return nil, err
	} else if status.MemoryBytes >= space {
		return nil, sandbox.ErrNoSpace
	}
	c.mu.Lock()
	data, err := json.Marshal(manifest{tenant, c.ID(), c.source.conditions, c.limits.MemoryBytes, c.processEnvs})
	c.mu.Unlock()
	if err := cmp.Or(err, os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, manifestFile), data, 0o600)); err != nil {
		return nil, err
	}
	if heap := c.process.heap; heap != nil {
		if err := m.linkHeap(heap, dir, space-status.MemoryBytes); err != nil {
			return nil, err
		}
	}
	proceed, err := c.Suspend(ctx)
	if err != nil {
		return nil, err
	}
	if err = c.source.writeCheckpoint(ctx, c.process, dir, "--leave-running"); err == nil {
		err = writeChecksums(dir)
	}
	if err != nil {
		proceed()
		return nil, err
	}
	return proceed, nil
}

func (m *machine) restore(ctx context.Context, image, dir, tenant string, fork bool) (func(context.Context) (instance, error), error) {
	s := m.images[image]
	if err := s.prepare(ctx); err != nil {
		return nil, err
	}
	var saved manifest
	data, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if err != nil || verify(dir) != nil || json.Unmarshal(data, &saved) != nil || saved.Tenant != tenant {
		return nil, errors.New("it is damaged or missing")
	}
	for _, name := range slices.Sorted(maps.Keys(s.conditions)) {
		if saved.Conditions[name] != s.conditions[name] {
			return nil, fmt.Errorf("it was taken before a change of the %s", name)
		}
	}
	return func(ctx context.Context) (instance, error) {
		ctx, cancel := context.WithTimeout(ctx, startTimeout)
		defer cancel()
		l := s.launcher
		l.limits.MemoryBytes = saved.MemoryBytes
		p, err := l.launch(false, findHeap(dir), "restore", "--image-path="+dir)
		if err != nil {
			return nil, err
		}
		cfg := client.Config{ID: saved.SandboxID, Fork: fork}
		if fork {
			cfg.ID = p.id
		}
		p.tracer.Begin(saved.ProcessEnvs...)
		c, err := s.handshake(ctx, p, cfg)
		if err != nil {
			s.cfg.Logger.Warn("a snapshot did not restore", "error", err)
			return nil, errors.New("gVisor failed to restore it")
		}
		c.limits, c.processEnvs = l.limits, saved.ProcessEnvs
		return c, nil
	}, nil
}
