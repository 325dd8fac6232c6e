package app

import (
	"context"
	"fmt"
	"net"
	"time"

	"sandchain/internal/api/auth"
	"sandchain/internal/function"
	"sandchain/internal/service"
)

// sweepEvery bounds how late a postponed or lost event is published again.
const sweepEvery = 250 * time.Millisecond

// openService starts the sweeper and the other background work, and returns the service for the users of listener. It
// admits events until ctx ends, and calling closeStreams ends its clients' waits.
func (p *process) openService(ctx context.Context, listener net.Listener) (svc *service.Service, closeStreams func(), err error) {
	if p.BootstrapKey != "" {
		if _, err := p.store.Keys.Add(ctx, p.BrokerTenant, p.BootstrapKey); err != nil {
			return nil, nil, fmt.Errorf("add SANDCHAIN_BOOTSTRAP_KEY: %w", err)
		}
	}
	if keys, err := p.store.Keys.Any(ctx); err != nil {
		return nil, nil, err
	} else if !keys && !isLoopback(listener) {
		p.logger.Warn("this address is not loopback, so every request needs a key, and there is none: run `sandchain keys create`")
	}
	p.runPeriodically(sweepEvery, "sweep the event log", p.runtime.Sweep)
	p.runPeriodically(time.Minute, "collect unused blobs", func(ctx context.Context) error { return p.store.Blobs.Collect(ctx, time.Now()) })
	if p.Retention > 0 {
		p.runPeriodically(min(max(p.Retention/10, time.Second), time.Hour), "prune old data", func(ctx context.Context) error {
			return p.store.Prune(ctx, time.Now().Add(-p.Retention))
		})
	}
	p.metrics.WatchQueue(p.store)
	p.maintainLibrary()
	closing, closeStreams := context.WithCancel(context.Background())
	cfg := service.Config{
		Store: p.store, Runtime: p.runtime, Library: p.library, Limits: p.Admission, Sandbox: p.Limits, RecordKey: p.key, Secrets: p.secrets,
		LinkLifetime: p.TokenLifetime, Draining: ctx, Closing: closing, Logger: p.logger, CanRunCode: func(context.Context) error { return nil },
	}
	if p.backend != nil {
		cfg.CanRunCode, cfg.Workspaces = p.backend.Ready, p.workspaces
		cfg.Limits.Images = p.backend.Images()
		p.sweepSandboxes()
		p.scaleClusterPools()
	}
	if p.Role == function.Gateway && p.RoleURL != "" {
		cfg.OnQuestion = p.prestartRoles(ctx)
	}
	svc = service.New(cfg)
	p.onClose(svc.Timed.Close)
	p.runPeriodically(time.Second, "end workspaces at their timeout", svc.Timed.Sweep)
	return svc, closeStreams, nil
}

// guard returns the rules for who may call a listener.
func (p *process) guard(keys *service.Keys, listener net.Listener) auth.Guard {
	return auth.Guard{Keys: keys, Loopback: isLoopback(listener), AllowedOrigins: p.AllowedOrigins, PublicURL: p.PublicURL}
}
