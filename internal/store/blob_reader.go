package store

import (
	"context"
	"fmt"
	"io"
	"sync"
)

// A blob is the content of a file or an artifact, stored as rows of 256 KiB chunks.

// Blob reads stored bytes, holding one chunk in memory at a time. It keeps nothing open.
type Blob struct {
	*io.SectionReader
}

// Close makes a Blob an io.Closer.
func (*Blob) Close() error { return nil }

// Open returns a tenant's blob. Its reads end with ctx.
func (s *Blobs) Open(ctx context.Context, tenant, digest string) (*Blob, error) {
	return openBlob(ctx, s.db, tenant, digest)
}

func openBlob(ctx context.Context, q querier, tenant, digest string) (*Blob, error) {
	r := &chunkReader{ctx: ctx, q: q, n: -1}
	var size int64
	if err := scanOne(ctx, q, `SELECT id, size FROM blobs WHERE tenant = $1 AND sha256 = $2`, args{tenant, digest}, &r.id, &size); err != nil {
		return nil, err
	}
	return &Blob{io.NewSectionReader(r, 0, size)}, nil
}

type chunkReader struct {
	ctx context.Context
	q   querier
	id  string

	mu    sync.Mutex
	n     int64
	chunk []byte
}

func (r *chunkReader) ReadAt(p []byte, offset int64) (read int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for read < len(p) {
		n, within := (offset+int64(read))/chunkSize, (offset+int64(read))%chunkSize
		if n != r.n {
			r.n = -1
			if err := scanOne(r.ctx, r.q, `SELECT data FROM chunks WHERE blob_id = $1 AND n = $2`, args{r.id, n}, &r.chunk); err != nil {
				return read, fmt.Errorf("read chunk %d: %w", n, err)
			}
			r.n = n
		}
		if within >= int64(len(r.chunk)) {
			return read, fmt.Errorf("read the end of chunk %d: %w", n, ErrNotFound)
		}
		read += copy(p[read:], r.chunk[within:])
	}
	return read, nil
}
