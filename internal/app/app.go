// Package app reads the settings and wires the parts together: all of them for Serve (`sandchain serve`), and one role's
// for Function (`sandchain function ROLE`).
package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"sandchain/internal/workspace"

	"golang.org/x/term"

	"sandchain/internal/function"
	"sandchain/internal/knowledge"
	"sandchain/internal/llm"
	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/secrets"
	"sandchain/internal/store"
	"sandchain/internal/telemetry/metrics"
)

// process is what one running binary holds. Each part is opened once, when a role first needs it, and
// registered for closing as it is opened.
type process struct {
	Settings
	console    io.Writer
	logger     *slog.Logger
	metrics    *metrics.Set
	store      *store.Store
	runtime    *function.Runtime
	key        record.Key
	secrets    *secrets.Keyring
	backend    sandbox.Backend
	workspaces *workspace.Manager
	model      *llm.Client
	library    *knowledge.Library

	closers []func() error
}

func newProcess(s Settings, console io.Writer) *process {
	return &process{Settings: s, console: console, logger: newLogger(s, console), metrics: metrics.New()}
}

func newLogger(s Settings, console io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: s.LogLevel}
	file, ok := console.(*os.File)
	if s.LogFormat == "text" || s.LogFormat == "auto" && ok && term.IsTerminal(int(file.Fd())) {
		return slog.New(slog.NewTextHandler(console, options))
	}
	return slog.New(slog.NewJSONHandler(console, options))
}

func (p *process) onClose(fn func() error) { p.closers = append(p.closers, fn) }

func (p *process) close() (err error) {
	for _, fn := range slices.Backward(p.closers) {
		err = errors.Join(err, fn())
	}
	return err
}

// printf prints a line for the person who started the process.
func (p *process) printf(format string, args ...any) { fmt.Fprintf(p.console, format+"\n", args...) }

// runPeriodically calls fn now and at each interval, until the process closes. A lasting failure is logged once.
func (p *process) runPeriodically(interval time.Duration, what string, fn func(context.Context) error) {
	ctx, stop := context.WithCancel(context.Background())
	var loop sync.WaitGroup
	loop.Go(func() {
		for failing := false; ctx.Err() == nil; {
			err := fn(ctx)
			if err != nil && !failing && ctx.Err() == nil {
				p.logger.Warn("could not "+what, "error", err)
			}
			failing = err != nil
			select {
			case <-ctx.Done():
			case <-time.After(interval):
			}
		}
	})
	p.onClose(func() error { stop(); loop.Wait(); return nil })
}
