package server

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// collectorKey is the secret that a collector wants in a header.
const collectorKey = "the collector's key"

// collector takes traces by OTLP over HTTP.
type collector struct {
	// Env points a server at it.
	Env []string

	mu     sync.Mutex
	traces map[string][]*otlp.Span
}

// collect starts a collector.
func collect(t testing.TB) *collector {
	c := &collector{traces: map[string][]*otlp.Span{}}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var data otlp.TracesData
		body, _ := io.ReadAll(r.Body)
		if err := proto.Unmarshal(body, &data); err != nil || r.URL.Path != "/v1/traces" || r.Header.Get("X-Api-Key") != collectorKey {
			t.Errorf("the collector was sent %s with %v: %v", r.URL, r.Header, err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, resource := range data.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				for _, span := range scope.Spans {
					id := hex.EncodeToString(span.TraceId)
					c.traces[id] = append(c.traces[id], span)
				}
			}
		}
	}))
	t.Cleanup(server.Close)
	c.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL, "OTEL_EXPORTER_OTLP_HEADERS=x-api-key=" + collectorKey}
	return c
}

// Trace returns the spans that have come for a run.
func (c *collector) Trace(run string) []*otlp.Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.traces[run])
}
