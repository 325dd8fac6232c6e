package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"syscall"
	"time"
)

// ErrInterrupted is the cause with which to end a process's context for a quick stop, as on Ctrl-C.
// With any other cause, runs under way get SANDCHAIN_DRAIN_TIMEOUT to finish.
var ErrInterrupted = errors.New("interrupted")

// closeGrace is how long replies under way get, once their work has ended or been interrupted.
const closeGrace = 10 * time.Second

// listen binds addr at once, so that a taken port is reported before anything slow. flag is how to choose another.
func (p *process) listen(addr, flag string) (net.Listener, error) {
	listener, err := net.Listen("tcp", addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is in use: stop what listens there, or choose another address with %s", addr, flag)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; %s takes an address such as 127.0.0.1:30080", err, flag)
	}
	p.onClose(func() error { _ = listener.Close(); return nil })
	return listener, nil
}

// serve answers on listener until the process closes. If it cannot go on, it says why on failed.
func (p *process) serve(listener net.Listener, handler http.Handler, failed chan<- error) *http.Server {
	server := p.newServer(handler)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			failed <- err
		}
	}()
	p.onClose(func() error { return shutDown(server, closeGrace) })
	return server
}

func (p *process) newServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(p.logger.Handler(), slog.LevelWarn),
	}
}

// shutDown stops a server, and cuts off the replies that take longer than grace.
func shutDown(server *http.Server, grace time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		return server.Close()
	}
	return nil
}

// runUntil waits for ctx to end or a listener to fail, and then calls drain with the time that it has.
func (p *process) runUntil(ctx context.Context, failed <-chan error, drain func(context.Context)) (err error) {
	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	grace := p.DrainTimeout
	if errors.Is(context.Cause(ctx), ErrInterrupted) {
		grace = 0
	}
	p.logger.Info("stopping", "grace", grace.String())
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	deadline := time.Now().Add(p.DrainTimeout)
	drain(draining)
	p.pauseWorkspaces(deadline)
	return err
}

func isLoopback(listener net.Listener) bool {
	address, ok := listener.Addr().(*net.TCPAddr)
	return ok && address.IP.IsLoopback()
}
