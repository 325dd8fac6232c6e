package codeinterpreter

import (
	"context"
	"errors"
	"io"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/store"
)

// blobs is one execution's access to stored files. It confines the sandbox to its own tenant's.
type blobs struct {
	store  *store.Store
	tenant string
	writer *store.BlobWriter
	// step ends when the execution is cancelled or the server stops. Files are still saved then, but an outage of
	// the store is no longer waited out.
	step context.Context
}

// patience returns a context that bounds a wait for the store.
func (b blobs) patience(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(b.step, cancel)
	return ctx, func() { stop(); cancel() }
}

// Open waits out an outage, for as long as the sandbox would be waited for.
func (b blobs) Open(ctx context.Context, digest string) (blob io.ReadCloser, err error) {
	patient, stop := b.patience(ctx)
	defer stop()
	patient, stopTimer := context.WithTimeout(patient, time.Minute)
	defer stopTimer()
	err = b.store.RetryOnOutage(patient, func() (err error) {
		blob, err = b.store.Blobs.Open(ctx, b.tenant, digest)
		return err
	})
	return blob, err
}

func (b blobs) Save(ctx context.Context, r io.Reader) (string, int64, error) {
	patient, stop := b.patience(ctx)
	defer stop()
	digest, size, err := b.writer.Save(patient, r)
	if errors.Is(err, store.ErrTooLarge) || store.IsFull(err) {
		err = sandbox.ErrNoSpace
	}
	return digest, size, err
}
