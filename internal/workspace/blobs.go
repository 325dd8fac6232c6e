package workspace

import (
	"context"
	"errors"
	"io"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/store"
)

// blobs gives one execution access to the contents of stored files, and only to those of its own tenant.
type blobs struct {
	store  *store.Store
	tenant string
	writer *store.BlobWriter
	// step ends when the execution is cancelled or the server stops. Files are still saved then, but an outage of
	// the store is no longer waited out.
	step context.Context
}

// Blobs returns a tenant's files, for one execution or save. ctx bounds the wait for a store that is down.
func Blobs(ctx context.Context, st *store.Store, tenant string) sandbox.Blobs {
	return blobs{store: st, tenant: tenant, writer: st.Blobs.NewWriter(tenant), step: ctx}
}

// retryContext returns a context that also ends with b.step. It bounds the retries during an outage of the store.
func (b blobs) retryContext(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(b.step, cancel)
	return ctx, func() { stop(); cancel() }
}

// Open reads a stored file. If the store is down, it retries for up to a minute.
func (b blobs) Open(ctx context.Context, digest string) (blob io.ReadCloser, err error) {
	retryCtx, stop := b.retryContext(ctx)
	defer stop()
	retryCtx, stopTimer := context.WithTimeout(retryCtx, time.Minute)
	defer stopTimer()
	err = b.store.RetryOnOutage(retryCtx, func() (err error) {
		blob, err = b.store.Blobs.Open(ctx, b.tenant, digest)
		return err
	})
	return blob, err
}

func (b blobs) Save(ctx context.Context, r io.Reader) (string, int64, error) {
	retryCtx, stop := b.retryContext(ctx)
	defer stop()
	digest, size, err := b.writer.Save(retryCtx, r)
	if errors.Is(err, store.ErrTooLarge) || store.IsFull(err) {
		err = sandbox.ErrNoSpace
	}
	return digest, size, err
}
