package codeinterpreter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"sandchain/internal/function"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
)

const (
	// claimWait, with the longest timeout, fits inside one Knative request.
	claimWait = 2 * time.Minute
	// evictEvery is how often a waiting claim looks for a workspace that has given way.
	evictEvery = 25 * time.Millisecond
)

// claimer gets sandboxes, and at capacity makes room for them.
type claimer struct {
	store   *store.Store
	backend sandbox.Backend
	logger  *slog.Logger

	// looking is held by the one waiting claim that makes room for all.
	looking sync.Mutex
}

func (c *claimer) claim(ctx context.Context, name string) (sandbox.Sandbox, error) {
	waiting, stop := context.WithTimeout(ctx, claimWait)
	defer stop()
	defer time.AfterFunc(evictEvery, func() { c.makeRoom(waiting) }).Stop()
	box, err := c.backend.Claim(waiting, name)
	switch {
	case err == nil:
		return box, nil
	case waiting.Err() != nil:
		return nil, function.ErrBusy
	}
	return nil, fmt.Errorf("claim a sandbox: %w", err)
}

func (c *claimer) makeRoom(ctx context.Context) {
	c.looking.Lock()
	defer c.looking.Unlock()
	for ctx.Err() == nil {
		if c.backend.Full(ctx) {
			// Once retired, a claim must be released even if this waiter has been served.
			if err := ReleaseIdle(context.WithoutCancel(ctx), c.store, c.backend, time.Time{}); err != nil {
				c.logger.Warn("could not make room for a sandbox", "error", err)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(evictEvery):
		}
	}
}

// release leaves a failure to the sweeper, which finds the claim idle.
func (c *claimer) release(ctx context.Context, name string) {
	if err := c.backend.Release(ctx, name); err != nil {
		c.logger.Warn("could not release a sandbox", "claim", name, "error", err)
	}
}

// ReleaseIdle releases the sandboxes that have no owner, and those of workspaces that have lost their seat or
// were last used before a time.
func ReleaseIdle(ctx context.Context, st *store.Store, backend sandbox.Backend, before time.Time) error {
	names, err := backend.Claims(ctx)
	if err != nil {
		return err
	}
	idle, err := st.Slots.IdleClaims(ctx, names)
	for _, claim := range idle {
		if claim.HasSlot && !claim.Since.Before(before) {
			continue
		}
		retired, retireErr := st.Slots.RetireClaim(ctx, claim)
		if err = errors.Join(err, retireErr); retired {
			err = errors.Join(err, backend.Release(ctx, claim.Name))
		}
	}
	return err
}
