package store

// This file reads and writes the rows of a workspace's files. Each is a regular file, an empty folder or a link, and
// none is below another.

import (
	"context"
	"database/sql"
	"path"
	"slices"
	"strings"
	"time"

	"sandchain/internal/sandbox"
)

// nanos scans a column of nanoseconds since 1970, in which NULL is the zero time.
type nanos struct{ *time.Time }

func (n nanos) Scan(value any) error {
	var v sql.NullInt64
	err := v.Scan(value)
	if v.Valid {
		*n.Time = sandbox.ModTime(v.Int64)
	}
	return err
}

func readFiles(ctx context.Context, q querier, workspaceID string) ([]sandbox.File, error) {
	return scanAll(ctx, q, func(f *sandbox.File) []any {
		return []any{&f.Name, &f.Size, &f.SHA256, &f.Type, &f.Target, &f.Executable, nanos{&f.ModTime}}
	}, `SELECT name, size, sha256, type, target, executable, modified_ns FROM workspace_files WHERE workspace_id = $1 ORDER BY name`, workspaceID)
}

func setFiles(t *tx, tenant, workspaceID string, files []sandbox.File) error {
	if err := markReplaced(t, tenant, workspaceID, files); err != nil {
		return err
	}
	// Without a WHERE, SQLite would read ON as the start of a join's condition.
	return t.execFiles(files, `INSERT INTO workspace_files (workspace_id, name, tenant, sha256, size, type, target, executable, modified_ns)
		SELECT $2, name, $3, sha256, size, type, target, executable, modified_ns FROM given WHERE true
		ON CONFLICT (workspace_id, name) DO UPDATE SET sha256 = excluded.sha256, size = excluded.size, type = excluded.type,
			target = excluded.target, executable = excluded.executable, modified_ns = excluded.modified_ns`, workspaceID, tenant)
}

// markReplaced has the collector look at the blobs that a workspace now holds under the names of files.
func markReplaced(t *tx, tenant, workspaceID string, files []sandbox.File) error {
	return t.execFiles(files, `UPDATE blobs SET check_at = $2 WHERE tenant = $3
		AND sha256 IN (SELECT sha256 FROM workspace_files WHERE workspace_id = $4 AND name IN (SELECT name FROM given))`, t.after(blobGrace), tenant, workspaceID)
}

// dropFiles deletes the rows of files, but not one whose bytes have been replaced since.
func dropFiles(t *tx, workspaceID string, files []sandbox.File) error {
	return t.execFiles(files, `DELETE FROM workspace_files WHERE workspace_id = $2 AND (name, sha256) IN (SELECT name, sha256 FROM given)`, workspaceID)
}

// putUpload adds an uploaded file to a workspace that holds tree. It takes the place of any empty folder or link that
// is in its way. As when a file is written over, the executable bit stays; and if the bytes are the same, so does the time.
func putUpload(t *tx, tenant, workspaceID string, f sandbox.File, tree []sandbox.File) error {
	var inTheWay []sandbox.File
	for _, other := range tree {
		switch {
		case other.Name == f.Name && other.SHA256 == f.SHA256:
			return nil
		case other.Name == f.Name:
			f.Executable = other.Executable
		case strings.HasPrefix(other.Name, f.Name+"/") || strings.HasPrefix(f.Name, other.Name+"/"):
			inTheWay = append(inTheWay, other)
		}
	}
	if err := dropFiles(t, workspaceID, inTheWay); err != nil {
		return err
	}
	return setFiles(t, tenant, workspaceID, []sandbox.File{f})
}

// applyFiles brings a workspace up to date with what an execution did, unless it was deleted meanwhile.
func applyFiles(t *tx, run Run, f Finish) error {
	exists, err := t.changes(`UPDATE workspaces SET used_at = $1, sandbox_id = coalesce($2, sandbox_id),
		state_lost = CASE WHEN $4 = 1 THEN '' ELSE state_lost END WHERE id = $3`, t.now, orNull(f.SandboxID), run.WorkspaceID, boolToInt(f.Context != nil))
	if !exists {
		return err
	}
	if f.Context != nil {
		if err := setLatestExecution(t, run, *f.Context, f.ID); err != nil {
			return err
		}
	}
	if err := markReplaced(t, run.Tenant, run.WorkspaceID, f.Removed); err != nil {
		return err
	}
	// A file that was uploaded again while the code ran stays.
	if err := dropFiles(t, run.WorkspaceID, f.Removed); err != nil {
		return err
	}
	if err := setFiles(t, run.Tenant, run.WorkspaceID, f.Changed); err != nil || len(f.Touched) == 0 {
		return err
	}
	tree, err := readFiles(t.ctx, t.conn, run.WorkspaceID)
	if err != nil {
		return err
	}
	return setFiles(t, run.Tenant, run.WorkspaceID, withoutOvertaken(f.Touched, sandbox.RegularFiles(tree)))
}

// withoutOvertaken leaves out the touched files that would undo an upload or a deletion made while the code ran.
// stored lists the workspace's regular files as they now are.
func withoutOvertaken(touched, stored []sandbox.File) []sandbox.File {
	digests, folders := map[string]string{}, map[string]bool{}
	for _, f := range stored {
		digests[f.Name] = f.SHA256
		for folder := path.Dir(f.Name); folder != "." && !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(touched), func(f sandbox.File) bool {
		for folder := path.Dir(f.Name); folder != "."; folder = path.Dir(folder) {
			if digests[folder] != "" {
				return true
			}
		}
		return folders[f.Name] || digests[f.Name] != f.SHA256
	})
}
