package store

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"sandchain/pkg/event"
)

// Commit is all that a step (one role's handling of one event) did. It is stored in one transaction.
type Commit struct {
	// Events are logged in order, up to the first terminal one. One whose id is in the log is left out;
	// one with no id is progress, and gets an id of its own.
	Events []Event
	Spent  event.Tokens
	// Finish puts the end of the step's execution on record.
	Finish *Finish
}

// Commit ends a step, and returns the events to publish: its own, and those of other runs that were waiting for it.
// If the run has already ended, the step's events are dropped, but its execution is still recorded.
func (s *Steps) Commit(ctx context.Context, l *Lease, c Commit) (publish []Event, err error) {
	var next []Event
	err = s.db.write(ctx, durable, func(t *tx) error {
		publish, next = nil, nil
		run, err := lockLeasedRun(t, l)
		if err == nil && c.Finish != nil {
			err = t.lockBlobs(run.Tenant)
		}
		if err != nil {
			return err
		}
		if err := requireLease(t.assume(change(`DELETE FROM steps WHERE event_id = $1 AND lease = $2`, l.Event.ID, l.token))); err != nil {
			return err
		}
		if l.Event.Type == WorkspaceRequested || needsSlot(l.Event) {
			t.afterCommit = []statement{one(`SELECT `+anyQueued, nil, &l.OthersQueued)}
		}
		used := Use{Tokens: int64(c.Spent.TotalTokens)}
		if c.Finish != nil && c.Finish.SandboxID != "" {
			used.Executions, used.SandboxMS, used.Bytes = 1, c.Finish.DurationMS, c.Finish.size()
		}
		if err := addUse(t, run.Tenant, run.KeyID, used); err != nil {
			return err
		}
		if isOrdered(run, l.Event) {
			if err := readyNextExecution(t, run, &next); err != nil {
				return err
			}
		}
		if !run.Done() {
			run.Steps++
			if c.Spent.Calls > 0 {
				run.Spent[l.Event.Role] = run.Spent[l.Event.Role].Plus(c.Spent)
			}
			if publish, err = logEvents(t, run, l, c.Events); err != nil {
				return err
			}
		}
		if c.Finish != nil {
			return finishExecution(t, s.signer, &s.files, run, l.Event, *c.Finish)
		}
		return nil
	})
	return append(publish, next...), err
}

// Progress logs events while their step is still under way.
func (s *Steps) Progress(ctx context.Context, l *Lease, events []Event) error {
	return s.db.write(ctx, lazy, func(t *tx) error {
		_, err := logProgress(t, l, events)
		return err
	})
}

// LogOnce logs an event durably while its step is still under way, and reports false if one with its id was logged before.
func (s *Steps) LogOnce(ctx context.Context, l *Lease, e Event) (first bool, err error) {
	err = s.db.write(ctx, durable, func(t *tx) error {
		run, err := logProgress(t, l, []Event{e})
		if err != nil {
			return err
		}
		after, err := readRun(t.ctx, t.conn, run.ID)
		first = after.lastSeq > run.lastSeq
		return err
	})
	return first && err == nil, err
}

func logProgress(t *tx, l *Lease, events []Event) (Run, error) {
	run, err := lockLeasedRun(t, l)
	if err == nil {
		err = requireLease(t.assume(l.renewal(t)))
	}
	if err == nil && !run.Done() {
		_, err = logEvents(t, run, l, events)
	}
	return run, err
}

// lockLeasedRun locks a lease's run and reads it. If the run was deleted, the lease counts as lost.
func lockLeasedRun(t *tx, l *Lease) (Run, error) {
	run := l.Run
	if err := t.lockRun(run); err != nil {
		return run, err
	}
	if !run.IsChat() && !run.Done() { // It has only this step, so it should be as the lease left it.
		run.lastSeq, run.Spent = l.lastSeq.Load(), maps.Clone(run.Spent)
		if same, err := t.assume(one(`SELECT 1 FROM runs WHERE id = $1 AND last_seq = $2 AND hops = $3 AND ended_at IS NULL`,
			args{run.ID, run.lastSeq, run.Steps}, new(int))); same || err != nil {
			return run, err
		}
	}
	run, err := readRun(t.ctx, t.conn, run.ID)
	if err != nil && ignoreNotFound(err) == nil {
		err = ErrLeaseLost
	}
	return run, err
}

// logEvents appends a step's events, saves the run, and returns what can be published.
func logEvents(t *tx, run Run, l *Lease, events []Event) (publish []Event, err error) {
	var endedAt any
	for _, e := range events {
		if e.ParentID = l.Event.ID; e.ID == "" {
			e.ID = DeriveID(run.ID, fmt.Sprint("progress/", run.lastSeq+1))
		}
		added, err := appendEvent(t, &run, &e)
		if err != nil {
			return nil, err
		}
		if added && e.Terminal {
			endedAt, publish = t.now, append(publish, e)
			break
		}
		if added && e.Role != "" {
			var ahead int64
			if isOrdered(run, e) {
				if err := t.scan(lastTurn+`$1`, args{run.WorkspaceID}, &ahead); err != nil {
					return nil, err
				}
			}
			ready, err := addStep(t, run, e, false, ahead)
			if err != nil {
				return nil, err
			}
			publish = append(publish, ready...)
		}
	}
	usage, err := json.Marshal(run.Spent)
	if err != nil {
		return nil, err
	}
	t.topics = append(t.topics, logTopic(run.ID))
	l.lastSeq.Store(run.lastSeq)
	if err := t.exec(`UPDATE runs SET last_seq = $1, hops = $2, usage = $3, bytes = bytes + $4 WHERE id = $5`,
		run.lastSeq, run.Steps, string(usage), run.appendedBytes, run.ID); err != nil || endedAt == nil {
		return publish, err
	}
	next, err := endRun(t, run)
	return append(publish, next...), err
}

// endRun marks a run done. Its remaining steps are left for the roles that have leased them, or the sweeper, to close.
func endRun(t *tx, run Run) ([]Event, error) {
	t.topics = append(t.topics, stopTopic(run.ID))
	if err := t.exec(`UPDATE runs SET ended_at = $1 WHERE id = $2`, t.now, run.ID); err != nil || !run.IsChat() {
		return nil, err
	}
	return readyNextQuestion(t, run)
}
