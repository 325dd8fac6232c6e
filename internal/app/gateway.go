package app

import (
	"context"
	"fmt"
	"net"
	"time"

	"sandchain/functions/gateway"
)

// sweepEvery bounds how late a parked or lost event is published again.
const sweepEvery = 250 * time.Millisecond

// openGateway starts the sweeper, and returns the gateway for listener. It admits events until ctx ends, and
// calling closeStreams ends its clients' waits.
func (p *process) openGateway(ctx context.Context, listener net.Listener) (g *gateway.Gateway, closeStreams func(), err error) {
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
	p.every(sweepEvery, "sweep the event log", p.runtime.Sweep)
	p.every(time.Minute, "collect unused blobs", func(ctx context.Context) error { return p.store.Blobs.Collect(ctx, time.Now()) })
	if p.Retention > 0 {
		p.every(min(max(p.Retention/10, time.Second), time.Hour), "prune old data", func(ctx context.Context) error {
			return p.store.Prune(ctx, time.Now().Add(-p.Retention))
		})
	}
	p.metrics.WatchQueue(p.store)
	p.tendLibrary()
	closing, closeStreams := context.WithCancel(context.Background())
	cfg := gateway.Config{
		Store: p.store, Runtime: p.runtime, Library: p.library, Limits: p.Admission, Sandbox: p.Limits, Loopback: isLoopback(listener),
		AllowedOrigins: p.AllowedOrigins, PublicKey: p.key.Public, Draining: ctx, Closing: closing, Logger: p.logger,
		PublicURL: p.PublicURL, TokenLifetime: p.TokenLifetime,
		Ready: func(context.Context) error { return nil }, Metrics: p.metrics,
	}
	if p.backend != nil {
		cfg.Ready = p.backend.Ready
		p.sweepSandboxes()
	}
	return gateway.New(cfg), closeStreams, nil
}
