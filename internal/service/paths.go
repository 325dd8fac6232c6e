package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/internal/workspace"
	"sandchain/pkg/event"
)

const (
	maxPathBytes = 4095
	maxDepth     = 64
)

// Paths reads and changes files in a workspace's sandbox as they are now, wherever its user may, even while code runs. A
// relative path starts at the working folder.
type Paths struct{ workspaces *Workspaces }

func checkPath(field, path string) error {
	if path == "" || len(path) > maxPathBytes || strings.ContainsRune(path, 0) || !utf8.ValidString(path) {
		return Invalid.Errorf("%q must be a path in UTF-8 of 1 to %d bytes, with no NUL, such as data/sales.csv or /tmp/log", field, maxPathBytes)
	}
	return nil
}

// onPath checks a path, and returns what fn does with it.
func onPath[T any](ctx context.Context, p *Paths, caller Caller, name, path string, fn func(context.Context, *workspace.Session) (T, error)) (result T, err error) {
	if err := checkPath("path", path); err != nil {
		return result, err
	}
	err = p.workspaces.use(ctx, caller, name, func(ctx context.Context, s *workspace.Session) (err error) {
		result, err = fn(ctx, s)
		return err
	})
	return result, err
}

// keep stores bytes for the record, within the caller's limit on storage.
func (p *Paths) keep(ctx context.Context, caller Caller, content io.Reader) (f sandbox.File, err error) {
	err = p.workspaces.quotas.upload(ctx, caller, content, func(metered io.Reader) (err error) {
		f.SHA256, f.Size, err = p.workspaces.store.Blobs.NewWriter(caller.Tenant).Save(ctx, metered)
		return err
	})
	if errors.Is(err, store.ErrTooLarge) {
		err = OutOfSpace.Errorf("the file cannot go on record, because %v: ask the operator to free some space", err)
	}
	return f, err
}

// Read returns a file's bytes, and their digest.
func (p *Paths) Read(ctx context.Context, caller Caller, name, path string) (content io.ReadSeeker, digest string, err error) {
	f, err := onPath(ctx, p, caller, name, path, func(ctx context.Context, s *workspace.Session) (sandbox.File, error) {
		return s.ReadFile(ctx, path, func(content io.Reader) (sandbox.File, error) { return p.keep(ctx, caller, content) })
	})
	if err == nil {
		content, err = p.workspaces.store.Blobs.Open(ctx, caller.Tenant, f.SHA256)
	}
	return content, f.SHA256, err
}

// Write writes a file, with the folders above it, and makes the workspace if it is new. The protocol holds content to MaxFileBytes.
func (p *Paths) Write(ctx context.Context, caller Caller, name, path string, content io.Reader) (event.Entry, error) {
	return p.WriteWithAttributes(ctx, caller, name, path, content, nil)
}

// WriteWithAttributes is Write that also replaces the file's extended attributes, unless it is given nil.
func (p *Paths) WriteWithAttributes(ctx context.Context, caller Caller, name, path string, content io.Reader, attributes map[string]string) (e event.Entry, err error) {
	var f sandbox.File
	if err = cmp.Or(CheckName("workspace", name), checkPath("path", path)); err == nil {
		f, err = p.keep(ctx, caller, content)
	}
	if err == nil {
		err = p.workspaces.create(ctx, caller, name)
	}
	if err != nil {
		return e, err
	}
	return onPath(ctx, p, caller, name, path, func(ctx context.Context, s *workspace.Session) (event.Entry, error) {
		return s.WriteFile(ctx, path, f, attributes)
	})
}

// MakeFolder makes a folder, and those above it.
func (p *Paths) MakeFolder(ctx context.Context, caller Caller, name, path string) (event.Entry, error) {
	return onPath(ctx, p, caller, name, path, func(ctx context.Context, s *workspace.Session) (event.Entry, error) { return s.MakeFolder(ctx, path) })
}

// Stat describes a file, a folder or a link.
func (p *Paths) Stat(ctx context.Context, caller Caller, name, path string) (event.Entry, error) {
	return onPath(ctx, p, caller, name, path, func(ctx context.Context, s *workspace.Session) (event.Entry, error) { return s.Sandbox.Stat(ctx, path) })
}

// List describes what is below a folder, down to depth levels.
func (p *Paths) List(ctx context.Context, caller Caller, name, path string, depth int) ([]event.Entry, error) {
	if depth < 1 || depth > maxDepth {
		return nil, Invalid.Errorf(`"depth" must be a whole number from 1 to %d`, maxDepth)
	}
	return onPath(ctx, p, caller, name, path, func(ctx context.Context, s *workspace.Session) ([]event.Entry, error) {
		return s.Sandbox.List(ctx, path, depth)
	})
}

// Move renames a file or a folder, and makes the folders above its new path.
func (p *Paths) Move(ctx context.Context, caller Caller, name, path, to string) (event.Entry, error) {
	if err := checkPath("to", to); err != nil {
		return event.Entry{}, err
	}
	return onPath(ctx, p, caller, name, path, func(ctx context.Context, s *workspace.Session) (event.Entry, error) { return s.Move(ctx, path, to) })
}

// Remove deletes a file, or a folder with all that it holds.
func (p *Paths) Remove(ctx context.Context, caller Caller, name, path string) error {
	_, err := onPath(ctx, p, caller, name, path, func(ctx context.Context, s *workspace.Session) (any, error) { return nil, s.Remove(ctx, path) })
	return err
}

// Watch calls each with a zero Change once it is watching a folder, and then with every change, until ctx ends.
func (p *Paths) Watch(ctx context.Context, caller Caller, name, path string, recursive bool, each func(event.Change) error) error {
	_, err := onPath(ctx, p, caller, name, path, func(ctx context.Context, s *workspace.Session) (any, error) {
		return nil, s.Sandbox.Watch(ctx, path, recursive, each)
	})
	return err
}

// StartWatcher has the sandbox keep the changes in a folder under a new id, for TakeChanges.
func (p *Paths) StartWatcher(ctx context.Context, caller Caller, name, id, path string, recursive bool) error {
	_, err := onPath(ctx, p, caller, name, path, func(ctx context.Context, s *workspace.Session) (any, error) {
		return nil, s.Sandbox.StartWatcher(ctx, id, path, recursive)
	})
	return err
}

// TakeChanges returns the changes that a watcher has seen since it was last asked.
func (p *Paths) TakeChanges(ctx context.Context, caller Caller, name, id string) (changes []event.Change, err error) {
	err = p.workspaces.use(ctx, caller, name, func(ctx context.Context, s *workspace.Session) (err error) {
		changes, err = s.Sandbox.TakeChanges(ctx, id)
		return err
	})
	return changes, err
}

// EndWatcher ends a watcher.
func (p *Paths) EndWatcher(ctx context.Context, caller Caller, name, id string) error {
	return p.workspaces.use(ctx, caller, name, func(ctx context.Context, s *workspace.Session) error { return s.Sandbox.EndWatcher(ctx, id) })
}
