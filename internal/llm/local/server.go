// Package local serves an open model with llama.cpp, for a user who has named no model provider. Call Start, then
// Endpoint for the address of its OpenAI-compatible API, and Close at the end.
//
// A Server goes through these states: installing llama-server, downloading the model from the Hugging Face hub,
// converting it if needed, compiling llama.cpp's arithmetic for the processor, loading the model, and ready. It can
// fail in any of them. Downloads are kept in a cache that several servers may share.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// loadWait is how long Endpoint waits for a model that is on disk.
const loadWait = 90 * time.Second

// Config is what a Server needs. Every field may be left empty.
type Config struct {
	// Model is the path of a GGUF file, or owner/repo[:file] on the hub. Empty means DefaultModel, or the best
	// fallback if the hub refuses that.
	Model string
	// Embeddings serves Model for embeddings, not for chat.
	Embeddings bool
	// CacheDir is "sandchain" in the user's cache folder by default.
	CacheDir string
	// Progress receives whole lines for a person to read.
	Progress io.Writer
	// HubURL and HubToken are the values of HF_ENDPOINT and HF_TOKEN.
	HubURL, HubToken string
}

// Server owns one llama-server process and all the work that leads up to it. None of that blocks its caller,
// and no process outlives Close.
type Server struct {
	status *status
	cancel context.CancelFunc
	done   chan struct{}
}

// Start returns at once, and works in the background until ctx ends or Close is called.
func Start(ctx context.Context, cfg Config) *Server {
	ctx, cancel := context.WithCancel(ctx)
	s := &Server{status: newStatus(cfg.Progress), cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		err := s.run(ctx, cfg)
		if ctx.Err() != nil {
			s.status.set(state{err: errors.New("the local model has been stopped")})
			return
		}
		remedy := "use another model: set OPENAI_API_BASE, OPENAI_API_KEY and SANDCHAIN_MODEL for any OpenAI-compatible endpoint"
		if cfg.Embeddings {
			remedy = "set SANDCHAIN_EMBEDDING_MODEL to off, to search documents by keywords alone"
		}
		err = fmt.Errorf("the local model is not available: %w. Restart to try again, or %s", err, remedy)
		s.status.printf("Code still runs, but %v.", err)
		s.status.set(state{err: err})
	}()
	return s
}

// run returns only when the model cannot be served, or ctx has ended.
func (s *Server) run(ctx context.Context, cfg Config) error {
	dir, err := cacheDir(cfg.CacheDir)
	if err != nil {
		return err
	}
	wanted, err := parseSource(cmp.Or(cfg.Model, DefaultModel))
	if err != nil {
		return err
	}
	sources := []source{wanted}
	if cfg.Model == "" {
		sources = append(sources, fallbackModels...)
	}
	c := cache{dir: dir, hub: newHub(cfg.HubURL, cfg.HubToken, s.status), status: s.status}
	program, err := c.program(ctx)
	if err != nil {
		return err
	}
	m, err := c.bestModel(ctx, sources)
	if err != nil {
		return err
	}
	// An embedding model is quick enough without the compiled library, so search does not wait for it.
	program = c.withCPUBackend(ctx, program, !cfg.Embeddings)
	if cfg.Embeddings {
		return serve(ctx, program, m, s.status, embeddingFlags...)
	}
	return serve(ctx, program, m, s.status, "--jinja")
}

func cacheDir(dir string) (string, error) {
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("find a cache folder: %w", err)
		}
		dir = filepath.Join(base, "sandchain")
	}
	return filepath.Abs(dir)
}

// Endpoint returns the OpenAI-compatible API of the model. It waits for a model that is being loaded, but not
// for a download: its error then says how far that has come.
func (s *Server) Endpoint(ctx context.Context) (baseURL, apiKey, model string, err error) {
	deadline := time.NewTimer(loadWait)
	defer deadline.Stop()
	for {
		now, changed := s.status.get()
		switch {
		case now.err != nil:
			return "", "", "", now.err
		case now.baseURL != "":
			return now.baseURL, now.apiKey, now.model, nil
		case now.brief:
			select {
			case <-changed:
				continue
			case <-ctx.Done():
				return "", "", "", ctx.Err()
			case <-deadline.C:
			}
		}
		return "", "", "", fmt.Errorf("the local model is not ready: still %s. Ask again in a few minutes", now.activity)
	}
}

// Close stops the work, and returns when its processes have ended. An unfinished download is kept.
func (s *Server) Close() {
	s.cancel()
	<-s.done
}
