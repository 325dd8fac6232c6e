package runsc

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
	"sync"

	"sandchain/internal/sandbox"
)

// Backend hands out gVisor sandboxes on this machine. None of them outlives it, however the process ends.
type Backend struct {
	*pool
	snapshotDir
	source source
	close  func() error
}

var (
	_ sandbox.Backend     = (*Backend)(nil)
	_ sandbox.Snapshotter = (*Backend)(nil)
)

// source is where a Backend's sandboxes come from.
type source interface {
	start(ctx context.Context, image string, urgent <-chan struct{}) (instance, error)
	// snapshot writes a sandbox's snapshot to a new folder, if it needs no more than space. restore checks one, and returns
	// how to start a sandbox from it.
	snapshot(ctx context.Context, in instance, dir, tenant string, space int64) (proceed func(), err error)
	restore(ctx context.Context, image, dir, tenant string, fork bool) (start func(context.Context) (instance, error), err error)
	features() Features
	close() error
}

// Open returns once a real sandbox of the default image has started, and otherwise says why gVisor does not work here.
// The pool fills in the background. ctx bounds only the opening.
func Open(ctx context.Context, cfg Config) (*Backend, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	cfg.CacheDir = cmp.Or(cfg.CacheDir, filepath.Join(cfg.StateDir, "cache"))
	snapshots, err := realDir(cmp.Or(cfg.SnapshotDir, filepath.Join(cfg.StateDir, "snapshots")))
	if err != nil {
		return nil, err
	}
	src, err := openSource(ctx, cfg)
	if err != nil {
		return nil, err
	}
	images := cfg.images()
	first, err := src.start(ctx, images[0], nil)
	if err != nil {
		_ = src.close()
		return nil, fmt.Errorf("gVisor cannot start a sandbox (sandchain doctor says more): %w", err)
	}
	b := &Backend{source: src, snapshotDir: snapshotDir(snapshots)}
	b.pool = newPool(poolConfig{
		images: images, min: cfg.PoolSize, minOthers: cfg.ImagePoolSize, max: cfg.MaxSandboxes,
		parallel: runtime.NumCPU() + 1, start: src.start, log: cfg.Logger,
	}, first)
	b.close = sync.OnceValue(func() error {
		b.drain()
		return src.close()
	})
	return b, nil
}

// Features reports what is in use now, for the default image.
func (b *Backend) Features() Features { return b.source.features() }

// Close destroys every sandbox, and returns when no process or cgroup of theirs is left.
func (b *Backend) Close() error { return b.close() }
