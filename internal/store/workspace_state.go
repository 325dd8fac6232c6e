package store

import (
	"cmp"
	"context"
	"time"
)

// This file keeps what lies between a workspace and its sandbox: who is using it, and its snapshot while it is paused.

// SnapshotKind says why a snapshot was taken. The values are stored.
type SnapshotKind string

// The kinds. An automatic snapshot does not count as its tenant's storage.
const (
	Automatic SnapshotKind = "automatic"
	Asked     SnapshotKind = "asked"
	Forked    SnapshotKind = "fork"
)

// MemorySnapshot describes the snapshot of a paused workspace.
type MemorySnapshot struct {
	ID      string
	Kind    SnapshotKind
	Bytes   int64
	TakenAt time.Time
}

// NewSnapshotID returns a random id.
func NewSnapshotID() string { return newID() }

// SetSnapshot returns an Effect that makes a workspace paused or, with no snapshot, no longer so. lost becomes its StateLost.
func SetSnapshot(w Workspace, s MemorySnapshot, lost string) Effect {
	return func(t *tx) error {
		return t.exec(`UPDATE workspaces SET snapshot = $1, snapshot_kind = $2, snapshot_bytes = $3, snapshot_at = $4, state_lost = $5 WHERE id = $6`,
			s.ID, string(s.Kind), s.Bytes, t.now, lost, w.ID)
	}
}

// SetSandboxID returns an Effect that names the sandbox in which a workspace's variables now are.
func SetSandboxID(w Workspace, id string) Effect {
	return func(t *tx) error { return t.exec(`UPDATE workspaces SET sandbox_id = $1 WHERE id = $2`, id, w.ID) }
}

// UploadsSent returns an Effect which says that the sandbox has been given the files that w lists.
func UploadsSent(w Workspace) Effect {
	return func(t *tx) error {
		return t.exec(`UPDATE workspaces SET unsent_uploads = unsent_uploads - $1 WHERE id = $2`, w.UnsentUploads, w.ID)
	}
}

// Paused lists every tenant's paused workspaces, those with the oldest snapshots first.
func (s *Workspaces) Paused(ctx context.Context) ([]Workspace, error) {
	return s.find(ctx, `snapshot <> '' ORDER BY snapshot_at`)
}

// DropSnapshot makes a paused workspace stopped, and reports whether it did. It leaves one that a step may be about to resume.
func (s *Workspaces) DropSnapshot(ctx context.Context, w Workspace, why string) (dropped bool, err error) {
	err = s.db.write(ctx, lazy, func(t *tx) error {
		if err := t.lockWorkspace(w.Tenant, w.Name); err != nil {
			return err
		}
		err := t.scan(`SELECT 1 FROM workspaces w WHERE id = $1 AND snapshot = $2 AND `+stepsUsingSandbox+` = 0`, args{w.ID, w.Snapshot.ID}, new(int))
		if dropped = err == nil; !dropped {
			return ignoreNotFound(err)
		}
		return SetSnapshot(w, MemorySnapshot{}, why)(t)
	})
	return dropped && err == nil, err
}

func touchWorkspace(t *tx, id string) error {
	return t.exec(`UPDATE workspaces SET used_at = $1 WHERE id = $2`, t.now, id)
}

// Use keeps a workspace from being idle, until the hold is released.
func (s *Workspaces) Use(ctx context.Context, w Workspace) (*Hold, error) {
	return (*Store)(s).writeHold(ctx, lazy, func(t *tx, take func(kind, subject, claim string) error) error {
		return cmp.Or(t.lockWorkspace(w.Tenant, w.Name), touchWorkspace(t, w.ID), take(holdUse, w.ID, ""))
	})
}

// HoldFolder takes the right to save the working folder of the sandbox with w's claim. It returns nil if the workspace has
// given up that claim, or has a step, which will do the saving. It fails with ErrStepBusy if another holds the right.
func (s *Workspaces) HoldFolder(ctx context.Context, w Workspace) (*Hold, error) {
	return (*Store)(s).writeHold(ctx, lazy, func(t *tx, take func(kind, subject, claim string) error) error {
		if err := t.lockWorkspace(w.Tenant, w.Name); err != nil {
			return err
		}
		var taken bool
		err := t.scan(`SELECT `+held(holdFolder, "w.id")+` FROM workspaces w WHERE claim = $2 AND `+stepsUsingSandbox+` = 0`, args{t.now, w.Claim}, &taken)
		switch {
		case err != nil:
			return ignoreNotFound(err)
		case taken:
			return ErrStepBusy
		}
		return take(holdFolder, w.ID, w.Claim)
	})
}

// HasSteps reports whether a workspace, which may have been deleted, has any step that has not ended.
func (w *Workspaces) HasSteps(ctx context.Context, id string) (bool, error) {
	var steps int
	err := scanOne(ctx, w.db, `SELECT count(*) FROM steps WHERE workspace_id = $1`, args{id}, &steps)
	return steps > 0, err
}
