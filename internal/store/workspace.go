package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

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
	// Contexts holds those in which its code has run, in any sandbox, each with the id of its latest execution.
	Contexts map[Context]string
	// Image and MemoryMB are what its code last asked for. Zero values stand for the server's defaults.
	Image    string
	MemoryMB int
	// Files lists its regular files, and Tree those with its empty folders and links. Both are in order of name.
	Files, Tree []sandbox.File
}

// Get returns a tenant's workspace with its files.
func (s *Workspaces) Get(ctx context.Context, tenant, name string) (w Workspace, err error) {
	err = scanOne(ctx, s.db, `SELECT id, claim, sandbox_id, image, memory_mb FROM workspaces WHERE tenant = $1 AND name = $2`,
		args{tenant, name}, &w.ID, &w.Claim, &w.SandboxID, &w.Image, &w.MemoryMB)
	if err == nil {
		w.Contexts, err = readContexts(ctx, s.db, w.ID)
	}
	if err == nil {
		w.Tree, err = readFiles(ctx, s.db, w.ID)
		w.Files = sandbox.RegularFiles(w.Tree)
	}
	return w, err
}

// WorkspaceSummary is a workspace's row in a list.
type WorkspaceSummary struct {
	Name   string
	UsedAt time.Time
	// HasSlot is set while it has the right to a sandbox.
	HasSlot      bool
	Files, Bytes int64
}

// List lists a tenant's workspaces whose names come after the given one.
func (s *Workspaces) List(ctx context.Context, tenant, after string, limit int) ([]WorkspaceSummary, error) {
	const own = `FROM workspace_files WHERE workspace_id = w.id AND type = ''`
	return scanAll(ctx, s.db, func(w *WorkspaceSummary) []any {
		return []any{&w.Name, millis{&w.UsedAt}, &w.HasSlot, &w.Files, &w.Bytes}
	},
		`SELECT name, used_at, seated, (SELECT count(*) `+own+`), (SELECT CAST(coalesce(sum(size), 0) AS BIGINT) `+own+`)
		FROM workspaces w WHERE tenant = $1 AND name > $2 ORDER BY name LIMIT $3`, tenant, after, limit)
}

// Configure stores w's Image and MemoryMB.
func (s *Workspaces) Configure(ctx context.Context, w Workspace) error {
	return s.db.write(ctx, lazy, func(t *tx) error {
		return t.exec(`UPDATE workspaces SET image = $1, memory_mb = $2 WHERE id = $3`, w.Image, w.MemoryMB, w.ID)
	})
}

// File returns one regular file of a workspace.
func (s *Workspaces) File(ctx context.Context, tenant, workspace, name string) (sandbox.File, error) {
	f := sandbox.File{Name: name}
	err := scanOne(ctx, s.db, `SELECT size, sha256 FROM workspace_files f JOIN workspaces w ON w.id = f.workspace_id
		WHERE w.tenant = $1 AND w.name = $2 AND f.name = $3 AND f.type = ''`, args{tenant, workspace, name}, &f.Size, &f.SHA256)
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
		f = sandbox.File{Name: name, Size: size, SHA256: digest, ModTime: sandbox.ModTime(t.now * 1e6)}
		id, err := openWorkspace(t, tenant, workspace)
		if err != nil {
			return err
		}
		files, err := readFiles(t.ctx, t.conn, id)
		if err == nil {
			err = checkWorkspaceLimits(sandbox.RegularFiles(files), f, limits)
		}
		if err != nil {
			return err
		}
		if err := t.exec(`UPDATE workspaces SET used_at = $1 WHERE id = $2`, t.now, id); err != nil {
			return err
		}
		return putUpload(t, tenant, id, f, files)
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
