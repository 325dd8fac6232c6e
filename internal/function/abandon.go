package function

import (
	"context"
	"errors"
	"time"

	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// To abandon a step is to commit it without doing its work, because its run was cancelled, is overdue or keeps failing.

// Abandon gives up on an event, and ends its run with cause as the reason. It does nothing if a role is
// working on the event, or has finished with it.
func (r *Runtime) Abandon(ctx context.Context, eventID string, cause error) error {
	return r.withLease(ctx, eventID, "", r.Store.Steps.ForceLease, func(lease *store.Lease) error {
		reason := cause
		if own := r.checkRunnable(lease); own != nil {
			reason = own
		}
		if reason == nil {
			return r.release(ctx, lease, 0, nil)
		}
		return r.abandon(ctx, lease, reason)
	})
}

// Cancel stops a run. Steps under way are interrupted, and the others are abandoned now.
func (r *Runtime) Cancel(ctx context.Context, run store.Run) error {
	if err := r.Store.Runs.Cancel(ctx, run); err != nil {
		return err
	}
	return r.closeStoppedRuns(ctx, run.ID)
}

// AfterDelete follows the deletion of a workspace. It ends the runs that the deletion cancelled, and gives the
// workspace's sandbox to queued code. A failure is left to the sweeper.
func (r *Runtime) AfterDelete(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	_ = errors.Join(r.closeStoppedRuns(ctx, ""), r.Dispatch(ctx))
}

func (r *Runtime) closeStoppedRuns(ctx context.Context, runID string) error {
	ids, err := r.Store.Steps.OfStoppedRuns(ctx, runID)
	for _, id := range ids {
		err = errors.Join(err, r.Abandon(ctx, id, nil))
	}
	return err
}

// abandon commits a step without its work: requested code goes on record as not run, or as unknown if it
// may have begun, and a question fails.
func (r *Runtime) abandon(ctx context.Context, lease *store.Lease, cause error) error {
	step := r.newStep(ctx, lease)
	reading := context.WithoutCancel(ctx)
	var err error
	if step.Event.Type == event.CodeRequested {
		err = abandonCode(reading, step, cause)
	}
	if step.Event.Type == ReadRequested {
		step.Emit(ReadCompleted, "", ReadResult{Failure: cause.Error()})
	}
	if step.Event.Type == WorkspaceRequested {
		step.Emit(WorkspaceCompleted, "", sandbox.Refusal{Reason: cause.Error()})
	}
	if err == nil && step.Run.IsChat() && !step.Run.Done() {
		err = abandonChat(reading, step, cause)
	}
	if err = errors.Join(err, step.err); err != nil {
		return err
	}
	if !errors.Is(cause, ErrCancelled) {
		r.Logger.Warn("a run failed", "run", step.Run.ID, "role", step.Event.Role, "error", cause)
	}
	return r.commit(ctx, step)
}

func abandonCode(ctx context.Context, step *Step, cause error) error {
	x, err := record.Load(ctx, step.store, step.Run, step.Event)
	if err != nil {
		return err
	}
	outcome := record.NoResult(event.StatusNotRun, cause.Error())
	if x.Pending {
		outcome = record.NoResult(event.StatusUnknown, "the code may have run, and its result was lost: "+cause.Error())
	} else if errors.Is(cause, ErrCancelled) {
		outcome = record.NoResult(event.StatusCancelled, "the run was cancelled before the code began")
	}
	end, err := x.End(time.Now(), outcome, false)
	if err == nil {
		step.Complete(end)
		step.commit.Events[0].Role = "" // The run ends here, so no specialist resumes.
	}
	return err
}

func abandonChat(ctx context.Context, step *Step, cause error) error {
	log, err := step.Log(ctx)
	if err != nil {
		return err
	}
	step.Emit(event.ChatFailed, "", event.Failure{
		Error: cause.Error(), Conversation: step.Run.Workspace, Executions: Executions(append(log, step.commit.Events...)),
	})
	return nil
}
