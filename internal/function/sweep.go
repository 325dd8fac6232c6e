package function

import (
	"context"
	"errors"

	"sandchain/internal/store"
)

const sweepBatch = 200

// Sweep makes good what a broker or a crash has lost. It closes the steps of runs that are cancelled, overdue
// or ended, and publishes again each event that should have been taken up by now. Any number of processes
// may sweep at once.
func (r *Runtime) Sweep(ctx context.Context) error {
	closeErr := r.closeStranded(ctx, "")
	due, err := r.Store.Due(ctx, sweepBatch)
	for _, id := range due {
		e, run, readErr := r.Store.Event(ctx, id)
		if readErr == nil {
			r.Publish(ctx, run, []store.Event{e})
		} else if !errors.Is(readErr, store.ErrNotFound) {
			err = errors.Join(err, readErr)
		}
	}
	return errors.Join(closeErr, err)
}
