package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

// sendWithRetries sends a document again while the server is down or unavailable, for as long as --retry allows. That
// is safe, since a document replaces any of the same name.
func (o *ingestOptions) sendWithRetries(ctx context.Context, u upload, label string) (event.Document, error) {
	for deadline := time.Now().Add(o.retry); ; {
		document, err := o.send(ctx, u, label)
		refusal, refused := errors.AsType[*client.Error](err)
		unavailable := refused && refusal.StatusCode == http.StatusServiceUnavailable || errors.As(err, new(*net.OpError))
		if !unavailable || !time.Now().Before(deadline) {
			return document, err
		}
		o.progressf("%s: trying again, because %s", label, safeLine(err.Error()))
		select {
		case <-ctx.Done():
			return document, ctx.Err()
		case <-time.After(2 * time.Second):
		}
	}
}
