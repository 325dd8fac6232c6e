package workspace

import (
	"cmp"
	"context"
	"errors"

	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
)

// fork makes a copy of w, for the step that has w to itself. The copy is paused, or stopped if it can have no snapshot.
func (m *Manager) fork(ctx context.Context, w, fork store.Workspace, keyID string) error {
	if _, err := m.Store.Workspaces.StateOf(ctx, fork.ID); !errors.Is(err, store.ErrNotFound) {
		return err // An earlier attempt has made it.
	}
	box, err := m.attach(ctx, w.Claim)
	if box != nil {
		defer func() { _ = box.Close() }()
		if err = m.prepareCopy(ctx, box, w); err == nil {
			w, err = m.Store.Workspaces.Get(ctx, w.Tenant, w.Name)
		}
	}
	if err != nil {
		return err
	}
	a, check := m.newAction(fork, keyID, record.Fork, w.Name), store.CheckFork(fork, m.MaxForks)
	latest, err := m.Store.Executions.List(ctx, w.Tenant, store.Filter{Workspace: w.Name, Action: store.AllActions, Limit: 1})
	if len(latest) > 0 {
		a.Meta.Follows = latest[0].ID
	}
	if a.SetInputs(w.Tree); err == nil {
		err = a.begin(ctx, check)
	}
	if err != nil {
		return m.explainFork(fork, err)
	}
	defer a.release()

	outcome, lost := outcomeOf(nil), w.StateLost
	var processes []store.Effect
	if fork.Snapshot, err = m.copyMemory(ctx, w, box != nil); fork.Snapshot.ID != "" {
		processes, err = m.copyProcesses(ctx, w, fork, keyID)
	} else if m.snapshots == nil {
		lost, outcome.Reason = NoSnapshots, "Only the files were copied."
	} else if len(w.Contexts) > 0 {
		lost = cmp.Or(lost, "its parent was stopped, so only the files were copied")
	}
	if err == nil {
		err = a.finish(ctx, outcome, append([]store.Effect{check, store.CopyWorkspace(w, fork), store.SetSnapshot(fork, fork.Snapshot, lost)}, processes...)...)
	}
	if err = m.explainFork(fork, err); err != nil {
		m.removeSnapshot(fork)
		return errors.Join(err, a.finish(ctx, outcomeOf(err)))
	}
	return nil
}

func (m *Manager) explainFork(fork store.Workspace, err error) error {
	switch {
	case errors.Is(err, store.ErrConflict):
		return sandbox.Exists.Errorf("there is a workspace %q already: choose another name, or delete that one", fork.Name)
	case errors.Is(err, store.ErrTooManyForks):
		return sandbox.TooMany.Errorf("this tenant has %d forks, which is the limit (SANDCHAIN_MAX_FORKS): delete some", m.MaxForks)
	}
	return err
}

// copyMemory returns a snapshot for a fork of w, if there is any memory that can be copied.
func (m *Manager) copyMemory(ctx context.Context, w store.Workspace, running bool) (s store.MemorySnapshot, err error) {
	switch {
	case m.snapshots != nil && running:
		var proceed func()
		if s, proceed, err = m.takeSnapshot(ctx, w, store.Forked); err != nil {
			return store.MemorySnapshot{}, err
		}
		proceed()
	case m.snapshots != nil && w.Snapshot.ID != "":
		s = store.MemorySnapshot{ID: store.NewSnapshotID(), Kind: store.Forked, Bytes: w.Snapshot.Bytes}
		// If the parent's snapshot is missing then so is the fork's, as its first use will say.
		m.warn("copy a snapshot", w, m.snapshots.CopySnapshot(sandbox.Snapshot{Tenant: w.Tenant, ID: w.Snapshot.ID}, s.ID))
	}
	return s, nil
}

// copyProcesses returns the effects that give each of a fork's processes an action of its own, which follows the parent's.
func (m *Manager) copyProcesses(ctx context.Context, w, fork store.Workspace, keyID string) (effects []store.Effect, err error) {
	running, err := m.Store.Processes.Running(ctx, w.ID)
	for _, p := range running {
		outcome, err := m.Store.Processes.Outcome(ctx, p)
		if err != nil {
			return nil, err
		}
		a := m.processAction(fork, keyID, p.Request, w.Env)
		a.Meta.Follows = p.ExecutionID
		p.ExecutionID, p.WorkspaceID = a.id(), fork.ID
		effects = append(effects, m.Store.Actions.BeginUnheld(a.owner, a.start), store.AddProcess(w.Tenant, p, outcome))
	}
	return effects, err
}
