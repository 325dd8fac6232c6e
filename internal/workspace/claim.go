// This file gets a workspace a sandbox: the one that it has, one restored from its snapshot, or a new one.

package workspace

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sandchain/internal/function"
	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
)

const (
	// claimWait is how long to wait for a sandbox. Added to the longest timeout, it fits inside one Knative request.
	claimWait = 2 * time.Minute
	// evictEvery is how often a waiting claim looks for an idle sandbox that can be released.
	evictEvery = 25 * time.Millisecond
)

// Claim returns a sandbox of an image for the step that has w to itself, and resumes w if it is paused. It brings w's
// SandboxID and StateLost up to date. Code with no workspace passes a w that has only a Claim.
func (m *Manager) Claim(ctx context.Context, w *store.Workspace, keyID, image string) (sandbox.Sandbox, error) {
	if w.Snapshot.ID != "" {
		if box, err := m.restore(ctx, w, keyID, image); box != nil || err != nil {
			return box, err
		}
	}
	waiting, stop := m.makeWay(ctx, evictEvery)
	defer stop()
	box, err := m.Backend.ClaimImage(waiting, w.Claim, image)
	switch {
	case err == nil:
		return box, nil
	case waiting.Err() != nil:
		return nil, function.ErrBusy
	}
	return nil, fmt.Errorf("claim a sandbox: %w", err)
}

// restore uses up w's snapshot, and returns no sandbox if that cannot be restored. The snapshot is given up on record
// first: were it restored again after a crash, its processes would do the same work twice.
func (m *Manager) restore(ctx context.Context, w *store.Workspace, keyID, image string) (box sandbox.Sandbox, err error) {
	taken, a := w.Snapshot, m.newAction(*w, keyID, record.Resume)
	if err := a.begin(ctx, store.SetSnapshot(*w, store.MemorySnapshot{}, "the server stopped while it was resuming the workspace")); err != nil {
		return nil, err
	}
	defer a.release()
	w.Snapshot, w.StateLost = store.MemorySnapshot{}, ""
	if m.snapshots == nil {
		err = errors.New("this back end keeps no snapshots")
	} else {
		snapshot := sandbox.Snapshot{Tenant: w.Tenant, ID: taken.ID}
		waiting, stop := m.makeWay(context.WithoutCancel(ctx), time.Millisecond)
		box, err = m.snapshots.Restore(waiting, w.Claim, image, snapshot, taken.Kind == store.Forked)
		stop()
		m.spawn(func() { m.warn("remove a snapshot", store.Workspace{}, m.snapshots.RemoveSnapshot(snapshot)) })
	}
	if err != nil {
		w.StateLost = "its snapshot could not be restored, as " + err.Error()
	} else {
		w.SandboxID = a.in(box).Meta.SandboxID
	}
	return box, a.finish(ctx, outcomeOf(err), store.SetSnapshot(*w, w.Snapshot, w.StateLost), store.SetSandboxID(*w, w.SandboxID))
}

// makeWay returns the context in which to wait for a sandbox. After a delay, and until it ends, idle sandboxes are released
// whenever the back end is at capacity.
func (m *Manager) makeWay(ctx context.Context, delay time.Duration) (waiting context.Context, stop func()) {
	waiting, cancel := context.WithTimeout(ctx, claimWait)
	timer := time.AfterFunc(delay, func() { m.evictWhileFull(waiting) })
	return waiting, func() {
		timer.Stop()
		cancel()
	}
}

func (m *Manager) evictWhileFull(ctx context.Context) {
	m.evicting.Lock()
	defer m.evicting.Unlock()
	for ctx.Err() == nil {
		if m.Backend.Full(ctx) {
			// A claim that the store has marked as retired must be released, even if ctx ends meanwhile.
			if err := m.ReleaseIdle(context.WithoutCancel(ctx), time.Time{}); err != nil {
				m.Logger.Warn("could not release idle sandboxes", "error", err)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(evictEvery):
		}
	}
}

// Release destroys a claimed sandbox. A failure is only logged, because the periodic ReleaseIdle tries again.
func (m *Manager) Release(ctx context.Context, claim string) {
	if err := m.Backend.Release(context.WithoutCancel(ctx), claim); err != nil {
		m.Logger.Warn("could not release a sandbox", "claim", claim, "error", err)
	}
}

// attach returns the sandbox with a claim, or nil if there is none.
func (m *Manager) attach(ctx context.Context, claim string) (sandbox.Sandbox, error) {
	box, err := m.Backend.Attach(ctx, claim)
	if errors.Is(err, sandbox.ErrGone) {
		return nil, nil
	}
	return box, err
}
