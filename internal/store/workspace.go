package store

import (
	"cmp"
	"context"
	"time"

	"sandchain/internal/sandbox"
)

// Workspaces keeps each workspace's settings, its state and its list of files.
type Workspaces Store

// Workspace is a set of files, and the claim of the sandbox or the snapshot that holds its variables.
type Workspace struct {
	ID, Tenant, Name string
	Claim            string
	UsedAt           time.Time
	// SandboxID names the sandbox in which its code last ran, if any has.
	SandboxID string
	// Image and MemoryMB are what was last asked for. Zero values stand for the server's defaults.
	Image       string
	MemoryMB    int
	Env, Labels map[string]string
	// Parent names the workspace that it was forked from.
	Parent string
	// Offline is set if its code gets no network, whatever its tenant's allowlist.
	Offline bool

	// HasSlot is set while it has the right to a sandbox, and Saving while a hold keeps its steps waiting.
	HasSlot, Saving bool
	// Steps counts its unfinished executions, pauses, resumes and forks.
	Steps int
	// UnsentUploads counts the uploads and deletions that its sandbox may not have been given.
	UnsentUploads int64
	// Snapshot has an ID while it is paused.
	Snapshot MemorySnapshot
	// StateLost says why its variables are gone, until an execution has ended since.
	StateLost string

	// Contexts holds those in which its code has run, in any sandbox, each with the id of its latest execution.
	Contexts map[Context]string
	// Tree holds its regular files, empty folders and links.
	Tree sandbox.FileSet

	fileLog string
}

// Files lists the regular files of its Tree, in order of name.
func (w Workspace) Files() []sandbox.File { return sandbox.RegularFiles(w.Tree.List()) }

// Owner returns the owner of an action that is taken on the workspace with a key.
func (w Workspace) Owner(keyID string) Owner { return Owner{w.Tenant, keyID, w.Name, w.ID} }

// workspaceColumns needs the time as $1.
var workspaceColumns = `id, tenant, name, claim, used_at, sandbox_id, image, memory_mb, env, labels, parent, offline, seated, ` + held(holdFolder, "w.id") + `,
	(SELECT count(*) FROM steps WHERE workspace_id = w.id), unsent_uploads, snapshot, snapshot_kind, snapshot_bytes, snapshot_at, state_lost, file_log `

func workspaceFields(w *Workspace) []any {
	return []any{
		&w.ID, &w.Tenant, &w.Name, &w.Claim, millis{&w.UsedAt}, &w.SandboxID, &w.Image, &w.MemoryMB, jsonColumn{&w.Env}, jsonColumn{&w.Labels}, &w.Parent,
		&w.Offline, &w.HasSlot, &w.Saving, &w.Steps, &w.UnsentUploads, &w.Snapshot.ID, &w.Snapshot.Kind, &w.Snapshot.Bytes, millis{&w.Snapshot.TakenAt}, &w.StateLost,
		&w.fileLog,
	}
}

// find reads the workspaces that a condition chooses. Its arguments begin at $2.
func (s *Workspaces) find(ctx context.Context, condition string, values ...any) ([]Workspace, error) {
	now, err := s.db.now(ctx)
	if err != nil {
		return nil, err
	}
	return scanAll(ctx, s.db, workspaceFields, `SELECT `+workspaceColumns+`FROM workspaces w WHERE `+condition, append(args{now}, values...)...)
}

func only[T any](found []T, err error) (first T, _ error) {
	if err != nil || len(found) == 0 {
		return first, cmp.Or(err, ErrNotFound)
	}
	return found[0], nil
}

// State returns a tenant's workspace without its contexts and files.
func (s *Workspaces) State(ctx context.Context, tenant, name string) (Workspace, error) {
	return only(s.find(ctx, `tenant = $2 AND name = $3`, tenant, name))
}

// StateOf is State by id.
func (s *Workspaces) StateOf(ctx context.Context, id string) (Workspace, error) {
	return only(s.find(ctx, `id = $2`, id))
}

// Get returns a tenant's workspace with its contexts and files.
func (s *Workspaces) Get(ctx context.Context, tenant, name string) (w Workspace, err error) {
	now, err := s.db.now(ctx)
	if err != nil {
		return w, err
	}
	if err := s.db.read(ctx, w.read(now, tenant, name)...); err != nil || w.ID == "" {
		return w, cmp.Or(err, ErrNotFound)
	}
	return s.WithFiles(ctx, w)
}

// WithFiles gives a workspace that was just read its Tree. That costs no query if this process has seen the files as they are.
func (s *Workspaces) WithFiles(ctx context.Context, w Workspace) (_ Workspace, err error) {
	w.Tree, err = s.files.read(ctx, s.db, w.ID, w.fileLog)
	return w, err
}

// workspaceNamed gives the id of the workspace $2 of the tenant $1.
const workspaceNamed = `(SELECT id FROM workspaces WHERE tenant = $1 AND name = $2)`

// read returns the queries that fill in all of w but its Tree. Its ID stays empty if there is no such workspace.
func (w *Workspace) read(now int64, tenant, name string) []statement {
	w.Contexts = map[Context]string{}
	return []statement{
		one(`SELECT `+workspaceColumns+`FROM workspaces w WHERE tenant = $2 AND name = $3`, args{now, tenant, name}, workspaceFields(w)...),
		readContexts(w.Contexts, workspaceNamed, tenant, name),
	}
}

// WorkspaceSummary is a workspace's row in a list.
type WorkspaceSummary struct {
	Workspace
	FileCount, Bytes int64
}

// List lists a tenant's workspaces from the given name on, or after it if that is not to be included.
func (s *Workspaces) List(ctx context.Context, tenant, from string, include bool, limit int) ([]WorkspaceSummary, error) {
	now, err := s.db.now(ctx)
	if err != nil {
		return nil, err
	}
	const own = `FROM workspace_files WHERE workspace_id = w.id AND type = ''`
	return scanAll(ctx, s.db, func(w *WorkspaceSummary) []any { return append(workspaceFields(&w.Workspace), &w.FileCount, &w.Bytes) },
		`SELECT `+workspaceColumns+`, (SELECT count(*) `+own+`), (SELECT CAST(coalesce(sum(size), 0) AS BIGINT) `+own+`)
		FROM workspaces w WHERE tenant = $2 AND name >= $3 AND (name <> $3 OR $4 = 1) ORDER BY name LIMIT $5`, now, tenant, from, boolToInt(include), limit)
}

// Configure has change set the Image, MemoryMB, Env, Labels and Offline of a workspace, which is made if it is new.
func (s *Workspaces) Configure(ctx context.Context, tenant, name string, change func(*Workspace)) error {
	return s.db.write(ctx, durable, func(t *tx) error {
		_, err := configureWorkspace(t, tenant, name, change)
		return err
	})
}

func configureWorkspace(t *tx, tenant, name string, change func(*Workspace)) (w Workspace, err error) {
	id, err := openWorkspace(t, tenant, name)
	if err == nil {
		err = t.scan(`SELECT `+workspaceColumns+`FROM workspaces w WHERE id = $2`, args{t.now, id}, workspaceFields(&w)...)
	}
	if err != nil {
		return w, err
	}
	change(&w)
	return w, t.exec(`UPDATE workspaces SET image = $1, memory_mb = $2, env = $3, labels = $4, offline = $5 WHERE id = $6`,
		w.Image, w.MemoryMB, jsonText(w.Env), jsonText(w.Labels), boolToInt(w.Offline), id)
}

// SetSandbox stores the Image and MemoryMB that a workspace's code has asked for.
func (s *Workspaces) SetSandbox(ctx context.Context, w Workspace) error {
	return s.db.write(ctx, lazy, func(t *tx) error {
		return t.exec(`UPDATE workspaces SET image = $1, memory_mb = $2 WHERE id = $3`, w.Image, w.MemoryMB, w.ID)
	})
}

// openWorkspace locks a workspace and its tenant's blobs, makes it if it is new, and returns its id.
func openWorkspace(t *tx, tenant, name string) (id string, err error) {
	if err = cmp.Or(findWorkspace(t, tenant, name, &id), t.lockBlobs(tenant), t.send()); err != nil || id != "" {
		return id, err
	}
	return createWorkspace(t, tenant, name)
}

// findWorkspace locks a workspace, and queues a read of its id.
func findWorkspace(t *tx, tenant, name string, id *string) error {
	return cmp.Or(t.lockWorkspace(tenant, name), t.queue(one(`SELECT id FROM workspaces WHERE tenant = $1 AND name = $2`, args{tenant, name}, id)))
}

func createWorkspace(t *tx, tenant, name string) (id string, err error) {
	id = newID()
	return id, t.exec(`INSERT INTO workspaces (id, tenant, name, claim, used_at) VALUES ($1, $2, $3, $4, $5)`, id, tenant, name, newClaim(id), t.now)
}

// Delete removes a workspace's files, gives up its sandbox, and cancels its unfinished runs.
func (s *Workspaces) Delete(ctx context.Context, tenant, name string) error {
	return s.db.write(ctx, durable, func(t *tx) error { return deleteWorkspace(t, tenant, name) })
}

func deleteWorkspace(t *tx, tenant, name string) error {
	if err := cmp.Or(t.lockWorkspace(tenant, name), t.lockBlobs(tenant)); err != nil {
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
	if err := t.exec(`DELETE FROM processes WHERE workspace_id = $1 AND exit_code IS NOT NULL`, id); err != nil {
		return err
	}
	if err := t.exec(`DELETE FROM timed_workspaces WHERE workspace_id = $1`, id); err != nil {
		return err
	}
	if err := t.exec(`DELETE FROM contexts WHERE workspace_id = $1`, id); err != nil {
		return err
	}
	return t.exec(`DELETE FROM workspace_files WHERE workspace_id = $1`, id)
}
