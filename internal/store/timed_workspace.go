package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"sandchain/pkg/audit"
)

// TimedWorkspaces keeps the terms of the workspaces that end at a timeout, and of the snapshots of those.
type TimedWorkspaces Store

// TimedWorkspace is a workspace, without its contexts and files, and its terms.
type TimedWorkspace struct {
	Workspace
	Terms
	// KeyIDs lists the keys in whose name it has tokens. An empty id stands for a server with no keys.
	KeyIDs []string
	// Now is the store's time when it was read.
	Now time.Time
}

// Terms says how long a workspace lasts, and how it was made. It is stored as JSON.
type Terms struct {
	// Template is the name that it was asked for by.
	Template  string    `json:"template,omitempty"`
	StartedAt time.Time `json:"started_at"`
	// EndsAt is when OnTimeout is done. Timeout is how far ahead that was last set.
	EndsAt    time.Time     `json:"ends_at,omitzero"`
	Timeout   time.Duration `json:"timeout,omitempty"`
	OnTimeout Ending        `json:"on_timeout,omitempty"`
	// AutoResume lets any use resume it once it is paused.
	AutoResume bool `json:"auto_resume,omitempty"`
	// PausedAt is set from a pause until it is resumed on request. It is deleted at PausedAt plus Retention, if both are set.
	PausedAt  time.Time      `json:"paused_at,omitzero"`
	Retention *time.Duration `json:"retention,omitempty"`
	// NamedContexts lists the contexts that were made for it, oldest first.
	NamedContexts []NamedContext `json:"contexts,omitempty"`
	// SnapshotOf is set in a snapshot: a fork that is only there to be forked, and has no timeout.
	SnapshotOf   string `json:"snapshot_of,omitempty"`
	SnapshotName string `json:"snapshot_name,omitempty"`
}

// Ending is what is done to a workspace at its timeout. The values are stored.
type Ending string

// The endings. EndByStop is a pause that keeps only the files.
const (
	EndByDelete Ending = ""
	EndByPause  Ending = "pause"
	EndByStop   Ending = "stop"
)

// NamedContext is a context, and the folder in which its interpreter starts.
type NamedContext struct {
	Name     string `json:"name"`
	Language string `json:"language"`
	Dir      string `json:"dir"`
}

// DueAt returns when a workspace is next to be paused or deleted. That is the zero time for never.
func (t Terms) DueAt() time.Time {
	switch {
	case t.PausedAt.IsZero():
		return t.EndsAt
	case t.Retention != nil:
		return t.PausedAt.Add(*t.Retention)
	}
	return time.Time{}
}

// findTimed reads those that a condition chooses. Its arguments begin at $2.
func findTimed(ctx context.Context, q querier, now int64, condition string, values ...any) ([]TimedWorkspace, error) {
	return scanAll(ctx, q, func(w *TimedWorkspace) []any {
		w.Now = time.UnixMilli(now).UTC()
		return append(workspaceFields(&w.Workspace), jsonColumn{&w.Terms}, jsonColumn{&w.KeyIDs})
	}, `SELECT `+workspaceColumns+`, terms, key_ids FROM timed_workspaces t JOIN workspaces w ON w.id = t.workspace_id WHERE `+condition, append(args{now}, values...)...)
}

func (s *TimedWorkspaces) find(ctx context.Context, condition string, values ...any) ([]TimedWorkspace, error) {
	now, err := s.db.now(ctx)
	if err != nil {
		return nil, err
	}
	return findTimed(ctx, s.db, now, condition, values...)
}

// Get returns one of a tenant's.
func (s *TimedWorkspaces) Get(ctx context.Context, tenant, name string) (TimedWorkspace, error) {
	return only(s.find(ctx, `tenant = $2 AND name = $3`, tenant, name))
}

// OfRequest returns the one that a tenant made with an idempotency key.
func (s *TimedWorkspaces) OfRequest(ctx context.Context, tenant, key string) (TimedWorkspace, error) {
	return only(s.find(ctx, `request_key = $2`, requestKey(tenant, key)))
}

func requestKey(tenant, key string) sql.NullString {
	return sql.NullString{String: audit.Digest([]byte(tenant + "\x00" + key)), Valid: key != ""}
}

// List lists a tenant's in the order in which they were made, or in the reverse of that, from the one after an id.
func (s *TimedWorkspaces) List(ctx context.Context, tenant, afterID string, oldestFirst bool, limit int) ([]TimedWorkspace, error) {
	if oldestFirst {
		return s.find(ctx, `tenant = $2 AND id > $3 ORDER BY id LIMIT $4`, tenant, afterID, limit)
	}
	return s.find(ctx, `tenant = $2 AND ($3 = '' OR id < $3) ORDER BY id DESC LIMIT $4`, tenant, afterID, limit)
}

// Due lists, of every tenant, some whose DueAt has come.
func (s *TimedWorkspaces) Due(ctx context.Context) ([]TimedWorkspace, error) {
	return s.find(ctx, `due_at <= $1 ORDER BY due_at LIMIT 500`)
}

// TokenHolders names a workspace, and the keys in whose name it has tokens.
type TokenHolders struct {
	Name   string
	KeyIDs []string
}

// TokenHolders lists those of every tenant's workspaces that have tokens, newest first.
func (s *TimedWorkspaces) TokenHolders(ctx context.Context) ([]TokenHolders, error) {
	return scanAll(ctx, s.db, func(h *TokenHolders) []any { return []any{&h.Name, jsonColumn{&h.KeyIDs}} },
		`SELECT name, key_ids FROM timed_workspaces t JOIN workspaces w ON w.id = t.workspace_id WHERE key_ids <> 'null' ORDER BY id DESC`)
}

// Add has set give a workspace its settings and its terms, and makes the workspace if it is new. It fails with ErrConflict
// if another was made with the same idempotency key. It waits for no flush to disk: the first use of the workspace has one.
func (s *TimedWorkspaces) Add(ctx context.Context, tenant, name, idempotencyKey string, set func(*TimedWorkspace)) (w TimedWorkspace, err error) {
	err = s.db.write(ctx, lazy, func(t *tx) error {
		_, err := configureWorkspace(t, tenant, name, func(own *Workspace) {
			w = TimedWorkspace{Workspace: *own, Now: time.UnixMilli(t.now).UTC()}
			set(&w)
			*own = w.Workspace
		})
		if err != nil {
			return err
		}
		added, err := t.changes(`INSERT INTO timed_workspaces (workspace_id, request_key, key_ids, terms, due_at) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
			w.ID, requestKey(tenant, idempotencyKey), jsonText(w.KeyIDs), jsonText(w.Terms), dueColumn(w.Terms))
		if err == nil && !added {
			return ErrConflict
		}
		return err
	})
	return w, err
}

func dueColumn(terms Terms) sql.NullInt64 {
	due := terms.DueAt()
	return sql.NullInt64{Int64: due.UnixMilli(), Valid: !due.IsZero()}
}

// Update has change alter the Terms, the KeyIDs and Offline, unless it fails.
func (s *TimedWorkspaces) Update(ctx context.Context, tenant, name string, change func(*TimedWorkspace) error) (w TimedWorkspace, err error) {
	err = s.db.write(ctx, durable, func(t *tx) (err error) {
		if err = t.lockWorkspace(tenant, name); err == nil {
			w, err = only(findTimed(t.ctx, t.conn, t.now, `tenant = $2 AND name = $3`, tenant, name))
		}
		if err == nil {
			err = change(&w)
		}
		if err != nil {
			return err
		}
		return errors.Join(
			t.exec(`UPDATE timed_workspaces SET key_ids = $1, terms = $2, due_at = $3 WHERE workspace_id = $4`, jsonText(w.KeyIDs), jsonText(w.Terms), dueColumn(w.Terms), w.ID),
			t.exec(`UPDATE workspaces SET offline = $1, used_at = $2 WHERE id = $3`, boolToInt(w.Offline), t.now, w.ID))
	})
	return w, err
}
