// Package tracing exports one OpenTelemetry trace for each run (all the work for one request), with the GenAI
// conventions. Open a Tracer, call Step and EndStep around the handling of each event, and call Run when a run ends.
//
// A run's id is its trace's id, and its root span's id is the last 8 bytes of that. So any process can find a span's
// parent with nothing stored or passed along, and the one that ends the run reports the root span.
package tracing

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

const (
	flushEvery = time.Second
	// closeTimeout keeps a collector that is down from holding up a stop.
	closeTimeout = 3 * time.Second
	// maxText keeps a batch of spans within what collectors take.
	maxText = 16 << 10
)

// Config says where spans go.
type Config struct {
	// URL takes OTLP over HTTP.
	URL     string
	Headers map[string]string
	Service string
	// Content adds what users and models wrote: questions, prompts, code and output.
	Content bool
}

// Tracer makes spans. A nil Tracer makes none, and costs nothing.
type Tracer struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
	content  bool
}

// Open returns a tracer, and makes no connection yet. Spans are sent in the background, and dropped if the collector
// cannot keep up.
func Open(ctx context.Context, cfg Config, logger *slog.Logger) (*Tracer, error) {
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(cfg.URL), otlptracehttp.WithHeaders(cfg.Headers))
	if err != nil {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logger.Warn("could not send traces", "error", err) }))
	provider := sdk.NewTracerProvider(
		sdk.WithBatcher(exporter, sdk.WithBatchTimeout(flushEvery), sdk.WithMaxExportBatchSize(128)), sdk.WithIDGenerator(idGenerator{}),
		sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", cfg.Service))), sdk.WithSampler(sdk.AlwaysSample()),
	)
	return &Tracer{provider: provider, tracer: provider.Tracer("sandchain"), content: cfg.Content}, nil
}

// Close sends the spans that are left, if it can.
func (t *Tracer) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if err := t.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
	return nil
}

// root returns the context of a run's root span.
func root(runID string) trace.SpanContext {
	id, _ := trace.TraceIDFromHex(runID) // The store makes them of 32 hex digits.
	return trace.NewSpanContext(trace.SpanContextConfig{TraceID: id, SpanID: trace.SpanID(id[8:]), TraceFlags: trace.FlagsSampled})
}

// idGenerator gives a span with no parent the ids of the run that its context names.
type idGenerator struct{}

func (idGenerator) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	runID, _ := ctx.Value(idGenerator{}).(string)
	span := root(runID)
	return span.TraceID(), span.SpanID()
}

func (idGenerator) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	_, _ = rand.Read(id[:]) // It never fails.
	return id
}
