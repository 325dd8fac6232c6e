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
	// claimWait is how long to wait for a sandbox. Added to the longest timeout, it fits inside one Knative request.
	claimWait = 2 * time.Minute
	// evictEvery is how often a waiting claim looks for an idle sandbox that can be released.
	evictEvery = 25 * time.Millisecond
)

// claimer claims sandboxes, that is, reserves each under a name. When all are in use, it releases those that the
// scheduler has taken away from idle workspaces.
type claimer struct {
	store   *store.Store
	backend sandbox.Backend
	logger  *slog.Logger

	// evicting lets only one waiting claim at a time run evictWhileFull, which serves all of them.
	evicting sync.Mutex
}

func (c *claimer) claim(ctx context.Context, name, image string) (sandbox.Sandbox, error) {
	waiting, stop := context.WithTimeout(ctx, claimWait)
	defer stop()
	defer time.AfterFunc(evictEvery, func() { c.evictWhileFull(waiting) }).Stop()
	box, err := c.backend.ClaimImage(waiting, name, image)
	switch {
	case err == nil:
		return box, nil
	case waiting.Err() != nil:
		return nil, function.ErrBusy
	}
	return nil, fmt.Errorf("claim a sandbox: %w", err)
}

// evictWhileFull releases idle sandboxes whenever the back end is at capacity, until ctx ends.
func (c *claimer) evictWhileFull(ctx context.Context) {
	c.evicting.Lock()
	defer c.evicting.Unlock()
	for ctx.Err() == nil {
		if c.backend.Full(ctx) {
			// A claim that the store has marked as retired must be released, even if ctx ends meanwhile.
			if err := ReleaseIdle(context.WithoutCancel(ctx), c.store, c.backend, time.Time{}); err != nil {
				c.logger.Warn("could not release idle sandboxes", "error", err)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(evictEvery):
		}
	}
}

// release destroys a claimed sandbox. A failure is only logged, because the periodic ReleaseIdle tries again.
func (c *claimer) release(ctx context.Context, name string) {
	if err := c.backend.Release(ctx, name); err != nil {
		c.logger.Warn("could not release a sandbox", "claim", name, "error", err)
	}
}

// ReleaseIdle releases the sandboxes that have no owner, those of workspaces that have lost their slot (the
// scheduler's permission to hold a sandbox), and those of workspaces last used before the given time.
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
