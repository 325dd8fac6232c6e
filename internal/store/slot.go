package store

import (
	"context"
	"errors"
	"time"

	"sandchain/internal/scheduler"
)

// Slots keeps who has the right to a sandbox, and who is queued for one, so that any number of interpreters share one pool
// fairly. Package scheduler makes the decisions. The back end still enforces its own capacity.
//
// In the schema a slot is called a seat. steps.seat is 1 while a step is queued and 2 once it has a slot, and
// workspaces.seated is 1 while a workspace holds one.
type Slots Store

// stepHasSlot is that value of steps.seat.
const stepHasSlot = 2

// ErrStepQueued means that the step's code must wait for a sandbox. Dispatch returns it when it has one.
var ErrStepQueued = errors.New("the step is queued for a sandbox")

// SetLimits says how many slots there are. Call it before any other use of the store, with the same values in every process.
func (s *Slots) SetLimits(limits scheduler.Limits) { s.slotLimits = limits }

const (
	anyQueued = `(SELECT count(*) FROM (SELECT 1 FROM steps WHERE seat = 1 LIMIT 1) q)`
	allSlots  = `(SELECT tenant FROM workspaces WHERE seated = 1 UNION ALL SELECT tenant FROM steps WHERE seat = 2 AND workspace_id IS NULL) slots`
)

// lockSlots keeps the lock's name as released, so that old and new processes exclude each other during an upgrade.
func (t *tx) lockSlots() error { return t.conn.lock(t.ctx, "seats") }

// takeSlot gives a ready step a free slot if no other step is queued, and otherwise queues it. A workspace that
// holds a slot never queues: if another tenant is due that slot, Dispatch takes it between two executions.
func takeSlot(t *tx, eventID string, limits scheduler.Limits) (queued bool, err error) {
	var (
		tenant, workspace string
		stepState         int
		workspaceHasSlot  bool
	)
	err = t.scan(`SELECT s.tenant, coalesce(w.id, ''), s.seat, coalesce(w.seated, 0)
		FROM steps s LEFT JOIN workspaces w ON w.id = s.workspace_id WHERE event_id = $1 AND due_at IS NOT NULL`,
		args{eventID}, &tenant, &workspace, &stepState, &workspaceHasSlot)
	if err != nil || stepState == stepHasSlot || workspaceHasSlot {
		return false, ignoreNotFound(err)
	}
	if err := t.lockSlots(); err != nil {
		return false, err
	}
	var (
		total, own, ownLimit int
		othersQueued         bool
	)
	err = t.scan(`SELECT count(*), count(*) FILTER (WHERE tenant = $1), `+anyQueued+`,
		coalesce((SELECT sandboxes FROM tenants WHERE name = $1), 0) FROM `+allSlots, args{tenant}, &total, &own, &othersQueued, &ownLimit)
	limits.OfTenant = map[string]int{tenant: ownLimit}
	switch {
	case err != nil:
		return false, err
	case !othersQueued && limits.HasFreeSlot(tenant, total, own):
		return false, setHasSlot(t, workspace, true)
	}
	// Nothing changes if another delivery of the event has given it a slot meanwhile.
	return t.changes(`UPDATE steps SET seat = 1, due_at = NULL WHERE event_id = $1 AND seat <> 2`, eventID)
}

func setHasSlot(t *tx, workspaceID string, hasSlot bool) error {
	if workspaceID == "" {
		return nil
	}
	return t.exec(`UPDATE workspaces SET seated = $1 WHERE id = $2`, boolToInt(hasSlot), workspaceID)
}

// Dispatch gives slots to the queued steps that the scheduler chooses, and returns their events' ids, to be published.
// With none queued it costs one read.
func (s *Slots) Dispatch(ctx context.Context) (ids []string, err error) {
	var queued bool
	if err := scanOne(ctx, s.db, `SELECT `+anyQueued, nil, &queued); err != nil || !queued {
		return nil, err
	}
	err = s.db.write(ctx, lazy, func(t *tx) error {
		if err := t.lockSlots(); err != nil {
			return err
		}
		state, err := readSchedulerState(t, s.slotLimits)
		if err != nil {
			return err
		}
		for _, grant := range scheduler.Schedule(state) {
			granted, err := t.changes(`UPDATE steps SET seat = 2, due_at = $1 WHERE event_id = $2 AND seat = 1`, t.after(redeliverAfter), grant.EventID)
			if granted {
				ids, err = append(ids, grant.EventID), errors.Join(setHasSlot(t, grant.Evicted, false), setHasSlot(t, grant.Workspace, true))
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

func readSchedulerState(t *tx, limits scheduler.Limits) (state scheduler.State, err error) {
	limits.OfTenant = map[string]int{}
	state = scheduler.State{Limits: limits, Now: time.UnixMilli(t.now), LastServed: map[string]int64{}}
	state.Slots, err = scanAll(t.ctx, t.conn,
		func(s *scheduler.Slot) []any {
			return []any{&s.Tenant, &s.Workspace, millis{&s.UsedAt}, &s.Unfinished, &s.Running}
		},
		`SELECT tenant, id, used_at, (SELECT count(*) FROM steps WHERE workspace_id = w.id) + CASE WHEN `+held(holdUse, "w.id")+` THEN 1 ELSE 0 END,
			(SELECT count(*) FROM steps WHERE workspace_id = w.id AND seat = 2) FROM workspaces w WHERE seated = 1
		UNION ALL SELECT tenant, '', 0, 1, 1 FROM steps WHERE seat = 2 AND workspace_id IS NULL`, t.now)
	if err != nil {
		return state, err
	}
	// An event's id begins with the time of its run's admission, so this is the order of arrival.
	state.Queue, err = scanAll(t.ctx, t.conn, func(r *scheduler.Request) []any { return []any{&r.EventID, &r.Tenant, &r.Workspace} },
		`SELECT event_id, tenant, coalesce(workspace_id, '') FROM steps WHERE seat = 1 ORDER BY event_id`)
	for _, r := range state.Queue {
		if _, known := state.LastServed[r.Tenant]; !known && err == nil {
			var last int64
			var ownLimit int
			// A read has no entry in the record, and counts as half way to the next.
			err = t.scan(`SELECT coalesce(max(n), 0), coalesce((SELECT sandboxes FROM tenants WHERE name = $1), 0)
				FROM (SELECT 2 * max(entry) AS n FROM executions WHERE tenant = $1
				UNION ALL SELECT 2 * max(after_entry) + 1 FROM readings WHERE tenant = $1) served`, args{r.Tenant}, &last, &ownLimit)
			state.LastServed[r.Tenant], state.OfTenant[r.Tenant] = last, ownLimit
		}
	}
	return state, err
}
