package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"sandchain/internal/api"
	"sandchain/internal/api/monitor"
	"sandchain/internal/function"
	"sandchain/internal/function/broker"
	"sandchain/internal/service"
)

// sinkTimeout bounds a publish. What a broker is slow to take, the sweeper sends again.
const sinkTimeout = 10 * time.Second

// Roles lists what Function can serve.
func Roles() []string {
	return slices.Compact(slices.Sorted(slices.Values(append(slices.Collect(maps.Values(function.Routes)), function.Gateway))))
}

// Function serves s.Role alone, on s.Port, until ctx ends.
func Function(ctx context.Context, s Settings, console io.Writer) (err error) {
	if !slices.Contains(Roles(), s.Role) {
		return fmt.Errorf("%q is not a role: name one of %s", s.Role, strings.Join(Roles(), ", "))
	}
	p := newProcess(s, console)
	defer func() { err = errors.Join(err, p.close()) }()
	addr := s.Port
	if !strings.Contains(addr, ":") {
		addr = ":" + addr
	}
	listener, err := p.listen(addr, "PORT")
	if err != nil {
		return err
	}
	if err := p.openRole(ctx, listener); err != nil {
		return err
	}
	if s.Role == function.Gateway {
		return p.serveGateway(ctx, listener)
	}
	return p.serveRole(ctx, listener)
}

// openRole opens what this process's role needs, and no more: a cold start waits for it. listener may be nil.
func (p *process) openRole(ctx context.Context, listener net.Listener) error {
	signs := p.Role == function.Gateway || p.Role == function.Interpreter
	if signs && p.DatabaseURL != "" && p.SigningKey == "" {
		return errors.New("with a shared database, the gateway and the interpreter need one key for the record: " +
			"make it with `sandchain audit keygen`, and set SANDCHAIN_SIGNING_KEY")
	}
	if p.Sink == "" && p.Role != function.Gateway {
		return errors.New("K_SINK is not set: give the URL of a Broker, or of /broker on the gateway's SANDCHAIN_INTERNAL_ADDR")
	}
	if err := p.waitForStore(ctx, listener); err != nil {
		return err
	}
	if p.Sink != "" {
		p.runtime.Sink = broker.NewRemote(p.Sink, sinkTimeout)
	}
	if signs {
		if err := p.openRecord(ctx); err != nil {
			return err
		}
	}
	// A runsc sandbox belongs to the process that started it; a cluster's are swept by the gateway.
	if p.Role == function.Interpreter || p.Role == function.Gateway && p.Backend != "runsc" {
		if err := p.openSandboxes(ctx, "sandboxes-"+strings.ReplaceAll(p.Port, ":", "-")); err != nil {
			return err
		}
	}
	if p.Role == function.Interpreter && p.Backend == "runsc" {
		p.sweepSandboxes()
	}
	p.openModel(ctx)
	return p.openLibrary(ctx)
}

func (p *process) serveRole(ctx context.Context, listener net.Listener) error {
	handlers, err := p.handlers()
	if err != nil {
		return err
	}
	lifetime, interrupt := context.WithCancelCause(context.WithoutCancel(ctx))
	defer interrupt(function.ErrStopping)
	mux := http.NewServeMux()
	mux.Handle("/", p.runtime.Receiver(lifetime, p.Role, handlers[p.Role]))
	metrics := api.NewRouter(service.NewErrors(p.store, p.logger))
	monitor.MountMetrics(metrics, p.guard(service.NewKeys(p.store), listener), p.metrics)
	mux.Handle("GET /metrics", metrics)
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		err := p.store.Ping(r.Context())
		if err == nil && p.backend != nil {
			err = p.backend.Ready(r.Context())
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	failed := make(chan error, 1)
	server := p.serve(listener, mux, failed)
	p.logger.Info("serving", "role", p.Role, "address", listener.Addr().String())
	return p.runUntil(ctx, failed, func(draining context.Context) { _ = server.Shutdown(draining) })
}
