package app

// This file lets a role's process start before it can use its database: when PostgreSQL is not up yet, or when the data
// must be migrated and an earlier release is still running. A process that exited instead would be restarted with a
// growing delay.

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/function"
	"sandchain/internal/service"
	"sandchain/internal/store"
)

const (
	openRetry = time.Second
	// waitLogInterval is how often a wait is logged while its cause stays the same.
	waitLogInterval = 30 * time.Second
)

// waitReason tells a client why the store cannot be opened yet. It is empty if waiting would not help. Anyone may read
// it, so it names nothing of the database.
func waitReason(err error) string {
	switch {
	case errors.Is(err, store.ErrEarlierRelease):
		return "the server is being upgraded, and waits for the earlier release to stop"
	case store.IsUnreachable(err):
		return "the server is starting, and cannot reach its database yet"
	}
	return ""
}

// waitForStore opens the store, and tries again until ctx ends if the failure is one that passes. While it waits, it
// answers requests on listener, unless that is nil.
func (p *process) waitForStore(ctx context.Context, listener net.Listener) error {
	err := p.openStore(ctx)
	if waitReason(err) == "" {
		return err
	}
	var reason atomic.Value
	reason.Store(waitReason(err))
	if listener != nil {
		stop, err := p.serveUnavailable(listener, func() string { return reason.Load().(string) })
		if err != nil {
			return err
		}
		defer stop()
		p.logger.Info("answering 503 until the database can be used", "role", p.Role, "address", listener.Addr().String())
	}
	for logged := (time.Time{}); waitReason(err) != ""; err = p.openStore(ctx) {
		if before := reason.Swap(waitReason(err)); before != waitReason(err) || time.Since(logged) > waitLogInterval {
			logged = time.Now()
			p.logger.Warn("waiting for the database", "role", p.Role, "error", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(openRetry):
		}
	}
	return err
}

// serveUnavailable answers 503 on listener until stop is called. The listener stays open after that, so a connection
// that comes before the real server starts is queued, not refused.
//
// /healthz answers 200. Kubernetes then sends clients here and stops the earlier release's pods, which is what an
// upgrade waits for.
func (p *process) serveUnavailable(listener net.Listener, reason func() string) (stop func(), err error) {
	socket, err := listener.(*net.TCPListener).File()
	if err != nil {
		return nil, err
	}
	duplicate, err := net.FileListener(socket)
	if err := errors.Join(err, socket.Close()); err != nil {
		return nil, err
	}
	stopped := make(chan struct{})
	router := api.NewRouter(service.Errors{})
	router.GET("/healthz", func(c *gin.Context) { c.String(http.StatusOK, "ok\n") })
	router.NoRoute(func(c *gin.Context) {
		// A Broker ends a run after a few refused deliveries, so a role holds a delivery and refuses it only once.
		if p.Role != function.Gateway && c.Request.Method == http.MethodPost {
			select {
			case <-stopped:
			case <-c.Request.Context().Done():
			}
		}
		api.WriteProblem(c, api.NewProblem(http.StatusServiceUnavailable, reason()+": send the request again shortly"))
	})
	server := p.newServer(router)
	server.SetKeepAlivesEnabled(false)
	go func() { _ = server.Serve(duplicate) }()
	return func() {
		close(stopped)
		_ = shutDown(server, time.Second)
	}, nil
}
