package function

import (
	"context"
	"errors"
	"time"

	"sandchain/internal/store"
)

// This file reports steps and runs to the metrics, the tracer and the log.

// outcome names what came of an attempt. cause is why the step was told to stop, if it was.
func outcome(err, cause error) string {
	switch {
	case err == nil:
		return "done"
	case cause != nil:
		return "interrupted"
	case errors.Is(err, ErrBusy):
		return "parked"
	}
	return "failed"
}

func (r *Runtime) observeStep(ctx context.Context, step *Step, outcome string, took time.Duration, err error) {
	r.Metrics.Step(step.Event.Role, outcome, took, step.commit.Spent)
	r.Tracer.EndStep(ctx, outcome, step.commit.Finish, err)
	r.Logger.Debug("a step ended", "run", step.Run.ID, "role", step.Event.Role, "outcome", outcome, "ms", took.Milliseconds())
}

// observeCommit reports the endings that a step has stored. logged is what the commit gave to publish.
func (r *Runtime) observeCommit(ctx context.Context, step *Step, logged []store.Event) {
	if finish := step.commit.Finish; finish != nil {
		r.Metrics.Execution(finish.Status, time.Duration(finish.DurationMS)*time.Millisecond)
	}
	for _, e := range logged {
		if e.Terminal {
			r.Metrics.Run(e.Type)
			r.Tracer.Run(ctx, r.Store, step.Run, e)
			r.Logger.Debug("a run ended", "run", step.Run.ID, "tenant", step.Run.Tenant, "type", e.Type)
		}
	}
}
