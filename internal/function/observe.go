package function

import (
	"errors"
	"time"

	"sandchain/internal/store"
)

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

// observeCommit reports the endings that a step has stored. logged is what the commit gave to publish.
func (r *Runtime) observeCommit(step *Step, logged []store.Event) {
	if finish := step.commit.Finish; finish != nil {
		r.Metrics.Execution(finish.Status, time.Duration(finish.DurationMS)*time.Millisecond)
	}
	for _, e := range logged {
		if e.Terminal {
			r.Metrics.Run(e.Type)
		}
	}
}
