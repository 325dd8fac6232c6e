// Package function runs roles. A role, such as the planner, is a Handler: it takes one event and emits others. A step is one
// role's handling of one event. Runtime.Handle turns a delivered event into a step, commits what the step emitted, and
// publishes that, so a role never deals with retries, duplicates or the database.
//
// A step is first waiting (behind earlier work in its workspace or conversation), or queued (for a sandbox). Then it is ready
// (published), then leased (one process is working on it), then done. A lease that lapses or is given back makes the
// step ready again. A step that cannot be done is abandoned, which ends its run.
package function

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"sandchain/internal/store"
	"sandchain/internal/telemetry/metrics"
	"sandchain/internal/telemetry/tracing"
)

const (
	maxAttempts = 5
	minMaxSteps = 500
	busyDelay   = 250 * time.Millisecond
	retryBase   = 250 * time.Millisecond
	// commitTimeout is how long a finished step's work is held while a store that is up refuses it.
	commitTimeout = 5 * time.Minute
)

// Runtime is the part of every role that is not its own logic.
type Runtime struct {
	Store *store.Store
	Sink  Sink
	// BrokerTenant is the tenant whose events carry their data when they are published.
	BrokerTenant string
	Logger       *slog.Logger
	Metrics      *metrics.Set
	Tracer       *tracing.Tracer
	// MaxSteps ends a run that a bug has put in a loop. A value below minMaxSteps stands for that.
	MaxSteps int

	// active holds the ids of the events that this process is working on.
	active sync.Map
}

// Handle acts on the logged event with an id, as role. It returns nil whenever another delivery would be of
// no use: so also if the event is unknown, done, taken, or has failed and will be published again.
func (r *Runtime) Handle(ctx context.Context, role string, handler Handler, eventID string) error {
	// The run is read with the lease. A watch that begins before that misses nothing, so the run need not be read again.
	stopped := r.Store.Events.WatchStop(store.RunOf(eventID))
	defer stopped.Close()
	return r.withLease(ctx, eventID, role, r.Store.Steps.Acquire, func(lease *store.Lease) error {
		if cause := r.checkRunnable(lease); cause != nil {
			return r.abandon(ctx, lease, cause)
		}
		return r.work(ctx, lease, stopped, handler)
	})
}

// withLease calls fn with the event's lease, if that can be had. An empty role stands for any.
func (r *Runtime) withLease(ctx context.Context, eventID, role string, acquire func(context.Context, store.Event) (*store.Lease, error), fn func(*store.Lease) error) error {
	if _, taken := r.active.Load(eventID); taken {
		return nil
	}
	lease, err := acquire(ctx, store.Event{ID: eventID, Role: role})
	switch {
	case errors.Is(err, store.ErrStepBusy):
		return nil
	case errors.Is(err, store.ErrStepQueued):
		return r.Dispatch(ctx)
	case errors.Is(err, store.ErrStepDone):
		return r.publishOutputs(ctx, eventID, role)
	case err != nil:
		return err
	}
	r.active.Store(eventID, lease)
	defer r.active.CompareAndDelete(eventID, lease)
	if err := fn(lease); !errors.Is(err, store.ErrLeaseLost) {
		return err
	}
	r.Logger.Warn("a step passed to another holder", "run", lease.Run.ID, "role", lease.Event.Role)
	return nil
}

// publishOutputs answers the delivery of an event that has no step. If its step is done, what that emitted may have been lost.
func (r *Runtime) publishOutputs(ctx context.Context, eventID, role string) error {
	e, run, err := r.Store.Events.Get(ctx, eventID)
	if errors.Is(err, store.ErrNotFound) || err == nil && (e.Role == "" || role != "" && e.Role != role) {
		r.Logger.Warn("dropped an event that the log does not hold for this role", "role", role, "event", fmt.Sprintf("%.64s", eventID))
		return nil
	}
	if err != nil {
		return err
	}
	outputs, err := r.Store.Steps.Outputs(ctx, e)
	r.Publish(ctx, run, outputs)
	return err
}

// checkRunnable says why a leased step must not be attempted, if there is a reason.
func (r *Runtime) checkRunnable(l *store.Lease) error {
	switch maxSteps := max(r.MaxSteps, minMaxSteps); {
	case l.Run.Done() || l.Run.Cancelled:
		return ErrCancelled
	case !l.Now.Before(l.Run.Deadline):
		return overdue(l.Run)
	case l.Run.Steps >= maxSteps:
		return fmt.Errorf("the run took more than %d steps", maxSteps)
	case l.Attempt > maxAttempts && l.LastError != "":
		return fmt.Errorf("the %s failed %d times: %s", l.Event.Role, maxAttempts, l.LastError)
	case l.Attempt > maxAttempts:
		return fmt.Errorf("the %s stopped %d times while it worked on this; its log may say why", l.Event.Role, maxAttempts)
	}
	return nil
}

func (r *Runtime) newStep(ctx context.Context, lease *store.Lease) *Step {
	ctx = context.WithoutCancel(ctx)
	return &Step{
		Event: lease.Event, Run: lease.Run, store: r.Store, lease: lease,
		progress: &progressBuffer{save: func(events []store.Event) error { return r.Store.Steps.Progress(ctx, lease, events) }},
	}
}

func (r *Runtime) work(ctx context.Context, lease *store.Lease, stopped *store.Watch, handler Handler) error {
	step, begun := r.newStep(ctx, lease), time.Now()
	stepCtx, stop := r.keepLease(r.Tracer.Step(ctx, lease), lease, stopped)
	err := errors.Join(r.call(stepCtx, handler, step), step.err)
	cause := context.Cause(stepCtx)
	stop()
	r.observeStep(stepCtx, step, outcome(err, cause), time.Since(begun), err)
	step.commit.Events = append(step.progress.close(), step.commit.Events...)
	switch {
	case err == nil:
		return r.commit(ctx, step)
	case errors.Is(cause, store.ErrLeaseLost), errors.Is(err, store.ErrLeaseLost):
		return store.ErrLeaseLost
	case ctx.Err() != nil:
		return r.release(ctx, lease, 0, nil)
	case cause != nil:
		return r.abandon(ctx, lease, cause)
	case errors.Is(err, ErrBusy), r.Store.IsOutage(ctx, err):
		return r.release(ctx, lease, busyDelay, nil)
	case errors.As(err, &failure{}):
		return r.abandon(ctx, lease, err)
	}
	r.Logger.Warn("a step failed", "run", lease.Run.ID, "role", lease.Event.Role, "attempt", lease.Attempt, "error", err)
	if lease.Attempt >= maxAttempts {
		return r.abandon(ctx, lease, fmt.Errorf("the %s failed %d times: %w", lease.Event.Role, maxAttempts, err))
	}
	return r.release(ctx, lease, retryBase<<(lease.Attempt-1), err)
}

// call turns a role's panic into a failed attempt, so that one event cannot take down the other runs.
func (r *Runtime) call(ctx context.Context, handler Handler, step *Step) (err error) {
	defer func() {
		if p := recover(); p != nil {
			r.Logger.Error("a step panicked", "run", step.Run.ID, "role", step.Event.Role, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return handler(ctx, step)
}

// release waits out an outage: a lease that lapsed instead would count as a failed attempt.
func (r *Runtime) release(ctx context.Context, lease *store.Lease, delay time.Duration, failure error) error {
	r.active.CompareAndDelete(lease.Event.ID, lease)
	return r.Store.RetryOnOutage(ctx, func() error { return r.Store.Steps.Release(context.WithoutCancel(ctx), lease, delay, failure) })
}

// commit stores the step's work, and keeps trying while the store is down: a result cannot be had twice.
func (r *Runtime) commit(ctx context.Context, step *Step) error {
	detached := context.WithoutCancel(ctx)
	for begun, pause := time.Now(), retryBase; ; pause = min(2*pause, 2*time.Second) {
		publish, err := r.Store.Steps.Commit(detached, step.lease, step.commit)
		if err == nil {
			if step.lease.OthersQueued {
				// This comes first, or a workspace's next execution would keep a sandbox that another tenant is owed.
				_ = r.Dispatch(detached) // The sweeper tries again.
			}
			r.Publish(detached, step.Run, publish)
			r.observeCommit(detached, step, publish)
			for _, fn := range step.after {
				fn()
			}
			return nil
		}
		if errors.Is(err, store.ErrLeaseLost) || ctx.Err() != nil || time.Since(begun) > commitTimeout && !r.Store.IsOutage(ctx, err) {
			return fmt.Errorf("commit: %w", err)
		}
		r.Logger.Warn("a step could not commit", "run", step.Run.ID, "role", step.Event.Role, "error", err)
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}
