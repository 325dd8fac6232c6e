package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"time"

	"sandchain/pkg/audit"
)

const (
	// chunkSize is part of the stored format: every chunk of a blob but its last has this size.
	chunkSize = 256 << 10
	// blobGrace is how long a saved blob is kept with nothing referring to it.
	blobGrace = 15 * time.Minute
	// unreferenced holds for a blob b that is no execution's body and no workspace's file.
	unreferenced = `NOT EXISTS (SELECT 1 FROM artifacts WHERE tenant = b.tenant AND sha256 = b.sha256)
		AND NOT EXISTS (SELECT 1 FROM workspace_files WHERE tenant = b.tenant AND sha256 = b.sha256)`
)

// SaveBlob stores all that r gives, a chunk at a time, and returns its digest and size. If it fails, nothing
// is left. The blob is collected unless a file or an execution comes to refer to it. It waits out an
// outage, since what code has made cannot be had again.
func (s *Store) SaveBlob(ctx context.Context, tenant string, r io.Reader) (digest string, size int64, err error) {
	write := func(ctx context.Context, _ durability, fn func(*tx) error) error {
		return s.Outlast(ctx, func() error { return s.db.write(ctx, lazy, fn) })
	}
	return s.saveBlob(ctx, tenant, r, write, func(*tx, string, int64) error { return nil })
}

type writer = func(context.Context, durability, func(*tx) error) error

// saveBlob calls use in the write that completes the blob, which it asks to be durable.
func (s *Store) saveBlob(ctx context.Context, tenant string, r io.Reader, write writer, use func(t *tx, digest string, size int64) error) (digest string, size int64, err error) {
	id, hash, buffer := newID(), sha256.New(), make([]byte, chunkSize)
	for n := 0; err == nil; n++ {
		var length int
		if length, err = fill(r, buffer); err != nil {
			break
		}
		chunk, last := buffer[:length], length < chunkSize
		hash.Write(chunk)
		size += int64(length)
		err = write(ctx, durability(last), func(t *tx) error {
			if err := t.exec(`INSERT INTO blobs (id, tenant, size, check_at) VALUES ($1, $2, $3, $4)
				ON CONFLICT (id) DO UPDATE SET size = $3, check_at = $4`, id, tenant, size, t.after(blobGrace)); err != nil {
				return err
			}
			if err := t.addChunk(id, tenant, n, chunk); err != nil || !last {
				return err
			}
			digest = hex.EncodeToString(hash.Sum(nil))
			if err := use(t, digest, size); err != nil {
				return err
			}
			return t.seal(id, tenant, digest, size)
		})
		if err == nil && last {
			return digest, size, nil
		}
	}
	// If this fails too, the collector finds the pieces.
	_ = s.db.write(context.WithoutCancel(ctx), lazy, func(t *tx) error { return t.deleteBlob(id) })
	return "", 0, err
}

// fill is io.ReadFull, except that only a true end of input counts as the end.
func fill(r io.Reader, buffer []byte) (n int, err error) {
	for n < len(buffer) && err == nil {
		var read int
		read, err = r.Read(buffer[n:])
		n += read
	}
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is a broken stream.
		err = nil
	}
	return n, err
}

func (t *tx) addChunk(id, tenant string, n int, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	return t.exec(`INSERT INTO chunks (blob_id, n, tenant, data) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, id, n, tenant, data)
}

// seal gives a written blob its digest, or drops it in favour of an earlier one with the same bytes.
func (t *tx) seal(id, tenant, digest string, size int64) error {
	var stored int64
	if err := t.scan(`SELECT coalesce(sum(length(data)), 0) FROM chunks WHERE blob_id = $1`, args{id}, &stored); err != nil {
		return err
	}
	if stored != size {
		return errors.New("the upload paused for so long that its start was discarded")
	}
	if err := t.exec(`DELETE FROM blobs WHERE id = $1`, id); err != nil {
		return err
	}
	kept, err := t.nameBlob(id, tenant, digest, size, t.after(blobGrace))
	if err != nil || kept {
		return err
	}
	return t.deleteBlob(id)
}

// nameBlob files id under its digest, and reports false if another blob is already there. Either way the row
// is locked, and safe from the collector until checkAt, which is nil if this write also refers to it.
func (t *tx) nameBlob(id, tenant, digest string, size int64, checkAt any) (bool, error) {
	var holder string
	err := t.scan(`INSERT INTO blobs (id, tenant, sha256, size, check_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (tenant, sha256) DO UPDATE SET check_at = $5 RETURNING id`, args{id, tenant, digest, size, checkAt}, &holder)
	return holder == id, err
}

// putBlob stores a body that this transaction goes on to refer to.
func (t *tx) putBlob(tenant string, data []byte) (digest string, err error) {
	id, digest := newID(), audit.Digest(data)
	kept, err := t.nameBlob(id, tenant, digest, int64(len(data)), nil)
	for n := 0; kept && err == nil && n*chunkSize < len(data); n++ {
		err = t.addChunk(id, tenant, n, data[n*chunkSize:min(len(data), (n+1)*chunkSize)])
	}
	return digest, err
}

func (t *tx) deleteBlob(id string) error {
	if err := t.exec(`DELETE FROM blobs WHERE id = $1`, id); err != nil {
		return err
	}
	return t.exec(`DELETE FROM chunks WHERE blob_id = $1`, id)
}

// loosen has the collector look at a blob that has lost a reference. An execution may still be reading it.
func (t *tx) loosen(tenant, digest string) error {
	return t.exec(`UPDATE blobs SET check_at = $1 WHERE tenant = $2 AND sha256 = $3`, t.after(blobGrace), tenant, digest)
}

// CollectBlobs deletes the blobs that nothing refers to and whose time of grace ended before now.
func (s *Store) CollectBlobs(ctx context.Context, now time.Time) error {
	ids, err := scanAll(ctx, s.db, column[string], `SELECT id FROM blobs WHERE check_at <= $1 LIMIT 10000`, now.UnixMilli())
	for _, id := range ids {
		if err != nil {
			break
		}
		err = s.db.write(ctx, lazy, func(t *tx) error {
			// This locks the row, so that the next statement sees every reference made before.
			due, err := t.changes(`UPDATE blobs SET check_at = NULL WHERE id = $1 AND check_at <= $2`, id, now.UnixMilli())
			if !due {
				return err
			}
			var loose int
			err = t.scan(`SELECT 1 FROM blobs b WHERE id = $1 AND `+unreferenced, args{id}, &loose)
			if err != nil {
				return ignoreNotFound(err)
			}
			return t.deleteBlob(id)
		})
	}
	return err
}
