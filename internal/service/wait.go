package service

import (
	"context"
	"strings"
	"time"

	"sandchain/internal/chain"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// poll calls check now, and whenever watch says that the run may have changed, until check is done or fails. It gives up
// when ctx ends or the server stops.
func (r *Runs) poll(ctx context.Context, watch *store.Watch, check func(context.Context) (done bool, err error)) error {
	defer watch.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.cfg.Closing, cancel)()
	for {
		if done, err := check(ctx); done || err != nil {
			return err
		}
		if err := watch.Wait(ctx); err != nil {
			return err
		}
	}
}

// Wait returns the event that ends a run. If ctx ends or the server stops first, done is false and the run goes on.
func (r *Runs) Wait(ctx context.Context, caller Caller, run Run) (result Event, done bool, err error) {
	return r.wait(ctx, caller, run, r.cfg.Store.Events.WatchStop(run.ID), true)
}

// wait closes watch. Unless the run may have ended before that began, it is not read until the watch wakes.
func (r *Runs) wait(ctx context.Context, caller Caller, run Run, watch *store.Watch, mayHaveEnded bool) (result Event, done bool, err error) {
	_ = r.poll(ctx, watch, func(ctx context.Context) (bool, error) {
		if mayHaveEnded {
			result, done, _ = r.Result(ctx, run) // The store may be back before the wait is over.
		}
		mayHaveEnded = true
		return done, nil
	})
	if done {
		err = caller.Recheck()
	}
	return result, done, err
}

// Submitted is the answer to a submission that was waited for.
type Submitted struct {
	Run      Run
	Replayed bool
	// Result is the event that ended the run. It is nil if the run goes on, and Flush must then come before the reply.
	Result *Event
}

// SubmitAndWait is Submit and then, for at most wait, Wait. It watches the run before it starts, which saves a read.
func (r *Runs) SubmitAndWait(ctx context.Context, caller Caller, s Submission, wait time.Duration) (Submitted, error) {
	request, err := r.cfg.Limits.request(caller, s)
	if err != nil {
		return Submitted{}, err
	}
	admitted, err := r.accept(ctx, request)
	if err != nil {
		return Submitted{}, err
	}
	submitted, watch := Submitted{Run: admitted.Run, Replayed: admitted.Replayed}, r.cfg.Store.Events.WatchStop(admitted.Run.ID)
	r.publish(ctx, admitted)
	ctx, stop := context.WithTimeout(ctx, wait)
	defer stop()
	result, done, err := r.wait(ctx, caller, admitted.Run, watch, len(admitted.Ready) == 0)
	if done {
		submitted.Result = &result
	}
	return submitted, err
}

// Follow gives observe a run's events after the one numbered seq, up to the one that ends it. It calls observe at least once
// a second, with no events if there are none. It stops early if ctx ends, the caller's key is revoked, or the server stops.
func (r *Runs) Follow(ctx context.Context, caller Caller, run Run, seq int64, observe func([]Event) error) error {
	return r.poll(ctx, r.cfg.Store.Events.WatchLog(run.ID), func(ctx context.Context) (bool, error) {
		for {
			events, err := r.cfg.Store.Events.Page(ctx, run, seq)
			if err == nil && len(events) == 0 {
				_, err = r.Get(ctx, caller, run.ID) // It may have been deleted with its conversation.
			}
			if err == nil {
				err = caller.Recheck()
			}
			if err == nil {
				err = observe(events)
			}
			ended := len(events) > 0 && events[len(events)-1].Terminal
			if seq += int64(len(events)); err != nil || ended || len(events) < store.EventPageSize {
				return ended, err
			}
		}
	})
}

// waitOrCancel follows a run from its start, and returns the event that ends it. It is for a client that cannot come back for
// the result: if ctx ends or observe fails, the client has hung up, and the run is cancelled.
func (r *Runs) waitOrCancel(ctx context.Context, caller Caller, run Run, observe func([]Event) error) (last Event, err error) {
	hungUp := false
	err = r.Follow(ctx, caller, run, 0, func(events []Event) error {
		if len(events) > 0 {
			last = events[len(events)-1]
		}
		err := observe(events)
		hungUp = err != nil
		return err
	})
	switch {
	case last.Terminal:
		return last, nil
	case r.cfg.Closing.Err() != nil:
		return last, Unavailable.Errorf("the server is shutting down, and will finish the run when it is back: read it at /v1/runs/%s", run.ID)
	case hungUp || ctx.Err() != nil:
		if err := r.Cancel(ctx, run); err != nil {
			r.cfg.Logger.Warn("could not cancel a run whose client left", "run", run.ID, "error", err)
		}
	}
	return last, WithRemedy(err, "its conversation was deleted")
}

// WaitForResult returns the result of a run of code. observe is called as in Follow. If the client hangs up, the run is cancelled.
func (r *Runs) WaitForResult(ctx context.Context, caller Caller, run Run, observe func([]Event) error) (result event.Result, err error) {
	last, err := r.waitOrCancel(ctx, caller, run, observe)
	if err == nil {
		err = r.Decode(ctx, last, &result)
	}
	return result, err
}

// WaitForAnswer is WaitForResult for a question. The answer's text lists its sources, and has signed links to its files.
func (r *Runs) WaitForAnswer(ctx context.Context, caller Caller, run Run, observe func([]Event) error) (answer event.Answer, err error) {
	last, err := r.waitOrCancel(ctx, caller, run, observe)
	if err != nil {
		return answer, err
	}
	if last.Type != event.ChatAnswered {
		var failure event.Failure
		if err := r.Decode(ctx, last, &failure); err != nil {
			return answer, err
		}
		return answer, Unanswered.Errorf("the question was not answered: %s", failure.Error)
	}
	if err := r.Decode(ctx, last, &answer); err != nil {
		return answer, err
	}
	signer, err := r.keys.Signer(ctx, caller)
	// Only what this run made is signed: a model or a program may write any path.
	var swaps []string
	swap := func(path string) { swaps = append(swaps, "]("+path+")", "]("+signer.URL(path)+")") }
	for _, x := range answer.Executions {
		swap("/v1/executions/" + x.ExecutionID + ".py")
		swap("/v1/executions/" + x.ExecutionID + ".result.json")
		for _, f := range x.Files {
			swap(f.URL)
		}
	}
	answer.Answer = strings.NewReplacer(swaps...).Replace(chain.WithSources(answer))
	return answer, err
}
