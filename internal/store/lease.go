package store

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"sandchain/pkg/event"
)

// Steps keeps the work that roles have yet to do: one step for each event that a role must act on. A role leases
// a step, and then commits it or releases it.
type Steps Store

// LeaseTerm is how long a lease lasts unless it is renewed.
const LeaseTerm = 9 * time.Second

var (
	// ErrStepDone means that the event needs no more work.
	ErrStepDone = errors.New("the step is done")
	// ErrStepBusy means that another holds the step, or that it is waiting behind earlier work.
	ErrStepBusy = errors.New("the step is taken or waiting")
	// ErrLeaseLost means that the lease lapsed and the step passed to another, or that its run was deleted.
	ErrLeaseLost = errors.New("the lease was lost")
)

// Lease is one process's right to act on one event, for a limited time. Every write made under it fails once it has passed to another.
type Lease struct {
	Event Event
	// Run is as it stood when the lease was taken, at the database's time Now.
	Run Run
	Now time.Time
	// Attempt counts from 1; LastError is why the one before failed, if it lived to say.
	Attempt   int
	LastError string

	// Setup is set if the event is a request to run code.
	Setup *Setup
	// OthersQueued is set by the commit of a step that may have freed a slot, if any step is queued for one.
	OthersQueued bool

	token string
	// lastSeq is the number of the run's latest event, as far as this lease knows.
	lastSeq atomic.Int64
}

// Setup is what must be known before code can run. It is read with the lease, just after that is taken.
type Setup struct {
	// Begun is set if an earlier attempt has put the execution on record.
	Begun   bool
	Tenant  Tenant
	Secrets []Secret
	// Workspace lacks only its Tree. Its ID is empty if the run has none, or it was deleted.
	Workspace Workspace
}

// Acquire leases the step of an event that is ready to be acted on. It needs only e's ID, and a Role if the step must be that
// role's. An event that the log does not hold for the role has no step, so it counts as done.
func (s *Steps) Acquire(ctx context.Context, e Event) (*Lease, error) {
	return s.Steps.acquire(ctx, e, false)
}

// ForceLease leases a step even if it is waiting behind earlier work. It is for ending a step without doing its work.
func (s *Steps) ForceLease(ctx context.Context, e Event) (*Lease, error) {
	return s.Steps.acquire(ctx, e, true)
}

func (s *Steps) acquire(ctx context.Context, e Event, force bool) (*Lease, error) {
	var (
		l              = &Lease{token: randomHex(8)}
		queued, leased bool
	)
	err := s.db.write(ctx, lazy, func(t *tx) (err error) {
		var (
			run           Run
			exists, ready bool
			slot          slotRequest
		)
		err = t.queue(one(`SELECT e.type, e.subject, r.tenant, r.workspace, s.lease_until <= $3 AND (s.due_at IS NOT NULL OR $4 = 1)
			FROM steps s JOIN events e ON e.id = s.event_id JOIN runs r ON r.id = s.run_id WHERE s.event_id = $1 AND $2 IN ('', e.role)`,
			args{e.ID, e.Role, t.now, boolToInt(force)}, &e.Type, &e.Subject, &run.Tenant, &run.Workspace, &ready).noting(&exists))
		if !force {
			err = cmp.Or(err, slot.read(t, e.ID))
		}
		switch err = cmp.Or(err, t.send()); {
		case err != nil:
			return err
		case !exists:
			return ErrStepDone
		case !ready:
			return ErrStepBusy
		}
		if queued, err = slot.queueIfNoneFree(t, s.slotLimits); queued || err != nil {
			return err
		}
		l.Now, t.afterCommit = time.UnixMilli(t.now).UTC(), readEventAndRun(e.ID, &l.Event, &l.Run)
		if e.Type == event.CodeRequested {
			l.Setup = &Setup{}
			t.afterCommit = append(t.afterCommit, l.Setup.read(t.now, run, e.ID)...)
		}
		return cmp.Or(t.queue(one(`UPDATE steps SET lease = $1, lease_until = $2, attempts = attempts + 1, seat = CASE WHEN $6 = 1 THEN 2 ELSE seat END
			WHERE event_id = $3 AND lease_until <= $4 AND (due_at IS NOT NULL OR $5 = 1) RETURNING attempts, last_error`,
			args{l.token, t.after(LeaseTerm), e.ID, t.now, boolToInt(force), boolToInt(needsSlot(e) && !force)}, &l.Attempt, &l.LastError).noting(&leased)),
			slot.take(t, l.token))
	})
	switch {
	case err != nil:
		return nil, err
	case queued:
		return nil, ErrStepQueued
	case !leased: // Another took it between the read and the update.
		return nil, ErrStepBusy
	}
	l.lastSeq.Store(l.Run.lastSeq)
	return l, nil
}

// read returns the queries that fill s in. They need only the run's Tenant and Workspace.
func (s *Setup) read(now int64, run Run, eventID string) []statement {
	queries := []statement{
		one(`SELECT 1 FROM executions WHERE event_id = $1`, args{eventID}, &s.Begun), s.Tenant.read(run.Tenant), readSecrets(&s.Secrets, run.Tenant),
	}
	if run.Workspace == "" {
		return queries
	}
	return append(queries, s.Workspace.read(now, run.Tenant, run.Workspace)...)
}

// Renew extends a lease by LeaseTerm from now.
func (s *Steps) Renew(ctx context.Context, l *Lease) error {
	var renewed bool
	err := s.db.write(ctx, lazy, func(t *tx) error { return t.queue(l.renewal(t).noting(&renewed)) })
	return requireLease(renewed, err)
}

func (l *Lease) renewal(t *tx) statement {
	return change(`UPDATE steps SET lease_until = $1 WHERE event_id = $2 AND lease = $3`, t.after(LeaseTerm), l.Event.ID, l.token)
}

// Release gives a step back, to be published again after delay. With no failure, the attempt is not counted.
func (s *Steps) Release(ctx context.Context, l *Lease, delay time.Duration, failure error) error {
	attempts, text := l.Attempt-1, l.LastError
	if failure != nil {
		attempts, text = l.Attempt, strings.ToValidUTF8(strings.ReplaceAll(failure.Error(), "\x00", ""), "")
	}
	return s.db.write(ctx, lazy, func(t *tx) error {
		// A step that was leased by force goes on waiting.
		return requireLease(t.changes(`UPDATE steps SET lease = '', lease_until = 0, attempts = $1, last_error = $2,
			due_at = CASE WHEN due_at IS NOT NULL THEN CAST($3 AS BIGINT) END WHERE event_id = $4 AND lease = $5`,
			attempts, text, t.after(delay), l.Event.ID, l.token))
	})
}

// requireLease takes the result of a statement that names a lease's token. If that changed no row, the lease was lost.
func requireLease(changed bool, err error) error {
	if err == nil && !changed {
		return ErrLeaseLost
	}
	return err
}

// Due returns the ids of events that should have been taken up by now, and puts off their next time.
func (s *Steps) Due(ctx context.Context, limit int) (ids []string, err error) {
	now, err := s.db.now(ctx)
	if err != nil {
		return nil, err
	}
	due, err := scanAll(ctx, s.db, column[string], `SELECT event_id FROM steps WHERE due_at <= $1 AND lease_until <= $1 ORDER BY due_at LIMIT $2`, now, limit)
	if err != nil {
		return nil, err
	}
	for _, id := range due {
		// One row at a time: a write that held several could deadlock with a commit.
		err := s.db.write(ctx, lazy, func(t *tx) error {
			taken, err := t.changes(`UPDATE steps SET due_at = $1 WHERE event_id = $2 AND due_at <= $3`, t.after(redeliverAfter), id, t.now)
			if taken {
				ids = append(ids, id)
			}
			return err
		})
		if err != nil {
			return ids, err
		}
	}
	return ids, nil
}

// OfStoppedRuns returns the ids of events that nobody is working on, in runs that are cancelled, overdue or ended.
// An empty runID means any run.
func (s *Steps) OfStoppedRuns(ctx context.Context, runID string) ([]string, error) {
	now, err := s.db.now(ctx)
	if err != nil {
		return nil, err
	}
	return scanAll(ctx, s.db, column[string], `SELECT event_id FROM steps s WHERE lease_until <= $1 AND ($2 = '' OR run_id = $2)
		AND EXISTS (SELECT 1 FROM runs r WHERE r.id = s.run_id AND (cancelled = 1 OR deadline <= $1 OR ended_at IS NOT NULL))
		ORDER BY turn DESC`, now, runID)
}

// Outputs returns what a finished step emitted and may still need publishing.
func (s *Steps) Outputs(ctx context.Context, e Event) ([]Event, error) {
	return scanAll(ctx, s.db, eventFields, selectEvent+`WHERE run_id = $1 AND parent_id = $2
		AND (terminal = 1 OR EXISTS (SELECT 1 FROM steps WHERE event_id = e.id AND due_at IS NOT NULL)) ORDER BY seq`, e.RunID, e.ID)
}
