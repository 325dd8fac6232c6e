// This file stores what has changed in a working folder outside any cell, and gives the sandbox the files that were uploaded.

package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
)

// save is for whoever has the workspace to itself. It finishes a, with outcome and with the files that have changed. With
// no a, any changes go on record as an action of their own. If the sandbox fails, it stores nothing.
func (m *Manager) save(ctx context.Context, box sandbox.Sandbox, w store.Workspace, a *action, outcome sandbox.Outcome, effects ...store.Effect) error {
	w, err := m.Store.Workspaces.Get(ctx, w.Tenant, w.Name)
	if err != nil {
		return err
	}
	saved, err := box.Save(ctx, w.Tree, Blobs(ctx, m.Store, w.Tenant))
	if err != nil {
		return fmt.Errorf("%w: %w", errNotSaved, err)
	}
	if w.UnsentUploads > 0 {
		effects = append(effects, store.UploadsSent(w))
	}
	if a == nil && !hasNews(saved) {
		if w.UnsentUploads == 0 {
			return nil
		}
		return m.Store.Actions.Apply(ctx, w.Owner(""), effects...)
	}
	if a == nil {
		a, outcome = m.newAction(w, "", record.Save).in(box), outcomeOf(nil)
	}
	a.owner.WorkspaceID, a.Inputs = w.ID, w.Tree
	outcome.Changed, outcome.Removed, outcome.Touched, outcome.Activity = saved.Changed, saved.Removed, saved.Touched, saved.Activity
	outcome.Reason, outcome.Limit = strings.TrimSpace(outcome.Reason+" "+saved.Reason), cmp.Or(outcome.Limit, saved.Limit)
	return a.finish(ctx, outcome, effects...)
}

var errNotSaved = errors.New("the working folder was not saved")

func hasNews(o sandbox.Outcome) bool {
	return len(o.Changed)+len(o.Removed)+len(o.Touched) > 0 || o.Reason != "" ||
		o.Activity != nil && len(o.Activity.Programs)+len(o.Activity.Read)+len(o.Activity.Written) > 0
}

// trySave is save for a caller that is no step. If the workspace has one, that will do the saving, so this only finishes a.
// It does the same if the sandbox has gone.
func (m *Manager) trySave(ctx context.Context, w store.Workspace, a *action, outcome sandbox.Outcome, effects ...store.Effect) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), claimWait)
	defer cancel()
	hold, err := m.holdFolder(ctx, w)
	defer hold.Release()
	var box sandbox.Sandbox
	if hold != nil {
		// A connection of its own knows what the folder holds now. On a cluster it also puts off the claim's expiry.
		box, err = m.attach(ctx, w.Claim)
	}
	if box != nil {
		defer func() { _ = box.Close() }()
		err = m.save(ctx, box, w, a, outcome, append(effects, hold.Required())...)
		if !errors.Is(err, errNotSaved) && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	if a == nil {
		return err
	}
	m.warn("save a working folder", w, err)
	return a.finish(ctx, outcome, effects...)
}

func (m *Manager) holdFolder(ctx context.Context, w store.Workspace) (*store.Hold, error) {
	watch := m.Store.WatchHolds(w.ID)
	defer watch.Close()
	for {
		if hold, err := m.Store.Workspaces.HoldFolder(ctx, w); !errors.Is(err, store.ErrStepBusy) {
			return hold, err
		}
		if err := watch.Wait(ctx); err != nil {
			return nil, err
		}
	}
}
