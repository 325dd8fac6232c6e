package store

import (
	"context"
	"time"

	"sandchain/pkg/audit"
)

// pruneRule finds one kind of old thing, and removes one. Each removal is a write of its own, so that pruning
// never holds up other work.
type pruneRule struct {
	// old selects id, tenant and a name from the rows that were last used before $1.
	old    string
	remove func(t *tx, row pruneRow) error
}

type pruneRow struct{ id, tenant, name string }

// Prune deletes what has gone unused since before: runs with their events, executions' bodies, conversations and
// workspaces. The record keeps every entry, and gains one for each execution. Many processes may prune at once.
func (s *Store) Prune(ctx context.Context, before time.Time) error {
	// The order matters: each rule keeps what a row of an earlier one still needs.
	for _, rule := range []pruneRule{
		{`SELECT id, tenant, workspace FROM runs r WHERE ended_at < $1 AND NOT EXISTS (SELECT 1 FROM steps WHERE run_id = r.id)`, pruneRun},
		{`SELECT id, tenant, '' FROM executions x WHERE started_at < $1 AND pruned = 0 AND status <> 'pending' AND NOT EXISTS (SELECT 1 FROM runs WHERE id = x.run_id)`,
			func(t *tx, row pruneRow) error { return pruneExecution(t, s.signer, row) }},
		{`SELECT id, tenant, name FROM conversations c WHERE updated_at < $1 AND NOT EXISTS (SELECT 1 FROM runs WHERE conversation_id = c.id)`,
			func(t *tx, row pruneRow) error { return t.exec(`DELETE FROM conversations WHERE id = $1`, row.id) }},
		{`SELECT id, tenant, name FROM workspaces w WHERE used_at < $1
			AND NOT EXISTS (SELECT 1 FROM conversations WHERE tenant = w.tenant AND name = w.name)
			AND NOT EXISTS (SELECT 1 FROM runs WHERE tenant = w.tenant AND ended_at IS NULL AND workspace_id = w.id)`,
			func(t *tx, row pruneRow) error { return deleteWorkspace(t, row.tenant, row.name) }},
	} {
		if err := s.prune(ctx, rule, before.UnixMilli()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) prune(ctx context.Context, rule pruneRule, before int64) error {
	fields := func(row *pruneRow) []any { return []any{&row.id, &row.tenant, &row.name} }
	for after := ""; ; {
		rows, err := scanAll(ctx, s.db, fields, rule.old+` AND id > $2 ORDER BY id LIMIT 500`, before, after)
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, row := range rows {
			after = row.id
			err := s.db.write(ctx, lazy, func(t *tx) error {
				if err := t.lockRun(Run{ID: row.id, Tenant: row.tenant, Workspace: row.name}); err != nil {
					return err
				}
				// It may have been put to use, or pruned by another, since it was listed.
				if err := t.scan(rule.old+` AND id = $2`, args{before, row.id}, fields(&row)...); err != nil {
					return ignoreNotFound(err)
				}
				return rule.remove(t, row)
			})
			if err != nil {
				return err
			}
		}
	}
}

func pruneRun(t *tx, row pruneRow) error {
	if err := t.exec(`DELETE FROM events WHERE run_id = $1`, row.id); err != nil {
		return err
	}
	return t.exec(`DELETE FROM runs WHERE id = $1`, row.id)
}

func pruneExecution(t *tx, signer *recordSigner, row pruneRow) error {
	if err := t.lockBlobs(row.tenant); err != nil {
		return err
	}
	if err := t.exec(`UPDATE blobs SET check_at = $1 WHERE tenant = $2 AND sha256 IN (SELECT sha256 FROM artifacts WHERE execution_id = $3)`,
		t.after(blobGrace), row.tenant, row.id); err != nil {
		return err
	}
	if err := t.exec(`DELETE FROM artifacts WHERE execution_id = $1`, row.id); err != nil {
		return err
	}
	if err := t.exec(`DELETE FROM processes WHERE execution_id = $1`, row.id); err != nil {
		return err
	}
	if err := t.exec(`UPDATE executions SET pruned = 1 WHERE id = $1`, row.id); err != nil {
		return err
	}
	return appendEntry(t, signer, audit.Entry{Kind: audit.Prune, Execution: row.id, Tenant: row.tenant}, nil)
}
