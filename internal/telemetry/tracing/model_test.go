package tracing

import (
	"context"
	"strings"
	"testing"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"sandchain/internal/llm"
	"sandchain/internal/llm/llmtest"
)

func TestASpanNamesAPictureWithoutItsBytes(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	tracer := &Tracer{tracer: sdk.NewTracerProvider(sdk.WithSpanProcessor(spans)).Tracer("test"), content: true}
	model := llmtest.Start(t, llmtest.Script(llmtest.Reply{Text: "A chart."})).Client()
	_, err := Chat(context.WithValue(t.Context(), tracerKey{}, tracer), model, llm.Request{
		Messages: []llm.Message{{From: llm.User, Text: "Look.", Images: []llm.Image{{MediaType: "image/png", Data: []byte("secret")}}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	var recorded string
	for _, a := range spans.Ended()[0].Attributes() {
		recorded += a.Value.AsString()
	}
	if !strings.Contains(recorded, "image/png") || strings.Contains(recorded, "secret") || strings.Contains(recorded, "c2VjcmV0") {
		t.Errorf("the span holds %s", recorded)
	}
}
