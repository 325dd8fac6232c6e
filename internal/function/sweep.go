package function

import (
	"context"
	"errors"

	"sandchain/internal/store"
)

const sweepBatch = 200

// Sweep recovers what a broker or a crash has lost. It closes the steps of runs that are cancelled, overdue
// or ended, and publishes again each event that should have been taken up by now. Any number of processes
// may sweep at once.
func (r *Runtime) Sweep(ctx context.Context) error {
	closeErr := r.closeStoppedRuns(ctx, "")
	due, err := r.Store.Steps.Due(ctx, sweepBatch)
	return errors.Join(closeErr, err, r.publishAgain(ctx, due), r.Dispatch(ctx))
}

// Dispatch publishes the queued code that can now have a sandbox.
func (r *Runtime) Dispatch(ctx context.Context) error {
	scheduled, err := r.Store.Slots.Dispatch(ctx)
	return errors.Join(err, r.publishAgain(ctx, scheduled))
}

func (r *Runtime) publishAgain(ctx context.Context, ids []string) (err error) {
	for _, id := range ids {
		e, run, readErr := r.Store.Events.Get(ctx, id)
		if readErr == nil {
			r.Publish(ctx, run, []store.Event{e})
		} else if !errors.Is(readErr, store.ErrNotFound) {
			err = errors.Join(err, readErr)
		}
	}
	return err
}
