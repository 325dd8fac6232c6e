package function

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sandchain/internal/store"
)

// While a role works on a step, this file keeps the step's lease (its exclusive right to that work) from lapsing, and
// interrupts the role if its run is cancelled or passes its deadline.

// Causes with which a step's context ends.
var (
	// ErrCancelled means that the run was cancelled, or has ended without this step.
	ErrCancelled = errors.New("the run was cancelled")
	ErrStopping  = errors.New("the server was shutting down")
)

const renewEvery = store.LeaseTerm / 3

func overdue(run store.Run) error {
	if run.RequestType == ReadRequested {
		return fmt.Errorf("no sandbox finished with it in %s: try again when the server is less busy", readDeadline)
	}
	return fmt.Errorf("the run did not end within its deadline of %s; SANDCHAIN_RUN_TIMEOUT sets that", run.Deadline.Sub(run.CreatedAt).Round(time.Second))
}

// keepLease renews a lease until stop is called. The context that it returns ends, with the reason as its cause,
// when the step should give up. The lease is still renewed after that, while the step winds down. stopped watches the run.
func (r *Runtime) keepLease(ctx context.Context, lease *store.Lease, stopped *store.Watch) (stepCtx context.Context, stop func()) {
	timed, stopTimer := context.WithTimeoutCause(ctx, lease.Run.Deadline.Sub(lease.Now), overdue(lease.Run))
	stepCtx, giveUp := context.WithCancelCause(timed)
	keeping, stopKeeping := context.WithCancel(context.WithoutCancel(ctx))
	go r.watch(keeping, lease, stopped, giveUp)
	return stepCtx, func() {
		stopKeeping()
		giveUp(nil)
		stopTimer()
	}
}

func (r *Runtime) watch(ctx context.Context, lease *store.Lease, stopped *store.Watch, giveUp context.CancelCauseFunc) {
	// Other errors pass: the store may be back before anyone else takes the step, and the commit checks that.
	for renewed := time.Now(); stopped.Wait(ctx) == nil; {
		if run, err := r.Store.Runs.Get(ctx, lease.Run.Tenant, lease.Run.ID); err == nil && (run.Cancelled || run.Done()) {
			giveUp(ErrCancelled)
		}
		if time.Since(renewed) >= renewEvery {
			if err := r.Store.Steps.Renew(ctx, lease); err == nil {
				renewed = time.Now()
			} else if errors.Is(err, store.ErrLeaseLost) {
				giveUp(err)
				return
			}
		}
	}
}
