package main

// This file decides which parts of the sandbox runtime are out of date, and installs each one once it is built.

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runtimedir"
)

// Builder turns the locks in Source into the runtime folder Dir. Both paths are absolute. The standard image is at
// the top of each. Any other image is in images/NAME of each, laid out in the same way.
type Builder struct {
	Source   string
	Dir      string
	Progress io.Writer
}

// part is a set of files in the runtime folder that are built together.
type part struct {
	name    string
	notice  string
	key     string // changes whenever the part must be built again
	outputs []string
	needs   []runtimedir.Tool
	build   func(ctx context.Context, scratch string) error
}

// Build builds whatever is missing or out of date, having first checked for the tools that this takes. Beside the
// standard image, that covers those that are named and those that have been built before.
func (b Builder) Build(ctx context.Context, images ...string) error {
	gvisor, err := b.gvisor()
	if err != nil {
		return err
	}
	root, err := b.root(sandbox.StandardImage)
	if err != nil {
		return err
	}
	ipython, err := b.ipython()
	if err != nil {
		return err
	}
	if err := b.ensure(ctx, gvisor, root); err != nil {
		return err
	}
	if err := b.ensure(ctx, ipython); err != nil { // The standard image's pip installs it.
		return err
	}
	return b.buildImages(ctx, images)
}

// ensure builds those of the parts that are out of date, side by side: one often waits for a download.
func (b Builder) ensure(ctx context.Context, parts ...part) error {
	if err := os.MkdirAll(b.Dir, 0o755); err != nil {
		return err
	}
	lock, err := os.Open(b.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	for waited := false; ; waited = true {
		err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			break
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return fmt.Errorf("locking %s: %w", b.Dir, err)
		}
		if !waited {
			b.logf("Waiting for another build of %s", b.Dir)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}

	var stale []part
	var needs []runtimedir.Tool
	for _, p := range parts {
		if !b.current(p) {
			stale, needs = append(stale, p), append(needs, p.needs...)
		}
	}
	if err := runtimedir.Require(needs...); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, p := range stale {
		b.logf("%s", p.notice)
		group.Go(func() error {
			start := time.Now()
			if err := b.install(ctx, p); err != nil {
				return fmt.Errorf("building %s: %w", p.name, err)
			}
			b.logf("Built %s in %s", p.name, time.Since(start).Round(time.Second))
			return nil
		})
	}
	return group.Wait()
}

func (b Builder) stamp(p part) string { return filepath.Join(b.Dir, "."+p.name+".stamp") }

func (b Builder) current(p part) bool {
	for _, name := range p.outputs {
		if _, err := os.Stat(filepath.Join(b.Dir, name)); err != nil {
			return false
		}
	}
	key, err := os.ReadFile(b.stamp(p))
	return err == nil && string(key) == p.key
}

func (b Builder) install(ctx context.Context, p part) error {
	scratch := filepath.Join(b.Dir, "."+p.name+".partial")
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	if err := os.Mkdir(scratch, 0o755); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := p.build(ctx, scratch); err != nil {
		return err
	}
	if err := os.RemoveAll(b.stamp(p)); err != nil {
		return err
	}
	for _, name := range p.outputs {
		target := filepath.Join(b.Dir, name)
		if err := os.Rename(target, filepath.Join(scratch, name+".old")); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		if err := os.Rename(filepath.Join(scratch, name), target); err != nil {
			return err
		}
	}
	return os.WriteFile(b.stamp(p), []byte(p.key), 0o644)
}

func (b Builder) logf(format string, args ...any) {
	_, _ = fmt.Fprintf(b.Progress, format+"\n", args...)
}

// output runs cmd and returns what it printed. If it fails, the error includes the end of its output.
func output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		said := strings.TrimSpace(stdout.String() + "\n" + stderr.String())
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, said[max(0, len(said)-3000):])
	}
	return stdout.String(), nil
}

func run(cmd *exec.Cmd) error {
	_, err := output(cmd)
	return err
}

// cacheKey digests a build procedure's version and the files that it reads.
func cacheKey(recipe string, paths ...string) (string, error) {
	h := sha256.New()
	h.Write([]byte(recipe))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		sum := sha256.Sum256(data)
		h.Write(sum[:])
	}
	return fmt.Sprintf("%x\n", h.Sum(nil)), nil
}
