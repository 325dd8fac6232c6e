package store

// This file stores, finds and deletes single files of a workspace, as users ask.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"sandchain/internal/sandbox"
)

// ErrWorkspaceFull means that a file would take a workspace past its limits.
var ErrWorkspaceFull = errors.New("the workspace is full")

// NameClashError means that a name would be both a file and a folder.
type NameClashError struct{ With string }

func (e *NameClashError) Error() string {
	return fmt.Sprintf("the name clashes with the file %q: one name cannot be both a file and a folder", e.With)
}

// File returns one regular file of a workspace.
func (s *Workspaces) File(ctx context.Context, tenant, workspace, name string) (sandbox.File, error) {
	f := sandbox.File{Name: name}
	err := scanOne(ctx, s.db, `SELECT size, sha256 FROM workspace_files f JOIN workspaces w ON w.id = f.workspace_id
		WHERE w.tenant = $1 AND w.name = $2 AND f.name = $3 AND f.type = ''`, args{tenant, workspace, name}, &f.Size, &f.SHA256)
	return f, err
}

// Upload streams a file into a workspace, which is made if it is new. If it fails, nothing is left.
func (s *Workspaces) Upload(ctx context.Context, tenant, workspace, name string, r io.Reader, limits sandbox.Limits) (f sandbox.File, err error) {
	w := s.Blobs.NewWriter(tenant)
	write := func(last bool, length int, fn func(*tx) error) error {
		return w.write(ctx, durability(last), length, fn)
	}
	_, _, err = w.save(ctx, r, write, func(t *tx, digest string, size int64) error {
		f = sandbox.File{Name: name, Size: size, SHA256: digest, ModTime: sandbox.ModTime(t.now * 1e6)}
		id, err := openWorkspace(t, tenant, workspace)
		if err != nil {
			return err
		}
		files, err := s.files.readLocked(t, id)
		if err != nil {
			return err
		}
		if err := t.exec(`UPDATE workspaces SET used_at = $1, unsent_uploads = unsent_uploads + 1 WHERE id = $2`, t.now, id); err != nil {
			return err
		}
		return putUpload(t, tenant, id, f, files, limits)
	})
	return f, err
}

func removeFile(t *tx, tenant, workspaceID, name string) error {
	var digest string
	if err := t.scan(`DELETE FROM workspace_files WHERE workspace_id = $1 AND name = $2 RETURNING sha256`, args{workspaceID, name}, &digest); err != nil {
		return err
	}
	return cmp.Or(logFileChanges(t, workspaceID, []sandbox.File{{Name: name}}), markUnreferenced(t, tenant, digest))
}

// DeleteFile removes one file from a workspace.
func (s *Workspaces) DeleteFile(ctx context.Context, tenant, workspace, name string) error {
	return s.db.write(ctx, durable, func(t *tx) error {
		id, err := openWorkspace(t, tenant, workspace)
		if err != nil {
			return err
		}
		if err := t.exec(`UPDATE workspaces SET unsent_uploads = unsent_uploads + 1 WHERE id = $1`, id); err != nil {
			return err
		}
		return removeFile(t, tenant, id, name)
	})
}
