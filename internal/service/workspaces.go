package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/internal/workspace"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

const (
	workspaceRemedy = "a workspace is made by its first file, execution or process"
	maxLabels       = 64
	maxLabelBytes   = 16 << 10
)

// Workspaces sets, reads, pauses, forks and deletes workspaces, and keeps the files that code finds in its working folder.
type Workspaces struct {
	store   *store.Store
	manager *workspace.Manager
	runs    *Runs
	quotas  *quotas
	limits  sandbox.Limits
}

// WorkspaceList is one page of workspaces, in order of name.
type WorkspaceList struct {
	Workspaces []client.WorkspaceDetails `json:"workspaces"`
	NextCursor string                    `json:"next_cursor"`
}

// List returns the caller's workspaces.
func (w *Workspaces) List(ctx context.Context, caller Caller, page Page) (WorkspaceList, error) {
	found, next, err := readPage(page, func(last store.WorkspaceSummary) string { return last.Name }, func(cursor string, limit int) ([]store.WorkspaceSummary, error) {
		return w.store.Workspaces.List(ctx, caller.Tenant, cursor, false, limit)
	})
	return WorkspaceList{Workspaces: w.describe(ctx, found), NextCursor: next}, err
}

// Get returns one of the caller's workspaces. It leaves a paused one paused.
func (w *Workspaces) Get(ctx context.Context, caller Caller, name string) (client.WorkspaceDetails, error) {
	found, err := w.store.Workspaces.List(ctx, caller.Tenant, name, true, 1)
	if err != nil || len(found) == 0 || found[0].Name != name {
		return client.WorkspaceDetails{}, noWorkspace(cmp.Or(err, store.ErrNotFound), name)
	}
	return w.describe(ctx, found)[0], nil
}

func noWorkspace(err error, name string) error {
	return WithRemedy(notFound(err, "workspace", name), workspaceRemedy)
}

func (w *Workspaces) describe(ctx context.Context, found []store.WorkspaceSummary) []client.WorkspaceDetails {
	holdsSandbox := func(s store.Workspace) bool { return s.HasSlot }
	if w.manager != nil { // A slot outlives a sandbox that has died.
		if claims, err := w.manager.Backend.Claims(ctx); err == nil {
			holdsSandbox = func(s store.Workspace) bool { return slices.Contains(claims, s.Claim) || s.HasSlot && s.Steps > 0 }
		}
	}
	list := make([]client.WorkspaceDetails, len(found))
	for i, s := range found {
		list[i] = client.WorkspaceDetails{
			Workspace: client.Workspace{Name: s.Name, State: "stopped", UsedAt: s.UsedAt, Files: s.FileCount, Bytes: s.Bytes},
			Image:     s.Image, MemoryMB: s.MemoryMB, Env: s.Env, Labels: s.Labels, Parent: s.Parent, StateReset: s.StateLost != "", Reason: s.StateLost,
		}
		if s.Snapshot.ID != "" {
			list[i].State = "paused"
		} else if s.Saving || holdsSandbox(s.Workspace) {
			list[i].State = "running"
		}
	}
	return list
}

func (w *Workspaces) find(ctx context.Context, caller Caller, name string) (store.Workspace, error) {
	found, err := w.store.Workspaces.State(ctx, caller.Tenant, name)
	return found, noWorkspace(err, name)
}

// Configure changes a workspace's settings, and reports whether it had to make the workspace. A change of image stops it.
func (w *Workspaces) Configure(ctx context.Context, caller Caller, name string, s client.WorkspaceSettings) (created bool, err error) {
	if err := cmp.Or(CheckName("workspace", name), w.checkSettings(ctx, caller, s)); err != nil {
		return false, err
	}
	before, err := w.store.Workspaces.State(ctx, caller.Tenant, name)
	if created = errors.Is(err, store.ErrNotFound); err != nil && !created {
		return false, err
	}
	err = w.store.Workspaces.Configure(ctx, caller.Tenant, name, func(ws *store.Workspace) {
		ws.Image, ws.MemoryMB = *cmp.Or(s.Image, &ws.Image), *cmp.Or(s.MemoryMB, &ws.MemoryMB)
		ws.Env, ws.Labels = *cmp.Or(s.Env, &ws.Env), *cmp.Or(s.Labels, &ws.Labels)
	})
	if err == nil && !created && s.Image != nil && w.imageName(*s.Image) != w.imageName(before.Image) {
		err = w.Pause(ctx, caller, name, false)
	}
	return created, err
}

func (w *Workspaces) imageName(image string) string {
	if images := w.runs.cfg.Limits.Images; image == "" && len(images) > 0 {
		return images[0]
	}
	return image
}

func (w *Workspaces) checkSettings(ctx context.Context, caller Caller, s client.WorkspaceSettings) error {
	var (
		request  store.Request
		asked    = event.CodeRequest{Image: *cmp.Or(s.Image, new(""))}
		memoryMB *float64
	)
	if s.MemoryMB != nil && *s.MemoryMB != 0 {
		memoryMB = new(float64(*s.MemoryMB))
	}
	tenant, err := w.quotas.of(ctx, caller.Tenant)
	err = cmp.Or(err, w.runs.cfg.Limits.readSandbox(&request, &asked, memoryMB))
	err = cmp.Or(err, request.Refusal, checkAsked(tenant, asked), w.quotas.checkStorage(ctx, tenant), checkEnv(*cmp.Or(s.Env, new(map[string]string))))
	if err != nil || s.Labels == nil {
		return err
	}
	size := 0
	for name, value := range *s.Labels {
		if size += len(name) + len(value); name == "" || !IsPrintable(name+value) {
			return Invalid.Errorf(`in the field "labels", a name is empty or %.100q has a control character: remove it`, name)
		}
	}
	if len(*s.Labels) > maxLabels || size > maxLabelBytes {
		return TooLarge.Errorf(`the field "labels" may have %d labels and %d bytes: upload data as a file instead`, maxLabels, maxLabelBytes)
	}
	return nil
}

// Delete removes a workspace's files, gives up its sandbox or its snapshot, and cancels its unfinished runs.
func (w *Workspaces) Delete(ctx context.Context, caller Caller, name string) error {
	return noWorkspace(w.delete(ctx, caller, name, w.store.Workspaces.Delete), name)
}

// delete has remove delete a workspace's rows, and frees all else that it had.
func (w *Workspaces) delete(ctx context.Context, caller Caller, name string, remove func(ctx context.Context, tenant, name string) error) error {
	defer w.quotas.storageChanged(caller.Tenant)
	defer w.runs.cfg.Runtime.AfterDelete(ctx)
	deleted := func() {}
	if found, err := w.store.Workspaces.State(ctx, caller.Tenant, name); err == nil && w.manager != nil {
		deleted = w.manager.Forget(ctx, found)
	}
	err := remove(ctx, caller.Tenant, name)
	if err == nil {
		deleted()
	}
	return err
}
