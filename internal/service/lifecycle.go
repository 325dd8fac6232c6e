// This file pauses, resumes and forks workspaces. Each is a run of one step, which is deleted once it has ended.

package service

import (
	"context"
	"crypto/rand"
	"errors"

	"sandchain/internal/function"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/internal/workspace"
	"sandchain/pkg/client"
)

// Pause returns once a workspace's earlier code has ended, and it is paused. Without memory, it is stopped.
func (w *Workspaces) Pause(ctx context.Context, caller Caller, name string, memory bool) error {
	if !memory {
		return w.request(ctx, caller, name, workspace.Stop, workspace.Request{})
	}
	return w.request(ctx, caller, name, workspace.Pause, workspace.Request{})
}

// Resume returns once a workspace is running.
func (w *Workspaces) Resume(ctx context.Context, caller Caller, name string) error {
	if w.manager == nil {
		return w.request(ctx, caller, name, workspace.Resume, workspace.Request{})
	}
	return w.use(ctx, caller, name, func(context.Context, *workspace.Session) error { return nil })
}

// Fork copies a workspace, with its conversation, once its earlier code has ended.
func (w *Workspaces) Fork(ctx context.Context, caller Caller, name, forkName string) error {
	if err := CheckName("name", forkName); err != nil {
		return err
	}
	return w.request(ctx, caller, name, workspace.Fork, workspace.Request{Name: forkName})
}

// request runs one step of a workspace. If the client hangs up before the step has begun, it is not done.
func (w *Workspaces) request(ctx context.Context, caller Caller, name, subject string, data workspace.Request) error {
	if _, err := w.find(ctx, caller, name); err != nil {
		return err
	}
	defer w.quotas.storageChanged(caller.Tenant)
	request := store.Request{
		Tenant: caller.Tenant, KeyID: caller.KeyID, Source: "/sandchain/workspace", ID: rand.Text(), Workspace: name, Timeout: w.runs.cfg.Limits.RunTimeout,
		Event: store.Event{Type: function.WorkspaceRequested, Subject: subject, Role: function.Interpreter},
	}
	if err := setData(&request, data); err != nil {
		return err
	}
	run, _, err := w.runs.admit(ctx, request)
	if err != nil {
		return err
	}
	last, err := w.runs.waitOrCancel(ctx, caller, run, func([]Event) error { return nil })
	if err != nil {
		return err
	}
	var refusal sandbox.Refusal
	if err := errors.Join(w.runs.Decode(ctx, last, &refusal), w.store.Runs.Delete(ctx, run)); err != nil || refusal.Reason == "" {
		return err
	}
	if refusal.Cause == "" {
		return Unavailable.Errorf("the %s failed: %s", subject, refusal.Reason)
	}
	return &refusal
}

// use calls fn while a workspace is running, and resumes it first if need be. fn's context also ends when the server stops.
func (w *Workspaces) use(ctx context.Context, caller Caller, name string, fn func(context.Context, *workspace.Session) error) error {
	found, err := w.find(ctx, caller, name)
	switch {
	case err != nil:
		return err
	case w.manager == nil:
		return NotImplemented.Errorf("this gateway cannot reach the sandboxes, which are in another process: " +
			"for processes, paths and ports, use `sandchain serve`, or a cluster")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.runs.cfg.Closing, cancel)()
	session, err := w.manager.Open(ctx, found, caller.KeyID, func() error { return w.request(ctx, caller, name, workspace.Resume, workspace.Request{}) })
	if err != nil {
		return noWorkspace(err, name)
	}
	defer session.Close()
	return fn(ctx, session)
}

// create makes a workspace if there is none.
func (w *Workspaces) create(ctx context.Context, caller Caller, name string) error {
	if _, err := w.store.Workspaces.State(ctx, caller.Tenant, name); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	_, err := w.Configure(ctx, caller, name, client.WorkspaceSettings{})
	return err
}
