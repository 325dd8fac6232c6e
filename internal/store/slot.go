package store

import (
	"cmp"
	"context"
	"errors"
	"time"

	"sandchain/internal/scheduler"
	"sandchain/pkg/event"
)

// Slots keeps who has the right to a sandbox, and who is queued for one, so that any number of interpreters share one pool
// fairly. Package scheduler makes the decisions. The back end still enforces its own capacity.
//
// In the schema a slot is called a seat. steps.seat is 1 while a step is queued and 2 once it has a slot, and
// workspaces.seated is 1 while a workspace holds one.
type Slots Store

// ErrStepQueued means that the step's code must wait for a sandbox. Dispatch returns it when it has one.
var ErrStepQueued = errors.New("the step is queued for a sandbox")

// SetLimits says how many slots there are. Call it before any other use of the store, with the same values in every process.
func (s *Slots) SetLimits(limits scheduler.Limits) { s.slotLimits = limits }

const (
	anyQueued = `(SELECT count(*) FROM (SELECT 1 FROM steps WHERE seat = 1 LIMIT 1) q)`
	allSlots  = `(SELECT tenant FROM workspaces WHERE seated = 1 UNION ALL SELECT tenant FROM steps WHERE seat = 2 AND workspace_id IS NULL) slots`
)

// slotsLock keeps its name as released, so that old and new processes exclude each other during an upgrade.
const slotsLock = "seats"

// needsSlot reports whether an event's step must have a slot before it is leased.
func needsSlot(e Event) bool {
	return e.Type == event.CodeRequested || e.Type == ReadRequested || e.Type == WorkspaceRequested && e.Subject == Resume
}

// lacksSlot gives a row if the step of the event $1 is ready, needs a slot as needsSlot says, and has none. A workspace that holds
// a slot never queues: if another tenant is due that slot, Dispatch takes it between two executions.
const lacksSlot = `FROM steps s JOIN events e ON e.id = s.event_id LEFT JOIN workspaces w ON w.id = s.workspace_id
	WHERE s.event_id = $1 AND s.due_at IS NOT NULL AND s.seat <> 2 AND coalesce(w.seated, 0) = 0
	AND (e.type IN ('` + event.CodeRequested + `', '` + ReadRequested + `') OR e.type = '` + WorkspaceRequested + `' AND e.subject = '` + Resume + `')`

// slotRequest is what decides whether a step that is being leased gets a slot.
type slotRequest struct {
	eventID string
	// The other fields are read only if the step lacks a slot.
	lacks, locked        bool
	tenant, workspaceID  string
	total, own, ownLimit int
	othersQueued         bool
}

// read queues the reading of r. The lock on slots, which all tenants share, is taken only for a step that lacks one.
func (r *slotRequest) read(t *tx, eventID string) error {
	r.eventID = eventID
	return cmp.Or(t.conn.lock(t.ctx, slotsLock, &r.locked, `SELECT 1 `+lacksSlot, eventID), t.queue(r.count()))
}

func (r *slotRequest) count() statement {
	return one(`SELECT s.tenant, coalesce(w.id, ''), (SELECT count(*) FROM `+allSlots+`), (SELECT count(*) FROM `+allSlots+` WHERE slots.tenant = s.tenant),
		coalesce((SELECT sandboxes FROM tenants WHERE name = s.tenant), 0), `+anyQueued+` `+lacksSlot,
		args{r.eventID}, &r.tenant, &r.workspaceID, &r.total, &r.own, &r.ownLimit, &r.othersQueued).noting(&r.lacks)
}

// queueIfNoneFree queues a step that lacks a slot, unless one is free and no other step is queued.
func (r *slotRequest) queueIfNoneFree(t *tx, limits scheduler.Limits) (queued bool, err error) {
	if r.lacks && !r.locked { // Its workspace lost its slot between the two statements of read.
		err = cmp.Or(t.lock(slotsLock), t.send(r.count()))
	}
	limits.OfTenant = map[string]int{r.tenant: r.ownLimit}
	if err != nil || !r.lacks || !r.othersQueued && limits.HasFreeSlot(r.tenant, r.total, r.own) {
		return false, err
	}
	return true, t.exec(`UPDATE steps SET seat = 1, due_at = NULL WHERE event_id = $1 AND seat <> 2`, r.eventID)
}

// take gives the free slot to the step's workspace, if the step now has the lease with this token.
func (r *slotRequest) take(t *tx, token string) error {
	if !r.lacks || r.workspaceID == "" {
		return nil
	}
	return t.exec(`UPDATE workspaces SET seated = 1 WHERE id = (SELECT workspace_id FROM steps WHERE event_id = $1 AND lease = $2)`, r.eventID, token)
}

// Dispatch gives slots to the queued steps that the scheduler chooses, and returns their events' ids, to be published.
// With none queued it costs one read.
func (s *Slots) Dispatch(ctx context.Context) (ids []string, err error) {
	var queued bool
	if err := scanOne(ctx, s.db, `SELECT `+anyQueued, nil, &queued); err != nil || !queued {
		return nil, err
	}
	err = s.db.write(ctx, lazy, func(t *tx) error {
		state, err := readSchedulerState(t, s.slotLimits)
		if err != nil {
			return err
		}
		for _, grant := range scheduler.Schedule(state) {
			// The step is gone if its run was cancelled meanwhile. The workspaces then stay as they are.
			const granted = ` AND EXISTS (SELECT 1 FROM steps WHERE event_id = $2 AND seat = 2)`
			if err := t.queue(
				all(&ids, column[string], `UPDATE steps SET seat = 2, due_at = $1 WHERE event_id = $2 AND seat = 1 RETURNING event_id`, t.after(redeliverAfter), grant.EventID),
				change(`UPDATE workspaces SET seated = 0 WHERE id = $1`+granted, grant.Evicted, grant.EventID),
				change(`UPDATE workspaces SET seated = 1 WHERE id = $1`+granted, grant.Workspace, grant.EventID),
			); err != nil {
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

// readSchedulerState takes the lock on slots, and reads all in the same round trip.
func readSchedulerState(t *tx, limits scheduler.Limits) (state scheduler.State, err error) {
	limits.OfTenant = map[string]int{}
	state = scheduler.State{Limits: limits, Now: time.UnixMilli(t.now), LastServed: map[string]int64{}}
	slots := all(&state.Slots,
		func(s *scheduler.Slot) []any {
			return []any{&s.Tenant, &s.Workspace, millis{&s.UsedAt}, &s.Unfinished, &s.Running}
		},
		`SELECT tenant, id, used_at, (SELECT count(*) FROM steps WHERE workspace_id = w.id) + CASE WHEN `+held(holdUse, "w.id")+` THEN 1 ELSE 0 END,
			(SELECT count(*) FROM steps WHERE workspace_id = w.id AND seat = 2) FROM workspaces w WHERE seated = 1
		UNION ALL SELECT tenant, '', 0, 1, 1 FROM steps WHERE seat = 2 AND workspace_id IS NULL`, t.now)
	// An event's id begins with the time of its run's admission, so this is the order of arrival.
	queue := all(&state.Queue, func(r *scheduler.Request) []any { return []any{&r.EventID, &r.Tenant, &r.Workspace} },
		`SELECT event_id, tenant, coalesce(workspace_id, '') FROM steps WHERE seat = 1 ORDER BY event_id`)
	// A read has no entry in the record, and counts as half way to the next.
	tenants := statement{
		text: `SELECT tenant, coalesce((SELECT 2 * max(entry) FROM executions WHERE tenant = q.tenant), 0),
			coalesce((SELECT 2 * max(after_entry) + 1 FROM readings WHERE tenant = q.tenant), 0),
			coalesce((SELECT sandboxes FROM tenants WHERE name = q.tenant), 0) FROM (SELECT DISTINCT tenant FROM steps WHERE seat = 1) q`,
		scan: func(r rows) error {
			var (
				tenant        string
				ran, lastRead int64
				ownLimit      int
			)
			err := r.Scan(&tenant, &ran, &lastRead, &ownLimit)
			state.LastServed[tenant], state.OfTenant[tenant] = max(ran, lastRead), ownLimit
			return err
		},
	}
	err = cmp.Or(t.lock(slotsLock), t.send(slots, queue, tenants))
	return state, err
}
