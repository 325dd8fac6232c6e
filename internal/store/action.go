package store

import (
	"cmp"
	"context"

	"sandchain/pkg/event"
)

// Actions puts on record what is done to a sandbox other than running a cell: a process, a write, a pause, and so on. An action
// belongs to no run. It is listed among the executions, and whoever holds it is the one to finish it.
type Actions Store

// ProcessAction is the action of a process, from its start to its end.
const ProcessAction = "process"

// Owner says whose an action is. The files that it changed are applied to the workspace only if WorkspaceID is set.
type Owner struct{ Tenant, KeyID, Workspace, WorkspaceID string }

func (o Owner) run() Run {
	return Run{Tenant: o.Tenant, KeyID: o.KeyID, Workspace: o.Workspace, WorkspaceID: o.WorkspaceID}
}

// Effect is a change that is stored in the same transaction as an action's entry.
type Effect func(*tx) error

func apply(t *tx, o Owner, effects []Effect) error {
	err := cmp.Or(t.lockWorkspace(o.Tenant, o.Workspace), t.lockBlobs(o.Tenant))
	for _, effect := range effects {
		if err == nil {
			err = effect(t)
		}
	}
	return err
}

// Begin puts an action on record as pending, durably.
func (s *Actions) Begin(ctx context.Context, o Owner, start Start, effects ...Effect) (*Hold, error) {
	return (*Store)(s).writeHold(ctx, durable, func(t *tx, take func(kind, subject, claim string) error) error {
		if err := apply(t, o, effects); err != nil {
			return err
		}
		return cmp.Or(take(holdAction, start.ID, ""), s.BeginUnheld(o, start)(t))
	})
}

// BeginUnheld returns an Effect that puts another action of the same workspace on record, for Adopt to take up.
func (s *Actions) BeginUnheld(o Owner, start Start) Effect {
	return func(t *tx) error {
		return recordStart(t, s.signer, o.run(), Event{ID: start.ID}, start, Finish{Status: event.StatusPending})
	}
}

// Finish puts an action's end on record, and gives up its hold. An action that was never pending has none.
func (s *Actions) Finish(ctx context.Context, o Owner, h *Hold, f Finish, effects ...Effect) error {
	if h != nil {
		effects = append([]Effect{h.remove}, effects...)
	}
	effects = append([]Effect{func(t *tx) error { return addUse(t, o.Tenant, o.KeyID, Use{Bytes: f.size()}) }}, effects...)
	err := s.db.write(ctx, durable, func(t *tx) error {
		if err := apply(t, o, effects); err != nil {
			return err
		}
		return finishExecution(t, s.signer, &s.files, o.run(), Event{ID: f.ID}, f)
	})
	if err == nil && h != nil {
		h.stop()
	}
	return err
}

// Apply stores changes to a workspace that belong to no action.
func (s *Actions) Apply(ctx context.Context, o Owner, effects ...Effect) error {
	return s.db.write(ctx, lazy, func(t *tx) error { return apply(t, o, effects) })
}

// Unheld lists the pending actions that nobody holds, but for the processes of paused workspaces.
func (s *Actions) Unheld(ctx context.Context) ([]Execution, error) {
	now, err := s.db.now(ctx)
	if err != nil {
		return nil, err
	}
	return scanAll(ctx, s.db, executionFields, selectExecution+`WHERE status = 'pending' AND action <> '' AND NOT `+held(holdAction, "executions.id")+`
		AND NOT EXISTS (SELECT 1 FROM processes p JOIN workspaces w ON w.id = p.workspace_id WHERE p.execution_id = executions.id AND w.snapshot <> '')`, now)
}

// Adopt takes the hold of one of those. It returns nil if another has been quicker.
func (s *Actions) Adopt(ctx context.Context, x Execution) (*Hold, error) {
	return (*Store)(s).writeHold(ctx, lazy, func(t *tx, take func(kind, subject, claim string) error) error {
		if err := t.lockWorkspace(x.Tenant, x.Workspace); err != nil {
			return err
		}
		if err := t.scan(`SELECT 1 FROM executions x WHERE id = $2 AND status = 'pending' AND NOT `+held(holdAction, "x.id"), args{t.now, x.ID}, new(int)); err != nil {
			return ignoreNotFound(err)
		}
		return take(holdAction, x.ID, "")
	})
}

// SaveConnection keeps, or replaces, an action's nth network connection until the action ends.
func (s *Actions) SaveConnection(ctx context.Context, tenant, id string, n int, c event.Connection) error {
	return s.db.write(ctx, lazy, func(t *tx) error { return saveConnection(t, tenant, id, n, c) })
}
