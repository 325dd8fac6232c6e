package app

import (
	"context"

	"k8s.io/client-go/rest"

	"sandchain/internal/sandbox/agentsandbox"
	"sandchain/internal/telemetry/metrics"
)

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
