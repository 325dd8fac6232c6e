package sandchain

import (
	"context"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/function"
	"sandchain/internal/function/functiontest"
	"sandchain/internal/llm/llmtest"
	"sandchain/pkg/event"
)

func TestTheFunctionTakesAStepAndPublishesIt(t *testing.T) {
	rig := functiontest.New(t, nil)
	published := make(chan string, 10)
	sink := httptest.NewServer(function.Receive(1<<20, func(_ context.Context, e cloudevents.Event) error { published <- e.Type(); return nil }))
	defer sink.Close()
	settings := map[string]string{
		"K_SINK": sink.URL, "SANDCHAIN_DATA_DIR": filepath.Dir(rig.Store.DSN), "OPENAI_API_BASE": llmtest.Start(t, llmtest.Chain{}.Model()).URL,
	}
	f := New()
	if err := f.Start(t.Context(), settings); err == nil || !strings.Contains(err.Error(), "SANDCHAIN_ROLE") {
		t.Errorf("with no role: %v", err)
	}
	settings["SANDCHAIN_ROLE"] = function.Planner
	if err := f.Start(t.Context(), settings); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Stop(t.Context()) }()
	run := rig.Ask("c", "Why?")
	if err := f.Handle(t.Context(), function.Envelope(run, rig.Events(run)[0])); err != nil || len(published) != 1 || <-published != event.TaskStarted {
		t.Errorf("%v, with the log at %+v", err, rig.Events(run))
	}
}
