package workspace

import (
	"context"
	"errors"
	"time"

	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// finishTimeout is how long an action's end waits out an outage of the store. After that it goes on record as unknown.
const finishTimeout = time.Minute

// action is something done to a sandbox, other than a cell, as it goes on record.
type action struct {
	*record.Execution
	store *store.Store
	owner store.Owner
	start store.Start
	hold  *store.Hold
}

func (m *Manager) newAction(w store.Workspace, keyID, kind string, arguments ...string) *action {
	owner := w.Owner(keyID)
	a := &action{Execution: record.NewAction(owner, kind, arguments...), store: m.Store, owner: owner}
	a.owner.WorkspaceID, a.Meta.Claim, a.Meta.Image = "", w.Claim, m.Image(w) // It changes no stored file, unless it saves.
	return a
}

// in names the sandbox that is acted on.
func (a *action) in(box sandbox.Sandbox) *action {
	a.Meta.SandboxID, a.Meta.RootDigest = box.ID(), box.RootDigest()
	return a
}

// id fixes what will go on record as the action's start.
func (a *action) id() string {
	if a.start.ID == "" {
		a.start, _ = a.Start(time.Now()) // Its metadata is plain data, which always encodes.
	}
	return a.start.ID
}

// begin puts the action on record. It may be carried out only once this has returned nil.
func (a *action) begin(ctx context.Context, effects ...store.Effect) (err error) {
	a.id()
	a.hold, err = a.store.Actions.Begin(context.WithoutCancel(ctx), a.owner, a.start, effects...)
	a.Pending = err == nil
	return err
}

// finish puts the action's end on record, and its start too if it has not begun.
func (a *action) finish(ctx context.Context, outcome sandbox.Outcome, effects ...store.Effect) error {
	ctx = context.WithoutCancel(ctx)
	patience, cancel := context.WithTimeout(ctx, finishTimeout)
	defer cancel()
	if a.Pending && outcome.Duration == 0 {
		outcome.Duration = time.Since(a.Meta.StartedAt)
	}
	end, err := a.End(time.Now(), outcome, false)
	if err != nil {
		return err
	}
	return a.store.RetryOnOutage(patience, func() error { return a.store.Actions.Finish(ctx, a.owner, a.hold, end.Finish, effects...) })
}

// release lets go of an action that could not be finished, for Sweep to deal with. After finish it does nothing.
func (a *action) release() { a.hold.Release() }

// outcomeOf returns the outcome of an action that has no output.
func outcomeOf(err error) sandbox.Outcome {
	switch {
	case err == nil:
		return sandbox.Outcome{Status: event.StatusOK}
	case errors.Is(err, sandbox.ErrDisconnected), errors.Is(err, context.Canceled):
		return record.NoResult(event.StatusUnknown, "It was cut off, and may have been done: "+err.Error())
	}
	return sandbox.Outcome{Status: event.StatusError, Reason: err.Error(), ExitCode: 1}
}

// Sweep takes up the actions whose holders have died or let go. It serves the processes that still run, and
// finishes the rest. It also drops the snapshots that must go.
func (m *Manager) Sweep(ctx context.Context) error {
	return errors.Join(m.adoptActions(ctx), m.sweepSnapshots(ctx))
}

func (m *Manager) adoptActions(ctx context.Context) error {
	unheld, err := m.Store.Actions.Unheld(ctx)
	for _, x := range unheld {
		hold, adoptErr := m.Store.Actions.Adopt(ctx, x)
		if err = errors.Join(err, adoptErr); hold == nil {
			continue
		}
		a := &action{store: m.Store, hold: hold}
		if a.Execution, adoptErr = record.LoadAction(ctx, m.Store, x); adoptErr == nil {
			a.owner, a.start.ID = store.Owner{Tenant: x.Tenant, KeyID: a.Meta.KeyID, Workspace: x.Workspace}, x.ID
			if x.Action == record.Process && m.spawn(func() { m.adoptProcess(a) }) {
				continue
			}
			if x.Action != record.Process {
				adoptErr = a.finish(ctx, record.NoResult(event.StatusUnknown, "The server stopped meanwhile, so it may or may not have been done."))
			}
		}
		a.release()
		err = errors.Join(err, adoptErr)
	}
	return err
}

// spawn runs fn in the background, unless the manager is closed.
func (m *Manager) spawn(fn func()) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() == nil {
		m.work.Go(fn)
	}
	return m.ctx.Err() == nil
}
