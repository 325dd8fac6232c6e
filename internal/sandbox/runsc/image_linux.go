package runsc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/client"
	"sandchain/internal/sandbox/image"
	"sandchain/internal/sandbox/runtimedir"
)

// imageSource starts the sandboxes of one image. It restores them from a checkpoint (a snapshot of a booted sandbox)
// while that works, and otherwise boots them.
type imageSource struct {
	launcher
	name string
	cfg  Config

	// preparing guards the rest, and the launcher's root, until prepare has succeeded. They do not change after that.
	preparing  sync.Mutex
	prepared   bool
	conditions map[string]string
	checkpoint *checkpoint
}

// prepare finds the image's root and makes its checkpoint, unless it has already. Only the default image's is
// done before the server serves.
func (s *imageSource) prepare(ctx context.Context) (err error) {
	s.preparing.Lock()
	defer s.preparing.Unlock()
	if s.prepared {
		return nil
	}
	if s.root, err = openRoot(ctx, s.cfg, s.name); err != nil {
		return err
	}
	if s.name != sandbox.StandardImage {
		s.root.ipython = filepath.Join(s.cfg.RuntimeDir, runtimedir.IPython)
	}
	if s.conditions, err = restoreConditions(s.cfg, s.root, filepath.Join(s.dir, runtimedir.Runner)); err != nil {
		return err
	}
	if !s.cfg.Boot {
		key := checkpointKey(s.conditions, s.limits)
		s.checkpoint, err = openCheckpoint(ctx, filepath.Join(s.cfg.CacheDir, "checkpoints", key), s.save, s.cfg.Logger.With("image", s.name))
		if err != nil {
			return err
		}
	}
	s.prepared = true
	return nil
}

func openRoot(ctx context.Context, cfg Config, name string) (rootFS, error) {
	dir := filepath.Join(cfg.RuntimeDir, runtimedir.Images, name)
	switch name {
	case sandbox.CustomImage:
		cfg.Logger.Info("preparing the sandbox image", "image", cfg.Image)
		root, err := image.Unpack(ctx, cfg.Image, filepath.Join(cfg.CacheDir, "images"))
		return rootFS{dir: root.Dir, digest: root.Digest, env: root.Env}, err
	case sandbox.StandardImage:
		dir = cfg.RuntimeDir
	}
	digest, err := os.ReadFile(filepath.Join(dir, runtimedir.RootDigest))
	if err != nil {
		return rootFS{}, fmt.Errorf("the image %s is not built: run make runtime IMAGE=%[1]s (%w)", name, err)
	}
	dir, err = filepath.EvalSymlinks(filepath.Join(dir, runtimedir.Root))
	return rootFS{dir: dir, digest: strings.TrimSpace(string(digest))}, err
}

func (s *imageSource) start(ctx context.Context, urgent <-chan struct{}) (instance, error) {
	dir, version := s.checkpoint.usable()
	if dir == "" {
		return s.connect(ctx, urgent, "", "run")
	}
	in, restoreErr := s.connect(ctx, urgent, findHeap(dir), "restore", "--image-path="+dir)
	if restoreErr == nil {
		s.checkpoint.worked(version)
	}
	if restoreErr == nil || ctx.Err() != nil {
		return in, restoreErr
	}
	in, err := s.connect(ctx, urgent, "", "run")
	if err == nil { // booting works, so the fault is in the checkpoint
		s.checkpoint.failed(version, restoreErr)
	}
	return in, err
}

// connect starts a sandbox and makes the handshake, so that a claim has nothing left to wait for.
func (s *imageSource) connect(ctx context.Context, urgent <-chan struct{}, heap string, args ...string) (instance, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	low := urgent != nil && !closed(urgent)
	p, err := s.launch(low, heap, args...)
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
	c, err := s.handshake(ctx, p, client.Config{ID: p.id, SkipWarmUp: closed(urgent)})
	if err != nil {
		return nil, err
	}
	p.tracer.Take(nil) // Starting and warming up are no execution's doing.
	return c, nil
}

// handshake connects to a sandbox that is starting, and destroys it if that fails.
func (s *imageSource) handshake(ctx context.Context, p *process, cfg client.Config) (*connected, error) {
	cfg.RootDigest, cfg.Limits, cfg.ArchiveDelay = s.root.digest, s.limits, quietPeriod
	conn, err := client.Connect(ctx, p.stream, cfg)
	if err != nil {
		return nil, p.fail(ctx, err)
	}
	return &connected{Client: conn, process: p, source: s, limits: s.limits}, nil
}

// save boots a runner and, before anything has spoken to it, writes its checkpoint to dir. If the image lists modules to
// preload, that has a shared heap.
func (s *imageSource) save(ctx context.Context, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	var heap, heapName string
	if _, err := os.Lstat(filepath.Join(s.root.dir, runtimedir.PreloadPath)); err == nil {
		heap = filepath.Join(dir, heapPrefix)
		if err := errors.Join(os.WriteFile(heap, nil, 0o644), os.Chmod(heap, 0o644)); err != nil {
			return err
		}
	}
	p, err := s.launch(false, heap, "run")
	if err != nil {
		return err
	}
	if heap != "" {
		heapName, err = receiveHeap(ctx, p.stream, heap)
	}
	if err == nil {
		err = p.awaitReady(ctx)
	}
	if err != nil {
		return p.fail(ctx, err)
	}
	if err := errors.Join(s.writeCheckpoint(ctx, p, dir), p.destroy()); err != nil || heap == "" {
		return err
	}
	return os.Rename(heap, filepath.Join(dir, heapName))
}

func (s *imageSource) writeCheckpoint(ctx context.Context, p *process, dir string, options ...string) error {
	var stderrHead strings.Builder
	cmd := s.command(ctx, p.dir, slices.Concat([]string{"checkpoint", "--image-path=" + dir, "--compression=none"}, options, []string{p.id})...)
	cmd.Stderr = &stderrHead
	exited, err := spawn(cmd, p.cgroup, hardCPULimit(s.limits))
	if <-exited; err == nil && !cmd.ProcessState.Success() {
		err = fmt.Errorf("runsc checkpoint: %s: %s", cmd.ProcessState, strings.TrimSpace(stderrHead.String()))
	}
	return err
}
