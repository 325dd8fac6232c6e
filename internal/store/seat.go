package store

import (
	"context"
	"errors"
	"math"
	"time"
)

// A seat is the right to one sandbox. Seats live in the store, so that any number of interpreters share one pool
// fairly. Code with no workspace holds a seat until its step ends. A workspace keeps its seat between
// executions, until Dispatch gives it to another; its sandbox can then be retired.
//
// Seats only decide whose turn it is. The back end enforces its own capacity, and Retire guards running code.

// seatHeld is the value of steps.seat once the step has a seat. It is 1 while the step is queued for one.
const seatHeld = 2

// ErrStepQueued means that the step's code must wait for a sandbox. Dispatch returns it when it has one.
var ErrStepQueued = errors.New("the step is queued for a sandbox")

// Shares says how many sandboxes there are to share.
type Shares struct {
	Total, PerTenant int
	// Idle is how long an unused workspace has a right to its seat.
	Idle time.Duration
}

var unlimited = Shares{Total: math.MaxInt, PerTenant: math.MaxInt}

// Share limits the seats. Call it before any other use of the store, with the same values in every process.
func (s *Store) Share(shares Shares) { s.shares = shares }

const (
	anyQueued = `(SELECT count(*) FROM (SELECT 1 FROM steps WHERE seat = 1 LIMIT 1) q)`
	allSeats  = `(SELECT tenant FROM workspaces WHERE seated = 1 UNION ALL SELECT tenant FROM steps WHERE seat = 2 AND workspace_id IS NULL) seats`
)

func (t *tx) lockSeats() error { return t.conn.lock(t.ctx, "seats") }

// takeSeat seats a step that is ready, if that passes nobody over, and otherwise queues it. A workspace that
// holds a seat never queues: if another tenant is owed that seat, Dispatch takes it between two executions.
func (t *tx) takeSeat(eventID string, shares Shares) (queued bool, err error) {
	var (
		tenant, workspace string
		seat, seated      int
	)
	err = t.scan(`SELECT s.tenant, coalesce(w.id, ''), s.seat, coalesce(w.seated, 0)
		FROM steps s LEFT JOIN workspaces w ON w.id = s.workspace_id WHERE event_id = $1 AND due_at IS NOT NULL`,
		args{eventID}, &tenant, &workspace, &seat, &seated)
	if err != nil || seat == seatHeld || seated == 1 {
		return false, ignoreNotFound(err)
	}
	if err := t.lockSeats(); err != nil {
		return false, err
	}
	var total, own, others int
	err = t.scan(`SELECT count(*), count(*) FILTER (WHERE tenant = $1), `+anyQueued+` FROM `+allSeats, args{tenant}, &total, &own, &others)
	switch {
	case err != nil:
		return false, err
	case others == 0 && total < shares.Total && own < shares.PerTenant:
		return false, t.setSeated(workspace, true)
	}
	// Nothing changes if another delivery of the event has seated it meanwhile.
	return t.changes(`UPDATE steps SET seat = 1, due_at = NULL WHERE event_id = $1 AND seat <> 2`, eventID)
}

func (t *tx) setSeated(workspaceID string, seated bool) error {
	if workspaceID == "" {
		return nil
	}
	return t.exec(`UPDATE workspaces SET seated = $1 WHERE id = $2`, flag(seated), workspaceID)
}

// Dispatch seats the queued steps whose turn has come, and returns their events' ids, to be published.
// With none queued it costs one read.
func (s *Store) Dispatch(ctx context.Context) (ids []string, err error) {
	var queued int
	if err := scanOne(ctx, s.db, `SELECT `+anyQueued, nil, &queued); err != nil || queued == 0 {
		return nil, err
	}
	err = s.db.write(ctx, lazy, func(t *tx) error {
		if err := t.lockSeats(); err != nil {
			return err
		}
		room, err := t.readSeating(s.shares)
		if err != nil {
			return err
		}
		for next, from, ok := room.next(); ok; next, from, ok = room.next() {
			granted, err := t.changes(`UPDATE steps SET seat = 2, due_at = $1 WHERE event_id = $2 AND seat = 1`, t.after(redeliverAfter), next.eventID)
			if granted {
				ids, err = append(ids, next.eventID), errors.Join(t.setSeated(from, false), t.setSeated(next.workspace, true))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return ids, nil
}

func (t *tx) readSeating(shares Shares) (room *seating, err error) {
	room = &seating{Shares: shares, now: t.now, served: map[string]int64{}}
	room.seats, err = scanAll(t.ctx, t.conn, func(s *seat) []any { return []any{&s.tenant, &s.workspace, &s.usedAt, &s.steps, &s.running} },
		`SELECT tenant, id, used_at, (SELECT count(*) FROM steps WHERE workspace_id = w.id),
			(SELECT count(*) FROM steps WHERE workspace_id = w.id AND seat = 2) FROM workspaces w WHERE seated = 1
		UNION ALL SELECT tenant, '', 0, 1, 1 FROM steps WHERE seat = 2 AND workspace_id IS NULL`)
	if err != nil {
		return nil, err
	}
	// A run's id begins with its time, so this is the order of admission.
	room.queue, err = scanAll(t.ctx, t.conn, func(w *waiter) []any { return []any{&w.eventID, &w.tenant, &w.workspace} },
		`SELECT event_id, tenant, coalesce(workspace_id, '') FROM steps WHERE seat = 1 ORDER BY event_id`)
	for _, w := range room.queue {
		if _, known := room.served[w.tenant]; !known && err == nil {
			var last int64
			err = t.scan(`SELECT coalesce(max(entry), 0) FROM executions WHERE tenant = $1`, args{w.tenant}, &last)
			room.served[w.tenant] = last
		}
	}
	return room, err
}
