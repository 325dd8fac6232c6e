package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"sync"
	"time"

	"sandchain/pkg/audit"
)

// Blobs keeps the bytes of files and of artifacts, addressed by tenant and SHA-256.
type Blobs Store

const (
	// chunkSize is part of the stored format: every chunk of a blob but its last has this size.
	chunkSize = 256 << 10
	// blobGrace is how long a saved blob is kept with nothing referring to it.
	blobGrace = 15 * time.Minute
	// unreferenced holds for a blob b that is neither an execution's artifact or input, nor a workspace's file.
	unreferenced = `NOT EXISTS (SELECT 1 FROM artifacts WHERE tenant = b.tenant AND sha256 = b.sha256)
		AND NOT EXISTS (SELECT 1 FROM input_references WHERE tenant = b.tenant AND sha256 = b.sha256)
		AND NOT EXISTS (SELECT 1 FROM workspace_files WHERE tenant = b.tenant AND sha256 = b.sha256)`
)

// BlobWriter stores the files of one execution, or one upload. It counts their bytes together, so that many files
// cannot fill the disk where one could not. It serves one goroutine.
type BlobWriter struct {
	store   *Store
	tenant  string
	written int64
}

// NewWriter returns a writer of a tenant's blobs.
func (s *Blobs) NewWriter(tenant string) *BlobWriter {
	return &BlobWriter{store: (*Store)(s), tenant: tenant}
}

// Save stores all that r gives, a chunk at a time, and returns its digest and size. If it fails, nothing is left.
// The blob is collected unless a file or an execution comes to refer to it.
//
// What code has made cannot be had again, so Save waits out an outage. The end of ctx ends only that wait.
func (w *BlobWriter) Save(ctx context.Context, r io.Reader) (digest string, size int64, err error) {
	detached := context.WithoutCancel(ctx)
	return w.save(ctx, r, func(_ bool, length int, fn func(*tx) error) error {
		return w.store.RetryOnOutage(ctx, func() error { return w.write(detached, lazy, length, fn) })
	}, func(*tx, string, int64) error { return nil })
}

// write runs fn, which adds length bytes, if the disk has space for them.
func (w *BlobWriter) write(ctx context.Context, d durability, length int, fn func(*tx) error) error {
	disk, err := w.store.diskSpace(ctx)
	if err == nil {
		err = disk.allows(w.written, int64(length))
	}
	if err == nil {
		err = w.store.db.write(ctx, d, fn)
	}
	if err == nil {
		w.written += int64(length)
	}
	return err
}

// save calls write once for each chunk, and use in the transaction of the last.
func (w *BlobWriter) save(ctx context.Context, r io.Reader, write func(last bool, length int, fn func(*tx) error) error,
	use func(t *tx, digest string, size int64) error) (digest string, size int64, err error) {
	id, hash, before := newID(), sha256.New(), w.written
	buffer := chunkBuffers.Get().(*[chunkSize]byte)
	defer chunkBuffers.Put(buffer)
	for n := 0; err == nil; n++ {
		var length int
		if length, err = fill(r, buffer[:]); err != nil {
			break
		}
		chunk, last := buffer[:length], length < chunkSize
		hash.Write(chunk)
		size += int64(length)
		digest = hex.EncodeToString(hash.Sum(nil))
		err = write(last, length, func(t *tx) error {
			if !last {
				return extendBlob(t, id, w.tenant, n, chunk)
			}
			if err := use(t, digest, size); err != nil {
				return err
			}
			return completeBlob(t, id, w.tenant, n, chunk, digest)
		})
		if err == nil && last {
			return digest, size, nil
		}
	}
	if w.written > before {
		w.written = before
		// If this fails too, the collector finds the pieces.
		_ = w.store.db.write(context.WithoutCancel(ctx), lazy, func(t *tx) error { return deleteBlob(t, id) })
	}
	return "", 0, err
}

var chunkBuffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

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

func addChunk(t *tx, id, tenant string, n int, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	return t.exec(`INSERT INTO chunks (blob_id, n, tenant, data) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, id, n, tenant, data)
}

// extendBlob adds a whole chunk to a blob that is still being written.
func extendBlob(t *tx, id, tenant string, n int, chunk []byte) error {
	if err := t.exec(`INSERT INTO blobs (id, tenant, size, check_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (id) DO UPDATE SET size = $3, check_at = $4`, id, tenant, int64(n+1)*chunkSize, t.after(blobGrace)); err != nil {
		return err
	}
	return addChunk(t, id, tenant, n, chunk)
}

// completeBlob adds a blob's last chunk and gives it its digest, or drops it in favour of an earlier blob with the same bytes.
func completeBlob(t *tx, id, tenant string, n int, chunk []byte, digest string) error {
	if n > 0 {
		// Deleting the row first waits for the collector, if that is at work on it.
		if err := t.exec(`DELETE FROM blobs WHERE id = $1`, id); err != nil {
			return err
		}
		var stored int
		if err := t.scan(`SELECT count(*) FROM chunks WHERE blob_id = $1 AND n < $2`, args{id, n}, &stored); err != nil {
			return err
		}
		if stored != n {
			return errors.New("the upload paused for so long that its start was discarded")
		}
	}
	var holder string
	err := t.scan(setBlobDigest+` RETURNING id`, args{id, tenant, digest, int64(n)*chunkSize + int64(len(chunk)), t.after(blobGrace)}, &holder)
	switch {
	case err != nil:
		return err
	case holder == id:
		return addChunk(t, id, tenant, n, chunk)
	}
	return deleteBlob(t, id)
}

// setBlobDigest stores the blob $1 under its digest, unless another is already there. Either way the row is locked, and safe
// from the collector until the time $5, which is NULL if this write also refers to it.
const setBlobDigest = `INSERT INTO blobs (id, tenant, sha256, size, check_at) VALUES ($1, $2, $3, $4, $5)
	ON CONFLICT (tenant, sha256) DO UPDATE SET check_at = $5`

// putBlob stores a body that this transaction goes on to refer to.
func putBlob(t *tx, tenant string, data []byte) (digest string, err error) {
	id, digest := newID(), audit.Digest(data)
	err = cmp.Or(t.lockBlobs(tenant), t.exec(setBlobDigest, id, tenant, digest, len(data), nil))
	for n := 0; err == nil && n*chunkSize < len(data); n++ {
		err = t.exec(`INSERT INTO chunks (blob_id, n, tenant, data) SELECT id, $2, tenant, $3 FROM blobs WHERE id = $1`,
			id, n, data[n*chunkSize:min(len(data), (n+1)*chunkSize)])
	}
	return digest, err
}

func deleteBlob(t *tx, id string) error {
	if err := t.exec(`DELETE FROM blobs WHERE id = $1`, id); err != nil {
		return err
	}
	return t.exec(`DELETE FROM chunks WHERE blob_id = $1`, id)
}

// markUnreferenced has Collect look, later, at a blob that has lost a reference. An execution may still be reading it.
func markUnreferenced(t *tx, tenant, digest string) error {
	return t.exec(`UPDATE blobs SET check_at = $1 WHERE tenant = $2 AND sha256 = $3`, t.after(blobGrace), tenant, digest)
}

// Collect deletes the blobs that nothing refers to and whose grace period ended before now.
func (s *Blobs) Collect(ctx context.Context, now time.Time) error {
	type dueBlob struct{ id, tenant string }
	blobs, err := scanAll(ctx, s.db, func(b *dueBlob) []any { return []any{&b.id, &b.tenant} },
		`SELECT id, tenant FROM blobs WHERE check_at <= $1 LIMIT 10000`, now.UnixMilli())
	freedChildren := false
	for _, blob := range blobs {
		if err != nil {
			break
		}
		id, tenant := blob.id, blob.tenant
		err = s.db.write(ctx, lazy, func(t *tx) error {
			if err := t.lockBlobs(tenant); err != nil {
				return err
			}
			// This locks the row, so that the next statement sees every reference made before.
			due, err := t.changes(`UPDATE blobs SET check_at = NULL WHERE id = $1 AND check_at <= $2`, id, now.UnixMilli())
			if !due {
				return err
			}
			var digest string
			err = t.scan(`SELECT coalesce(sha256, '') FROM blobs b WHERE id = $1 AND `+unreferenced, args{id}, &digest)
			if err != nil {
				return ignoreNotFound(err)
			}
			if kept, err := keepReply(t, id, tenant, digest); kept || err != nil {
				return err
			}
			hadChildren, err := dropInputReferences(t, tenant, digest)
			if freedChildren = freedChildren || hadChildren; err != nil {
				return err
			}
			return deleteBlob(t, id)
		})
	}
	if err == nil && freedChildren {
		return s.Collect(ctx, now)
	}
	return err
}
