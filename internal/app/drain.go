package app

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"
)

// activeRequests counts the requests that a handler is answering. Unlike http.Server.Shutdown, it lets a server wait for
// them with its listener open, so that new clients get 503 and not a refused connection.
type activeRequests struct {
	handler http.Handler
	count   atomic.Int64
}

func (a *activeRequests) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.count.Add(1)
	defer a.count.Add(-1)
	a.handler.ServeHTTP(w, r)
}

// wait returns when there are none, or ctx ends.
func (a *activeRequests) wait(ctx context.Context) {
	for a.count.Load() > 0 && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
}
