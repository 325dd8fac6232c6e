// This file does the pauses, resumes and forks that users ask for. Each is a step, so it waits behind the workspace's earlier
// cells, and is tried again after a crash.

package workspace

import (
	"context"
	"errors"

	"sandchain/internal/function"
	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
)

// The subjects of function.WorkspaceRequested. Stop is a pause that keeps only the files.
const (
	Pause  = "pause"
	Stop   = "stop"
	Resume = store.Resume
	Fork   = "fork"
)

// Request is that event's data.
type Request struct {
	// Name is that of a new fork.
	Name string `json:"name,omitempty"`
}

// Handle is the handler for that event.
func (m *Manager) Handle(ctx context.Context, s *function.Step) error {
	var request Request
	if err := s.Event.Decode(&request); err != nil {
		return function.Fail(err)
	}
	w, err := m.Get(ctx, s.Run)
	if err != nil {
		return err
	}
	switch s.Event.Subject {
	case Resume:
		err = m.resume(ctx, w, s.Run.KeyID)
	case Fork:
		// The run's id becomes the fork's, by which a retry knows its own work.
		err = m.fork(ctx, w, store.Workspace{ID: s.Run.ID, Tenant: w.Tenant, Name: request.Name, Image: w.Image}, s.Run.KeyID)
	default:
		err = m.pauseAsAsked(ctx, w, s.Run.KeyID, s.Event.Subject == Pause)
	}
	if errors.Is(err, sandbox.ErrNoSpace) {
		err = sandbox.NoSpace.Errorf("the server's disk has no space for a snapshot, so the workspace goes on as it was: " +
			"delete some paused workspaces or forks, or ask the operator to free some space")
	}
	refusal, refused := errors.AsType[*sandbox.Refusal](err)
	if !refused {
		refusal = &sandbox.Refusal{}
	}
	if err == nil || refused {
		s.Emit(function.WorkspaceCompleted, "", refusal)
		return nil
	}
	return err
}

func (m *Manager) pauseAsAsked(ctx context.Context, w store.Workspace, keyID string, memory bool) error {
	kind := store.Asked
	if !memory {
		kind = ""
	}
	if w.Snapshot.ID == "" {
		err := m.pause(ctx, w, keyID, kind, store.Retire(w))
		if err == nil {
			m.Release(ctx, w.Claim)
		} else if errors.Is(err, sandbox.ErrGone) { // It is stopped already.
			err = m.Store.Actions.Apply(ctx, w.Owner(keyID), store.Retire(w))
		}
		return err
	}
	if !memory {
		defer m.removeSnapshot(w)
		a := m.newAction(w, keyID, record.Pause)
		return a.finish(ctx, outcomeOf(nil), store.SetSnapshot(w, store.MemorySnapshot{}, "it was stopped on request"))
	}
	if w.Snapshot.Kind == store.Automatic { // From now on it is safe from the budget.
		w.Snapshot.Kind = kind
	}
	return m.Store.Actions.Apply(ctx, w.Owner(keyID), store.SetSnapshot(w, w.Snapshot, w.StateLost))
}

// resume leaves a workspace running, with its stored files in its sandbox.
func (m *Manager) resume(ctx context.Context, w store.Workspace, keyID string) (err error) {
	if err := sandbox.CheckImage(m.Image(w), m.Backend.Images()); err != nil {
		return sandbox.Invalid.Errorf("%v", err)
	}
	box, err := m.attach(ctx, w.Claim)
	if err != nil {
		return err
	}
	var a *action // A restore goes on record by itself, so this is for a new sandbox.
	if box == nil {
		wasPaused := w.Snapshot.ID != ""
		if box, err = m.Claim(ctx, &w, keyID, m.Image(w)); err != nil {
			return err
		}
		if !wasPaused {
			a = m.newAction(w, keyID, record.Resume).in(box)
		}
	}
	defer func() { _ = box.Close() }()
	if w.StateLost == "" && len(w.Contexts) > 0 && w.SandboxID != box.ID() {
		w.StateLost = "its sandbox was lost, as when the server is killed"
	}
	if a == nil {
		err = m.save(ctx, box, w, nil, sandbox.Outcome{})
	} else if err = a.begin(ctx, store.SetSnapshot(w, w.Snapshot, w.StateLost)); err == nil {
		defer a.release()
		err = m.save(ctx, box, w, a, outcomeOf(nil))
	}
	if errors.Is(err, errNotSaved) && ctx.Err() == nil {
		m.Release(ctx, w.Claim)
	}
	return err
}
