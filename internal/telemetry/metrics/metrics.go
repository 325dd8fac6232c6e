// Package metrics counts what one process does, for Prometheus. Make one Set with New, call its methods as things
// happen, and serve its Handler.
//
// Every label comes from a fixed set and none from a user, so the series are bounded and no tenant can read another's
// names in them.
package metrics

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"sandchain/pkg/event"
)

// Set is one process's metrics. A nil Set counts nothing.
type Set struct {
	registry                                  *prometheus.Registry
	requests, runs, steps, executions, tokens *prometheus.CounterVec
	stepTime                                  *prometheus.HistogramVec
	claimTime, executionTime                  prometheus.Histogram
}

// New returns a set that starts with the Go runtime's and the process's own metrics.
func New() *Set {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: []float64{.001, .0025, .005, .01, .025, .1, .25, 1, 2.5, 10, 30, 60, 240}}
	}
	return &Set{
		registry:      registry,
		requests:      counter("sandchain_http_requests_total", "Requests that the gateway answered.", "route", "code"),
		runs:          counter("sandchain_runs_total", "Runs that ended, by the type of their terminal event.", "type"),
		steps:         counter("sandchain_steps_total", "Attempts at a step.", "role", "outcome"),
		executions:    counter("sandchain_executions_total", "Executions whose end went on record.", "status"),
		tokens:        counter("sandchain_tokens_total", "Tokens that model calls used.", "role", "kind"),
		stepTime:      promauto.With(registry).NewHistogramVec(seconds("sandchain_step_duration_seconds", "Time that a role spent on a step."), []string{"role"}),
		claimTime:     promauto.With(registry).NewHistogram(seconds("sandchain_claim_duration_seconds", "Time that code waited for its sandbox.")),
		executionTime: promauto.With(registry).NewHistogram(seconds("sandchain_execution_duration_seconds", "Time that code ran for.")),
	}
}

// Handler serves the set. A gauge that cannot be read is left out, since the rest matter most at such a time.
func (s *Set) Handler() http.Handler {
	if s == nil {
		return http.NotFoundHandler()
	}
	return promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, DisableCompression: true})
}

// Request counts a reply. route is the pattern, never the path.
func (s *Set) Request(route string, code int) {
	if s != nil {
		s.requests.WithLabelValues(route, strconv.Itoa(code)).Inc()
	}
}

// Step counts an attempt at a step (one role, such as the planner, handling one event), and the tokens that it used.
func (s *Set) Step(role, outcome string, took time.Duration, spent event.Tokens) {
	if s == nil {
		return
	}
	s.steps.WithLabelValues(role, outcome).Inc()
	s.stepTime.WithLabelValues(role).Observe(took.Seconds())
	if spent.Calls > 0 {
		// A provider may report any number, and a counter panics at a negative one.
		s.tokens.WithLabelValues(role, "prompt").Add(float64(max(spent.PromptTokens, 0)))
		s.tokens.WithLabelValues(role, "completion").Add(float64(max(spent.CompletionTokens, 0)))
	}
}

// Claim records how long code waited before it got a sandbox.
func (s *Set) Claim(waited time.Duration) {
	if s != nil {
		s.claimTime.Observe(waited.Seconds())
	}
}

// Execution counts a finished execution of code, once its result is in the audit record.
func (s *Set) Execution(status event.Status, ran time.Duration) {
	if s != nil {
		s.executions.WithLabelValues(string(status)).Inc()
		s.executionTime.Observe(ran.Seconds())
	}
}

// Run counts a finished run (all the work for one request), by the type of its last event.
func (s *Set) Run(terminalType string) {
	if s != nil {
		s.runs.WithLabelValues(strings.TrimPrefix(terminalType, event.Prefix)).Inc()
	}
}
