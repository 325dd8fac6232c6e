package store

import "context"

// passageBytes is what a passage is charged for its text, keywords and vector. A small file can unpack to many.
const passageBytes int64 = 2 << 10

// Usage is what a tenant stores, in bytes.
type Usage struct {
	Referenced int64
	// Unreferenced is what nothing refers to any more, and the collector has yet to delete.
	Unreferenced int64
}

// Usage measures a tenant's files, bodies, events, documents, and the snapshots that it asked for. It reads a row for each blob, run, workspace and document.
func (s *Store) Usage(ctx context.Context, tenant string) (u Usage, err error) {
	err = scanOne(ctx, s.db, `SELECT
		(SELECT CAST(coalesce(sum(size), 0) AS BIGINT) FROM blobs WHERE tenant = $1) +
		(SELECT CAST(coalesce(sum(snapshot_bytes), 0) AS BIGINT) FROM workspaces WHERE tenant = $1 AND snapshot_kind <> 'automatic') +
		(SELECT CAST(coalesce(sum(bytes), 0) AS BIGINT) FROM runs WHERE tenant = $1) +
		(SELECT CAST(coalesce(sum(size + passages * $2), 0) AS BIGINT) FROM documents WHERE tenant = $1 AND state <> 'dead'),
		(SELECT CAST(coalesce(sum(size), 0) AS BIGINT) FROM blobs b WHERE tenant = $1 AND check_at IS NOT NULL
			AND sha256 IS NOT NULL AND `+unreferenced+`)`, args{tenant, passageBytes}, &u.Referenced, &u.Unreferenced)
	u.Referenced -= u.Unreferenced
	return u, err
}
