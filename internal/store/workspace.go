package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"sandchain/internal/sandbox"
)

// Workspaces keeps each workspace's list of files.
type Workspaces Store

// ErrWorkspaceFull means that a file would take a workspace past its limits.
var ErrWorkspaceFull = errors.New("the workspace is full")

// NameClashError means that a name would be both a file and a folder.
type NameClashError struct{ With string }

func (e *NameClashError) Error() string {
	return fmt.Sprintf("the name clashes with the file %q: one name cannot be both a file and a folder", e.With)
}

// Workspace is a set of files, and the claim of the sandbox that holds its variables.
type Workspace struct {
	ID    string
	Claim string
	// SandboxID names the sandbox in which its code last ran, if any has.
	SandboxID string
	// Contexts lists those in which its code has run, in any sandbox.
	Contexts []Context
	Files    []sandbox.File
}

// Get returns a tenant's workspace with its files, in order of name.
func (s *Workspaces) Get(ctx context.Context, tenant, name string) (w Workspace, err error) {
	err = scanOne(ctx, s.db, `SELECT id, claim, sandbox_id FROM workspaces WHERE tenant = $1 AND name = $2`, args{tenant, name}, &w.ID, &w.Claim, &w.SandboxID)
	if err == nil {
		w.Contexts, err = readContexts(ctx, s.db, w.ID)
	}
	if err == nil {
		w.Files, err = readFiles(ctx, s.db, w.ID)
	}
	return w, err
}

func readFiles(ctx context.Context, q querier, workspaceID string) ([]sandbox.File, error) {
	return scanAll(ctx, q, func(f *sandbox.File) []any { return []any{&f.Name, &f.Size, &f.SHA256} },
		`SELECT name, size, sha256 FROM workspace_files WHERE workspace_id = $1 ORDER BY name`, workspaceID)
}

// File returns one file of a workspace.
func (s *Workspaces) File(ctx context.Context, tenant, workspace, name string) (sandbox.File, error) {
	f := sandbox.File{Name: name}
	err := scanOne(ctx, s.db, `SELECT size, sha256 FROM workspace_files f JOIN workspaces w ON w.id = f.workspace_id
		WHERE w.tenant = $1 AND w.name = $2 AND f.name = $3`, args{tenant, workspace, name}, &f.Size, &f.SHA256)
	return f, err
}

// openWorkspace locks a workspace, makes it if it is new, and returns its id.
func openWorkspace(t *tx, tenant, name string) (id string, err error) {
	if err := t.lockWorkspace(tenant, name); err != nil {
		return "", err
	}
	err = t.scan(`SELECT id FROM workspaces WHERE tenant = $1 AND name = $2`, args{tenant, name}, &id)
	if !errors.Is(err, ErrNotFound) {
		return id, err
	}
	id = newID()
	return id, t.exec(`INSERT INTO workspaces (id, tenant, name, claim, used_at) VALUES ($1, $2, $3, $4, $5)`, id, tenant, name, newClaim(id), t.now)
}

// Upload streams a file into a workspace, which is made if it is new. If it fails, nothing is left.
func (s *Workspaces) Upload(ctx context.Context, tenant, workspace, name string, r io.Reader, limits sandbox.Limits) (f sandbox.File, err error) {
	w := s.Blobs.NewWriter(tenant)
	write := func(last bool, length int, fn func(*tx) error) error {
		return w.write(ctx, durability(last), length, fn)
	}
	_, _, err = w.save(ctx, r, write, func(t *tx, digest string, size int64) error {
		f = sandbox.File{Name: name, Size: size, SHA256: digest}
		id, err := openWorkspace(t, tenant, workspace)
		if err != nil {
			return err
		}
		files, err := readFiles(t.ctx, t.conn, id)
		if err == nil {
			err = checkWorkspaceLimits(files, f, limits)
		}
		if err != nil {
			return err
		}
		if err := t.exec(`UPDATE workspaces SET used_at = $1 WHERE id = $2`, t.now, id); err != nil {
			return err
		}
		return setFiles(t, tenant, id, []sandbox.File{f})
	})
	return f, err
}

func checkWorkspaceLimits(files []sandbox.File, f sandbox.File, limits sandbox.Limits) error {
	count, bytes, pages := 1, f.Size, sandbox.Pages(f.Size)
	for _, other := range files {
		if strings.HasPrefix(other.Name, f.Name+"/") || strings.HasPrefix(f.Name, other.Name+"/") {
			return &NameClashError{other.Name}
		}
		if other.Name != f.Name {
			count, bytes, pages = count+1, bytes+other.Size, pages+sandbox.Pages(other.Size)
		}
	}
	if count > limits.Files || !limits.Holds(bytes, pages) {
		return ErrWorkspaceFull
	}
	return nil
}

func setFiles(t *tx, tenant, workspaceID string, files []sandbox.File) error {
	if err := markReplaced(t, tenant, workspaceID, files); err != nil {
		return err
	}
	// Without a WHERE, SQLite would read ON as the start of a join's condition.
	return t.execFiles(files, `INSERT INTO workspace_files (workspace_id, name, tenant, sha256, size) SELECT $2, name, $3, sha256, size FROM given WHERE true
		ON CONFLICT (workspace_id, name) DO UPDATE SET sha256 = excluded.sha256, size = excluded.size`, workspaceID, tenant)
}

// markReplaced has the collector look at the blobs that a workspace now holds under the names of files.
func markReplaced(t *tx, tenant, workspaceID string, files []sandbox.File) error {
	return t.execFiles(files, `UPDATE blobs SET check_at = $2 WHERE tenant = $3
		AND sha256 IN (SELECT sha256 FROM workspace_files WHERE workspace_id = $4 AND name IN (SELECT name FROM given))`, t.after(blobGrace), tenant, workspaceID)
}

func removeFile(t *tx, tenant, workspaceID, name string) error {
	var digest string
	if err := t.scan(`DELETE FROM workspace_files WHERE workspace_id = $1 AND name = $2 RETURNING sha256`, args{workspaceID, name}, &digest); err != nil {
		return err
	}
	return markUnreferenced(t, tenant, digest)
}

// DeleteFile removes one file from a workspace.
func (s *Workspaces) DeleteFile(ctx context.Context, tenant, workspace, name string) error {
	return s.db.write(ctx, durable, func(t *tx) error {
		id, err := openWorkspace(t, tenant, workspace)
		if err != nil {
			return err
		}
		return removeFile(t, tenant, id, name)
	})
}

// Delete removes a workspace's files, gives up its sandbox, and cancels its unfinished runs.
func (s *Workspaces) Delete(ctx context.Context, tenant, name string) error {
	return s.db.write(ctx, durable, func(t *tx) error { return deleteWorkspace(t, tenant, name) })
}

func deleteWorkspace(t *tx, tenant, name string) error {
	if err := t.lockWorkspace(tenant, name); err != nil {
		return err
	}
	var id string
	if err := t.scan(`DELETE FROM workspaces WHERE tenant = $1 AND name = $2 RETURNING id`, args{tenant, name}, &id); err != nil {
		return err
	}
	cancelled, err := scanAll(t.ctx, t.conn, column[string],
		`UPDATE runs SET cancelled = 1 WHERE tenant = $1 AND ended_at IS NULL AND workspace_id = $2 RETURNING id`, tenant, id)
	if err != nil {
		return err
	}
	for _, run := range cancelled {
		t.topics = append(t.topics, stopTopic(run))
	}
	if err := t.exec(`UPDATE blobs SET check_at = $1 WHERE tenant = $2 AND sha256 IN (SELECT sha256 FROM workspace_files WHERE workspace_id = $3)`,
		t.after(blobGrace), tenant, id); err != nil {
		return err
	}
	if err := t.exec(`DELETE FROM contexts WHERE workspace_id = $1`, id); err != nil {
		return err
	}
	return t.exec(`DELETE FROM workspace_files WHERE workspace_id = $1`, id)
}

// applyFiles brings a workspace up to date with what an execution did, unless it was deleted meanwhile.
func applyFiles(t *tx, run Run, f Finish) error {
	exists, err := t.changes(`UPDATE workspaces SET used_at = $1, sandbox_id = coalesce($2, sandbox_id) WHERE id = $3`,
		t.now, orNull(f.SandboxID), run.WorkspaceID)
	if !exists {
		return err
	}
	if f.Context != nil {
		if err := addContext(t, run, *f.Context); err != nil {
			return err
		}
	}
	if err := markReplaced(t, run.Tenant, run.WorkspaceID, f.Removed); err != nil {
		return err
	}
	// A file that was uploaded again while the code ran stays.
	if err := t.execFiles(f.Removed, `DELETE FROM workspace_files WHERE workspace_id = $2 AND (name, sha256) IN (SELECT name, sha256 FROM given)`, run.WorkspaceID); err != nil {
		return err
	}
	return setFiles(t, run.Tenant, run.WorkspaceID, f.Changed)
}
