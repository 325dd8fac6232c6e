// This file holds a workspace's stored files, which are there whether or not it is running.

package service

import (
	"cmp"
	"context"
	"errors"
	"io"

	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// MaxFileBytes is the size of the largest file that may be uploaded.
func (w *Workspaces) MaxFileBytes() int64 { return w.limits.FileBytes }

// Files lists a workspace's files, in order of name.
func (w *Workspaces) Files(ctx context.Context, caller Caller, workspace string) ([]event.File, error) {
	found, err := w.store.Workspaces.Get(ctx, caller.Tenant, workspace)
	return record.WorkspaceLinks(workspace, found.Files()...), WithRemedy(notFound(err, "workspace", workspace), workspaceRemedy)
}

// File describes one file of a workspace.
func (w *Workspaces) File(ctx context.Context, caller Caller, workspace, name string) (event.File, error) {
	if err := CheckFileName(name); err != nil {
		return event.File{}, err
	}
	f, err := w.store.Workspaces.File(ctx, caller.Tenant, workspace, name)
	return record.WorkspaceLinks(workspace, f)[0], notFound(err, "file", name)
}

// Open returns the bytes of one of the caller's files, whether a workspace holds it or an execution made it.
func (w *Workspaces) Open(ctx context.Context, caller Caller, f event.File) (io.ReadSeeker, error) {
	return w.store.Blobs.Open(ctx, caller.Tenant, f.SHA256)
}

// Upload streams content into a workspace, which is made if it is new. If it is refused, nothing is left. The protocol
// holds content to MaxFileBytes.
func (w *Workspaces) Upload(ctx context.Context, caller Caller, workspace, name string, content io.Reader) (event.File, error) {
	if err := cmp.Or(CheckFileName(name), CheckName("workspace", workspace)); err != nil {
		return event.File{}, err
	}
	var f sandbox.File
	begun := false
	err := w.quotas.upload(ctx, caller, content, func(metered io.Reader) (err error) {
		begun = true
		f, err = w.store.Workspaces.Upload(ctx, caller.Tenant, workspace, name, metered, w.limits)
		return err
	})
	if !begun {
		return event.File{}, err
	}
	if err == nil {
		return record.WorkspaceLinks(workspace, f)[0], nil
	}
	// A client that is still sending would see its connection reset, and never the reason.
	_, _ = io.Copy(io.Discard, content)
	switch clash, clashes := errors.AsType[*store.NameClashError](err); {
	case clashes:
		err = Conflict.Errorf("%v: choose another name, or delete that file", clash)
	case errors.Is(err, store.ErrTooLarge):
		err = OutOfSpace.Errorf("the file was not stored, because %v: send a smaller one, or ask the operator to free some space", err)
	case errors.Is(err, store.ErrWorkspaceFull):
		err = TooLarge.Errorf("the workspace would pass its limit of %d bytes (SANDCHAIN_MAX_WORKSPACE), with each file rounded up to 4 KiB, or %d files: delete some",
			w.limits.DiskBytes, w.limits.Files)
	}
	return event.File{}, err
}

// DeleteFile removes one file from a workspace.
func (w *Workspaces) DeleteFile(ctx context.Context, caller Caller, workspace, name string) error {
	if err := CheckFileName(name); err != nil {
		return err
	}
	defer w.quotas.storageChanged(caller.Tenant)
	return notFound(w.store.Workspaces.DeleteFile(ctx, caller.Tenant, workspace, name), "file", name)
}
