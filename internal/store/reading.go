package store

import (
	"context"

	"sandchain/pkg/event"
)

// Readings caches what came of reading files in sandboxes, for previews and for search. A reply is a blob, which lasts
// for as long as its tenant has the file, or a document that was made from it.
type Readings Store

// ReadRequested is the type of the event that begins a read's run. Like code, its step needs a sandbox slot.
const ReadRequested = event.Prefix + "read.requested"

// Reading names a reply. Variant covers all that it depends on besides the file's bytes.
type Reading struct{ Tenant, FileSHA256, Variant string }

// Open returns a reply, or ErrNotFound.
func (s *Readings) Open(ctx context.Context, r Reading) (*Blob, error) {
	var reply string
	if err := scanOne(ctx, s.db, `SELECT reply FROM readings WHERE tenant = $1 AND sha256 = $2 AND variant = $3`,
		args{r.Tenant, r.FileSHA256, r.Variant}, &reply); err != nil {
		return nil, err
	}
	return s.Blobs.Open(ctx, r.Tenant, reply)
}

// Put makes a blob that was just saved the reply.
func (s *Readings) Put(ctx context.Context, r Reading, replySHA256 string) error {
	return s.db.write(ctx, lazy, func(t *tx) error {
		return t.exec(`INSERT INTO readings (tenant, sha256, variant, reply, after_entry)
			VALUES ($1, $2, $3, $4, (SELECT coalesce(max(n), 0) FROM record_entries))
			ON CONFLICT (tenant, sha256, variant) DO UPDATE SET reply = $4`, r.Tenant, r.FileSHA256, r.Variant, replySHA256)
	})
}

// keepReply is called for a blob that nothing else refers to. It forgets the readings in that blob whose files are gone.
// If any is left, it has the collector look again later, and reports true.
func keepReply(t *tx, id, tenant, digest string) (bool, error) {
	if err := t.exec(`DELETE FROM readings WHERE tenant = $1 AND reply = $2
		AND NOT EXISTS (SELECT 1 FROM blobs WHERE tenant = $1 AND sha256 = readings.sha256)
		AND NOT EXISTS (SELECT 1 FROM documents WHERE tenant = $1 AND sha256 = readings.sha256 AND state <> 'dead')`, tenant, digest); err != nil {
		return false, err
	}
	return t.changes(`UPDATE blobs SET check_at = $1 WHERE id = $2 AND EXISTS (SELECT 1 FROM readings WHERE tenant = $3 AND reply = $4)`,
		t.after(blobGrace), id, tenant, digest)
}
