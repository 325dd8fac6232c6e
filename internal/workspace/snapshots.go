// This file takes snapshots, and drops those that have expired or that take too much space.

package workspace

import (
	"context"
	"errors"
	"slices"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/store"
)

// takeSnapshot drops older automatic snapshots, as it must, to make space for a new one.
func (m *Manager) takeSnapshot(ctx context.Context, w store.Workspace, kind store.SnapshotKind) (s store.MemorySnapshot, proceed func(), err error) {
	s = store.MemorySnapshot{ID: store.NewSnapshotID(), Kind: kind}
	for {
		s.Bytes, proceed, err = m.snapshots.TakeSnapshot(ctx, w.Claim, sandbox.Snapshot{Tenant: w.Tenant, ID: s.ID})
		if !errors.Is(err, sandbox.ErrNoSpace) || !m.dropOldest(ctx) {
			return s, proceed, err
		}
	}
}

const droppedForSpace = "its snapshot was dropped to make space for others (SANDCHAIN_SNAPSHOT_BUDGET, or the server's disk)"

func (m *Manager) dropOldest(ctx context.Context) bool {
	paused, _ := m.Store.Workspaces.Paused(ctx)
	return slices.ContainsFunc(paused, func(w store.Workspace) bool {
		return w.Snapshot.Kind == store.Automatic && m.dropSnapshot(ctx, w, droppedForSpace)
	})
}

func (m *Manager) dropSnapshot(ctx context.Context, w store.Workspace, why string) bool {
	dropped, err := m.Store.Workspaces.DropSnapshot(ctx, w, why)
	if m.warn("drop a snapshot", w, err); dropped {
		m.removeSnapshot(w)
	}
	return dropped
}

func (m *Manager) removeSnapshot(w store.Workspace) {
	if m.snapshots != nil && w.Snapshot.ID != "" {
		m.warn("remove a snapshot", w, m.snapshots.RemoveSnapshot(sandbox.Snapshot{Tenant: w.Tenant, ID: w.Snapshot.ID}))
	}
}

// sweepSnapshots trims them at once if the disk is short of space, and otherwise now and then.
func (m *Manager) sweepSnapshots(ctx context.Context) error {
	m.trimming.Lock()
	due := time.Since(m.trimmed) >= min(m.SnapshotLifetime, time.Minute)
	if due {
		m.trimmed = time.Now()
	}
	m.trimming.Unlock()
	switch {
	case due:
		return errors.Join(m.Store.DropLapsedHolds(ctx), m.trimSnapshots(ctx))
	case m.snapshots != nil && m.snapshots.SnapshotSpace() < 0:
		return m.trimSnapshots(ctx)
	}
	return nil
}

// trimSnapshots drops those that have expired, and then automatic ones, oldest first, until the rest fit.
func (m *Manager) trimSnapshots(ctx context.Context) error {
	if m.snapshots == nil {
		return nil
	}
	m.trimming.Lock()
	defer m.trimming.Unlock()
	paused, err := m.Store.Workspaces.Paused(ctx)
	if err != nil {
		return err
	}
	var (
		ids   []string
		spare = m.SnapshotBudget
	)
	for _, w := range paused {
		if ids = append(ids, w.Snapshot.ID); w.Snapshot.Kind == store.Automatic {
			spare -= w.Snapshot.Bytes
		}
	}
	for _, w := range paused {
		automatic, why := w.Snapshot.Kind == store.Automatic, ""
		if time.Since(w.Snapshot.TakenAt) >= m.SnapshotLifetime {
			why = "its snapshot expired (SANDCHAIN_SNAPSHOT_LIFETIME)"
		} else if automatic && (spare < 0 || m.snapshots.SnapshotSpace() < 0) {
			why = droppedForSpace
		}
		if why != "" && m.dropSnapshot(ctx, w, why) && automatic {
			spare += w.Snapshot.Bytes
		}
	}
	return m.snapshots.KeepSnapshots(ids)
}
