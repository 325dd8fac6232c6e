package function

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/knowledge/reader"
	"sandchain/internal/store"
)

// A read parses a user's file in a sandbox (see package reader). It is a run of its own, with one step for the
// interpreter, so it is scheduled, retried and cancelled as its tenant's code is. The run is deleted once it has ended.

// readDeadline is as long as the store keeps a file that nothing refers to, which a document is while it is read.
const readDeadline = 15 * time.Minute

// ErrNotRead means that a read failed for a reason other than the file.
var ErrNotRead = errors.New("the file could not be read in a sandbox")

// ReadResult is the data of ReadCompleted. It is empty if the reply is in the store's cache.
type ReadResult struct {
	// Unreadable is the file's fault, and Failure the server's.
	Unreadable string `json:"unreadable,omitempty"`
	Failure    string `json:"failure,omitempty"`
}

// Read is a reader.Func. Callers that ask for the same read at once share one run.
func (r *Runtime) Read(ctx context.Context, tenant string, request reader.Request) (*io.SectionReader, error) {
	for range maxAttempts {
		reply, err := r.Store.Readings.Open(ctx, store.Reading{Tenant: tenant, FileSHA256: request.SHA256, Variant: request.Variant()})
		if err == nil {
			return reply.SectionReader, nil
		}
		var result ReadResult
		if errors.Is(err, store.ErrNotFound) {
			result, err = r.runRead(ctx, tenant, request)
		}
		switch {
		case err != nil:
			return nil, err
		case result.Unreadable != "":
			return nil, reader.Unreadable(result.Unreadable)
		case result.Failure != "":
			return nil, fmt.Errorf("%w: %s", ErrNotRead, result.Failure)
		}
	}
	return nil, fmt.Errorf("%w: the gateway, the specialist and the interpreter must be of one release", ErrNotRead)
}

// runRead starts a read's run, or joins it, and waits for its end. The result is also empty if it is not this caller's
// to report: because it is an old one, or another caller has cancelled the run or deleted it.
func (r *Runtime) runRead(ctx context.Context, tenant string, request reader.Request) (result ReadResult, err error) {
	data, err := jsontext.Marshal(request)
	if err != nil {
		return result, err
	}
	// An event from outside always has a source, so none can be taken for a read.
	admitted, err := r.Store.Runs.Admit(ctx, store.Request{
		Tenant: tenant, ID: request.SHA256 + "/" + request.Variant(), Timeout: readDeadline, MaxOpen: math.MaxInt,
		Event: store.Event{Type: ReadRequested, Role: Interpreter, Data: data},
	})
	if err != nil {
		return result, err
	}
	run, detached := admitted.Run, context.WithoutCancel(ctx)
	watch := r.Store.Events.WatchStop(run.ID)
	defer watch.Close()
	r.Publish(detached, run, admitted.Ready)
	for now := run; !now.Done(); {
		if now, err = r.Store.Runs.Get(detached, tenant, run.ID); errors.Is(err, store.ErrNotFound) {
			return result, nil
		}
		if now.Done() && !now.Cancelled {
			if end, err := r.Store.Events.Result(ctx, run); err == nil {
				_ = end.Decode(&result) // The interpreter wrote it.
			}
		} else if !now.Done() && watch.Wait(ctx) != nil {
			if request.Kind == reader.Document { // A preview goes on, for the next prompt.
				_ = r.Cancel(detached, run) // If this fails, the read only runs to its end.
			}
			return result, ctx.Err()
		}
	}
	return result, r.Store.Runs.Delete(ctx, run)
}
