// This file lists and forks timed workspaces, and keeps their snapshots. A snapshot is a fork that is only there to be forked.

package service

import (
	"cmp"
	"context"
	"strings"
	"time"

	"sandchain/internal/store"
)

// copy forks a workspace, and has set give the fork its terms.
func (t *TimedWorkspaces) copy(ctx context.Context, caller Caller, parent, idempotencyKey string, set func(*store.TimedWorkspace)) (w store.TimedWorkspace, err error) {
	name, detached := newTimedName(), context.WithoutCancel(ctx)
	if err = t.workspaces.Fork(ctx, caller, parent, name); err == nil {
		w, err = t.workspaces.store.TimedWorkspaces.Add(detached, caller.Tenant, name, idempotencyKey, set)
	}
	if err != nil {
		_ = t.workspaces.Delete(detached, caller, name) // Nothing else would end a fork that has no terms.
	}
	return w, err
}

// Fork returns a running copy of one, with the same terms but for its timeout.
func (t *TimedWorkspaces) Fork(ctx context.Context, caller Caller, name string, timeout time.Duration) (Timed, error) {
	parent, err := t.find(ctx, caller, name)
	if err != nil {
		return Timed{}, err
	}
	w, err := t.copy(ctx, caller, name, "", func(w *store.TimedWorkspace) {
		w.Terms = parent.Terms
		begin(w, caller, timeout)
	})
	return t.describe(w), err
}

// Snapshot keeps a copy of one, whose Name may then be given as a template, and so may its title if it has one.
// Without memory, only the files are kept.
func (t *TimedWorkspaces) Snapshot(ctx context.Context, caller Caller, name, title string, memory bool) (Timed, error) {
	parent, err := t.find(ctx, caller, name)
	if err == nil && title != "" {
		err = CheckName("name", title)
	}
	if err != nil {
		return Timed{}, err
	}
	w, err := t.copy(ctx, caller, name, "", func(w *store.TimedWorkspace) {
		w.Terms = Terms{StartedAt: w.Now, NamedContexts: parent.NamedContexts, SnapshotOf: name, SnapshotName: title}
	})
	if err == nil && !memory {
		err = t.workspaces.Pause(ctx, caller, w.Name, false)
	}
	return t.describe(w), err
}

var errNoSnapshot = NotFound.Errorf("the snapshot was not found: list the snapshots to see which there are")

// findSnapshot returns the newest snapshot with a name or a title.
func (t *TimedWorkspaces) findSnapshot(ctx context.Context, caller Caller, name string) (store.TimedWorkspace, error) {
	found, err := t.search(ctx, caller, "", false, 1, func(w store.TimedWorkspace) bool {
		return w.SnapshotOf != "" && (w.Name == name || w.SnapshotName == name)
	})
	if err != nil || len(found) == 0 {
		return store.TimedWorkspace{}, cmp.Or(err, errNoSnapshot)
	}
	return found[0], nil
}

// DeleteSnapshot deletes the newest snapshot with a name or a title. What was made from it stays.
func (t *TimedWorkspaces) DeleteSnapshot(ctx context.Context, caller Caller, name string) error {
	w, err := t.findSnapshot(ctx, caller, name)
	if err != nil {
		return err
	}
	return t.workspaces.Delete(ctx, caller, w.Name)
}

// List returns a page of the caller's timed workspaces and snapshots, of those that match, and the cursor of the next.
func (t *TimedWorkspaces) List(ctx context.Context, caller Caller, page Page, oldestFirst bool, matches func(Timed) bool) (list []Timed, next string, err error) {
	found, next, err := readPage(page, func(last store.TimedWorkspace) string { return last.ID }, func(cursor string, limit int) ([]store.TimedWorkspace, error) {
		if strings.Trim(cursor, "0123456789abcdef") != "" {
			return nil, Invalid.Errorf("the token for the next page is none that this list gave: start again without one")
		}
		return t.search(ctx, caller, cursor, oldestFirst, limit, func(w store.TimedWorkspace) bool { return !isOver(w) && matches(t.describe(w)) })
	})
	for _, w := range found {
		list = append(list, t.describe(w))
	}
	return list, next, err
}

// search reads the caller's in order, from the one after an id, until it has limit that match.
func (t *TimedWorkspaces) search(ctx context.Context, caller Caller, after string, oldestFirst bool, limit int, matches func(store.TimedWorkspace) bool) (found []store.TimedWorkspace, err error) {
	const batch = 200
	for {
		read, err := t.workspaces.store.TimedWorkspaces.List(ctx, caller.Tenant, after, oldestFirst, batch)
		for _, w := range read {
			if after = w.ID; len(found) < limit && matches(w) {
				found = append(found, w)
			}
		}
		if err != nil || len(read) < batch || len(found) == limit {
			return found, err
		}
	}
}
