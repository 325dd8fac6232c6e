package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"sandchain/internal/store"
)

// This file has the Prometheus gauges that are read at each scrape: the pool of sandboxes, and the queue of steps. A
// step is the handling of one event by one role (an agent or the code interpreter).

// readTimeout keeps a scrape inside Prometheus's default of 10 s.
const readTimeout = 3 * time.Second

// Pool counts sandboxes that are ready (Warm), in use (Claimed) and starting, and the requests that wait for one.
type Pool struct{ Warm, Claimed, Starting, Waiting int }

var (
	poolSandboxes = prometheus.NewDesc("sandchain_pool_sandboxes", "Sandboxes in each state.", []string{"state"}, nil)
	poolWaiting   = prometheus.NewDesc("sandchain_pool_waiting_claims", "Claims that wait for a sandbox.", nil, nil)
	queueSteps    = prometheus.NewDesc("sandchain_queue_steps", "Unfinished steps in the store.", []string{"state"}, nil)
	openRuns      = prometheus.NewDesc("sandchain_open_runs", "Runs that have no terminal event yet.", nil, nil)
	storeUp       = prometheus.NewDesc("sandchain_store_up", "Whether the database answered this scrape.", nil, nil)
)

// report emits one gauge's value.
type report func(desc *prometheus.Desc, value int, labels ...string)

// WatchPool has each scrape read the pool.
func (s *Set) WatchPool(read func(context.Context) (Pool, error)) {
	s.registry.MustRegister(gauges(func(ctx context.Context, gauge report) {
		if pool, err := read(ctx); err == nil {
			gauge(poolSandboxes, pool.Warm, "warm")
			gauge(poolSandboxes, pool.Claimed, "claimed")
			gauge(poolSandboxes, pool.Starting, "starting")
			gauge(poolWaiting, pool.Waiting)
		}
	}))
}

// WatchQueue has each scrape count the work that the store holds.
func (s *Set) WatchQueue(st *store.Store) {
	s.registry.MustRegister(gauges(func(ctx context.Context, gauge report) {
		queue, err := st.Steps.Count(ctx)
		if err != nil {
			gauge(storeUp, 0)
			return
		}
		gauge(storeUp, 1)
		gauge(queueSteps, queue.Waiting, "waiting")
		gauge(queueSteps, queue.Queued, "queued")
		gauge(queueSteps, queue.Ready, "ready")
		gauge(queueSteps, queue.Leased, "leased")
		gauge(openRuns, queue.OpenRuns)
	}))
}

// gauges is a Prometheus collector that calls one function to read several values together.
type gauges func(context.Context, report)

func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	g(ctx, func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	})
}
