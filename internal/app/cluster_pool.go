package app

import (
	"context"
	"time"

	"k8s.io/client-go/rest"

	"sandchain/internal/sandbox/agentsandbox"
	"sandchain/internal/telemetry/metrics"
)

// scaleClusterPools makes a cluster's warm pools follow demand. The runsc back end sizes its own.
func (p *process) scaleClusterPools() {
	if backend, ok := p.backend.(*agentsandbox.Backend); ok {
		p.runPeriodically(time.Second, "scale the warm pools", agentsandbox.NewAutoscaler(backend).Scale)
	}
}

// watchClusterPool has each scrape ask the cluster, so every process reports the one pool that they share.
func (p *process) watchClusterPool(cluster *rest.Config) {
	p.metrics.WatchPool(func(ctx context.Context) (metrics.Pool, error) {
		report, err := agentsandbox.Inspect(ctx, cluster, p.Namespace, p.WarmPool)
		pool := metrics.Pool{Warm: report.Pool.Ready, Starting: max(0, report.Pool.Size-report.Pool.Ready)}
		for _, claim := range report.Claims {
			if claim.Ready {
				pool.Claimed++
			} else {
				pool.Waiting++
			}
		}
		return pool, err
	})
}
