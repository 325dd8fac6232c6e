package workspace

import (
	"cmp"
	"context"
	"errors"
	"time"

	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// automaticTimeout bounds a pause that nobody asked for, since other code may be waiting for the sandbox.
const automaticTimeout = 5 * time.Second

// NoSnapshots is why a workspace's variables are gone where the back end cannot pause it.
const NoSnapshots = "a cluster keeps no snapshots of memory, so only its files were kept"

// ReleaseIdle releases the sandboxes that have no owner. In the background, it pauses the workspaces that have lost their
// slot (the scheduler's permission to hold a sandbox), and those last used before the given time.
func (m *Manager) ReleaseIdle(ctx context.Context, before time.Time) error {
	return m.releaseIdle(ctx, false, func(c store.IdleClaim) bool { return !c.HasSlot || c.Since.Before(before) })
}

// PauseAll is for a process whose sandboxes end with it. It pauses as many workspaces as it can before ctx ends.
func (m *Manager) PauseAll(ctx context.Context) (err error) {
	for range 2 { // The first round passes over any that is being saved.
		err = m.releaseIdle(ctx, true, func(store.IdleClaim) bool { return true })
		m.pauses.Wait()
	}
	return err
}

func (m *Manager) releaseIdle(ctx context.Context, stopping bool, due func(store.IdleClaim) bool) error {
	names, err := m.Backend.Claims(ctx)
	if err != nil || len(names) == 0 {
		return err
	}
	idle, err := m.Store.Slots.IdleClaims(ctx, names, stopping)
	if !stopping {
		ctx = context.WithoutCancel(ctx)
	}
	for _, claim := range idle {
		if claim.Workspace == "" {
			err = errors.Join(err, m.Backend.Release(ctx, claim.Name))
		} else if due(claim) {
			hold, retireErr := m.Store.Slots.RetireClaim(ctx, claim)
			if err = errors.Join(err, retireErr); hold != nil {
				m.pauses.Go(func() { m.pauseIdle(ctx, claim, hold) })
			}
		}
	}
	return err
}

// pauseIdle pauses a workspace whose claim has been retired, and stops it if that fails.
func (m *Manager) pauseIdle(ctx context.Context, claim store.IdleClaim, hold *store.Hold) {
	defer hold.Release()
	defer m.Release(ctx, claim.Name)
	m.pausing <- struct{}{}
	defer func() { <-m.pausing }()
	w, err := m.Store.Workspaces.State(context.WithoutCancel(ctx), claim.Tenant, claim.Workspace)
	if err != nil {
		return
	}
	w.Claim = claim.Name
	timed, cancel := context.WithTimeout(ctx, automaticTimeout)
	defer cancel()
	if err = m.pause(timed, w, "", store.Automatic, hold.Required()); err == nil {
		m.warn("drop old snapshots", w, m.trimSnapshots(ctx))
		return
	}
	m.warn("pause a workspace, so it was stopped", w, err)
	why := "it could not be paused"
	if timed.Err() != nil {
		why = "it took too long to pause"
	} else if errors.Is(err, sandbox.ErrNoSpace) {
		why = "the server's disk had no space for its snapshot"
	}
	m.warn("store why a workspace stopped", w, m.Store.Actions.Apply(context.WithoutCancel(ctx), w.Owner(""), hold.Required(), store.SetSnapshot(w, store.MemorySnapshot{}, why)))
}

// pause stores a running workspace's files and its snapshot, with the effects. With no kind, or on a back end without
// snapshots, it stores only the files. The caller then releases the sandbox. After an error, the sandbox goes on as it was.
func (m *Manager) pause(ctx context.Context, w store.Workspace, keyID string, kind store.SnapshotKind, effects ...store.Effect) error {
	box, err := m.Backend.Attach(ctx, w.Claim)
	if err != nil {
		return err
	}
	defer func() { _ = box.Close() }()
	if err := m.prepareCopy(ctx, box, w); err != nil {
		return err
	}
	a, lost := m.newAction(w, keyID, record.Pause).in(box), NoSnapshots
	if m.snapshots == nil && kind == store.Automatic {
		return m.Store.Actions.Apply(ctx, a.owner, append(effects, store.SetSnapshot(w, store.MemorySnapshot{}, lost))...)
	}
	if err := a.begin(ctx); err != nil {
		return err
	}
	defer a.release()
	if m.snapshots == nil || kind == "" {
		if kind == "" {
			lost = "it was stopped on request"
		}
		outcome := sandbox.Outcome{Status: event.StatusOK, Reason: "The workspace was stopped: " + lost + "."}
		return a.finish(ctx, outcome, append(effects, store.SetSnapshot(w, store.MemorySnapshot{}, lost))...)
	}
	taken, proceed, err := m.takeSnapshot(ctx, w, kind)
	if err != nil {
		return errors.Join(err, a.finish(ctx, outcomeOf(err)))
	}
	if err = a.finish(ctx, outcomeOf(nil), append(effects, store.SetSnapshot(w, taken, w.StateLost))...); err != nil {
		proceed()
	}
	return err
}

// prepareCopy stores all that must not depend on a snapshot: the files, and what the processes have printed.
func (m *Manager) prepareCopy(ctx context.Context, box sandbox.Sandbox, w store.Workspace) error {
	return cmp.Or(m.save(ctx, box, w, nil, sandbox.Outcome{}), m.keepOutput(ctx, box, w, stoppedOutcome))
}

// Forget is called before a workspace is deleted. It keeps what its processes have printed, for the record. The function that
// it returns frees the workspace's snapshot or its sandbox.
func (m *Manager) Forget(ctx context.Context, w store.Workspace) (deleted func()) {
	ctx, cancel := context.WithTimeout(ctx, automaticTimeout)
	defer cancel()
	if running, _ := m.Store.Processes.Running(ctx, w.ID); len(running) > 0 && w.Snapshot.ID == "" {
		if box, _ := m.attach(ctx, w.Claim); box != nil {
			m.warn("keep the output of processes", w, errors.Join(m.keepOutput(ctx, box, w, stoppedOutcome), box.Close()))
		}
	}
	return func() {
		m.removeSnapshot(w)
		// A cell that is running must first be stopped, and put on record. It may have begun since w was read.
		if busy, err := m.Store.Workspaces.HasSteps(context.WithoutCancel(ctx), w.ID); err == nil && !busy {
			m.Release(ctx, w.Claim)
		}
	}
}
