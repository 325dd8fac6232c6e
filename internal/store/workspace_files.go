package store

// This file reads and writes the rows of a workspace's files. Each is a regular file, an empty folder or a link, and
// none is below another.

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math/bits"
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

// readFiles returns the files of the given names, or with none all the files, and the version of the list that they are from.
func readFiles(ctx context.Context, q querier, workspaceID string, names []string) (files []sandbox.File, version string, err error) {
	statement, values := `SELECT name, size, sha256, type, target, executable, modified_ns FROM workspace_files WHERE workspace_id = $1`, args{workspaceID}
	if len(names) > 0 {
		// Repeating a name makes the length a power of two, so that a connection prepares few statements.
		places := make([]string, 1<<bits.Len(uint(len(names)-1)))
		for i := range places {
			places[i], values = fmt.Sprintf("$%d", i+2), append(values, names[i%len(names)])
		}
		statement += ` AND name IN (` + strings.Join(places, ", ") + `)`
	}
	// The log comes as a row with no name, because only one statement is sure to see both at one moment.
	files, err = scanAll(ctx, q, func(f *sandbox.File) []any {
		return []any{&f.Name, &f.Size, &f.SHA256, &f.Type, &f.Target, &f.Executable, nanos{&f.ModTime}}
	}, statement+` UNION ALL SELECT '', 0, '', '', file_log, 0, NULL FROM workspaces WHERE id = $1`, values...)
	if i := slices.IndexFunc(files, func(f sandbox.File) bool { return f.Name == "" }); i >= 0 {
		version = strings.Clone(latestVersion(files[i].Target))
		files = slices.Delete(files, i, i+1)
	}
	return files, version, err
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

// putUpload adds an uploaded file to a workspace that holds tree, if the limits allow. It takes the place of any empty folder or
// link that is in its way. As when a file is written over, the executable bit stays; and if the bytes are the same, so does the time.
func putUpload(t *tx, tenant, workspaceID string, f sandbox.File, tree sandbox.FileSet, limits sandbox.Limits) error {
	inTheWay := clashes(tree, f.Name)
	if regular := sandbox.RegularFiles(inTheWay); len(regular) > 0 {
		return &NameClashError{regular[0].Name}
	}
	totals := tree.Totals()
	before, known := tree.Get(f.Name)
	if totals.Add(f, 1); known {
		totals.Add(before, -1)
	}
	switch {
	case totals.Regular > limits.Files || !limits.Holds(totals.Bytes, totals.Pages):
		return ErrWorkspaceFull
	case before.SHA256 == f.SHA256:
		return nil
	}
	f.Executable = before.Executable
	if err := cmp.Or(logFileChanges(t, workspaceID, append(inTheWay, f)), dropFiles(t, workspaceID, inTheWay)); err != nil {
		return err
	}
	return setFiles(t, tenant, workspaceID, []sandbox.File{f})
}

// clashes returns the files of a tree that are above or below a name.
func clashes(tree sandbox.FileSet, name string) []sandbox.File {
	for folder := range sandbox.Folders(name) {
		if f, found := tree.Get(folder); found {
			return []sandbox.File{f}
		}
	}
	if tree.CountBelow(name) == 0 {
		return nil
	}
	return slices.DeleteFunc(tree.List(), func(f sandbox.File) bool { return !strings.HasPrefix(f.Name, name+"/") })
}

// applyFiles brings a workspace up to date with what an execution did, unless it was deleted meanwhile.
func applyFiles(t *tx, cache *fileCache, run Run, f Finish) error {
	exists, err := t.assume(change(`UPDATE workspaces SET used_at = $1, sandbox_id = coalesce($2, sandbox_id),
		state_lost = CASE WHEN $4 = 1 THEN '' ELSE state_lost END WHERE id = $3`, t.now, orNull(f.SandboxID), run.WorkspaceID, boolToInt(f.Context != nil)))
	if !exists {
		return err
	}
	if f.Context != nil {
		if err := setLatestExecution(t, run, *f.Context, f.ID); err != nil {
			return err
		}
	}
	if err := cmp.Or(logFileChanges(t, run.WorkspaceID, slices.Concat(f.Removed, f.Changed)), markReplaced(t, run.Tenant, run.WorkspaceID, f.Removed)); err != nil {
		return err
	}
	// A file that was uploaded again while the code ran stays.
	if err := dropFiles(t, run.WorkspaceID, f.Removed); err != nil {
		return err
	}
	if err := setFiles(t, run.Tenant, run.WorkspaceID, f.Changed); err != nil || len(f.Touched) == 0 {
		return err
	}
	tree, err := cache.readLocked(t, run.WorkspaceID)
	if err != nil {
		return err
	}
	// A touched file must not undo an upload or a deletion made while the code ran.
	touched := slices.DeleteFunc(slices.Clone(f.Touched), func(f sandbox.File) bool {
		stored, _ := tree.Get(f.Name)
		return stored.SHA256 != f.SHA256 || len(sandbox.RegularFiles(clashes(tree, f.Name))) > 0
	})
	return cmp.Or(logFileChanges(t, run.WorkspaceID, touched), setFiles(t, run.Tenant, run.WorkspaceID, touched))
}
