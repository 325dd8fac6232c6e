package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"sandchain/internal/llm/local/gguf"
)

// cache is a folder of programs and models. An item is either whole or absent, and only one process at a time
// works on it.
type cache struct {
	dir    string
	hub    *hub
	status *status
}

// model is a GGUF file that is on disk.
type model struct{ name, path string }

// ensure calls create unless path exists. Create must make path last, and in one step.
func (c cache) ensure(ctx context.Context, path string, create func() error) error {
	if exists(path) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	defer lock.Close()
	locked, err := lock.TryLock()
	if err == nil && !locked {
		c.status.begin("waiting for an installation that is under way (%s)", filepath.Base(path))
		_, err = lock.TryLockContext(ctx, 200*time.Millisecond)
	}
	if err != nil || exists(path) {
		return err
	}
	return create()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// path depends on the source alone, so a model that is cached needs no network.
func (c cache) path(s source) string {
	file := cmp.Or(s.file, "default")
	if !isGGUF(file) {
		file += ".gguf"
	}
	return cmp.Or(s.path, filepath.Join(c.dir, "models", s.repo, file))
}

// model returns the GGUF file (llama.cpp's model format) for s, downloading and converting it if it is not cached.
func (c cache) model(ctx context.Context, s source) (model, error) {
	m := model{s.name(), c.path(s)}
	return m, c.ensure(ctx, m.path, func() error {
		file, err := c.pick(ctx, s)
		if err != nil {
			return err
		}
		if file == gguf.Weights {
			return c.convert(ctx, s.repo, m.path)
		}
		return c.hub.download(ctx, s.repo, file, m.path)
	})
}

// bestModel returns the first of sources that can be had. Only a refusal by the hub leads to another download: after
// any other failure, such as a full disk or no network, only the sources that are already cached are tried.
func (c cache) bestModel(ctx context.Context, sources []source) (model, error) {
	var last, all error
	for _, s := range sources {
		if last != nil {
			if !errors.Is(last, errRefused) && !exists(c.path(s)) {
				continue
			}
			c.status.printf("Local model: %v. Falling back to %s.", last, s.repo)
		}
		m, err := c.model(ctx, s)
		if err == nil || ctx.Err() != nil {
			return m, err
		}
		if last = err; all != nil {
			err = fmt.Errorf("%w; and %w", all, err)
		}
		all = err
	}
	return model{}, all
}

// pick chooses which file of s's repository to download: a GGUF file, or safetensors weights to convert.
func (c cache) pick(ctx context.Context, s source) (string, error) {
	if isGGUF(s.file) || s.file == gguf.Weights {
		return s.file, nil
	}
	files, err := c.hub.list(ctx, s.repo)
	if err != nil {
		return "", err
	}
	if s.file == "" && !slices.ContainsFunc(files, isGGUF) && (slices.Contains(files, gguf.Weights) || slices.Contains(files, gguf.ShardIndex)) {
		return gguf.Weights, nil
	}
	return s.choose(slices.DeleteFunc(files, func(name string) bool { return !isGGUF(name) }))
}

// convert downloads a checkpoint, writes it to path as GGUF, and removes the download.
func (c cache) convert(ctx context.Context, repo, path string) error {
	dir := path + ".checkpoint"
	fetch := func(file string) error {
		to := filepath.Join(dir, file)
		return c.ensure(ctx, to, func() error { return c.hub.download(ctx, repo, file, to) })
	}
	for _, file := range gguf.RequiredFiles {
		if err := fetch(file); err != nil {
			return err
		}
	}
	for _, file := range gguf.OptionalFiles {
		if err := fetch(file); err != nil && !errors.Is(err, errRefused) {
			return err
		}
	}
	weights, err := gguf.Check(dir)
	if err != nil {
		return fmt.Errorf("%s cannot be converted, so name a repository of GGUF files: %w", repo, err)
	}
	for _, file := range weights {
		if err := fetch(file); err != nil {
			return err
		}
	}

	c.status.begin("converting %s for llama.cpp, which takes a minute or two", repo)
	out, err := os.Create(filepath.Join(dir, "converted"))
	if err != nil {
		return err
	}
	defer out.Close()
	if err := gguf.Convert(ctx, dir, out); err != nil {
		return err
	}
	if err := publish(out, path); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// publish gives a finished file its final name.
func publish(f *os.File, path string) error {
	if err := f.Sync(); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
