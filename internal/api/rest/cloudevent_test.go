package rest

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"net/http"
	"slices"
	"testing"
	"time"
	"unicode/utf8"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/function"
	"sandchain/internal/function/broker"
	"sandchain/internal/service"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
)

// FuzzEvent holds that an event is either refused as the client's fault, or is fit to store.
func FuzzEvent(f *testing.F) {
	const structured = "application/cloudevents+json"
	f.Add("application/json", "1", event.CodeRequested, "wait=1", []byte(`{"code": "1", "workspace": "w", "timeout_seconds": 1e-9}`))
	f.Add("text/json; charset=utf-8", "%00", event.ChatRequested, `a, wait="1e999"`, []byte(`{"message": "\u0000\ud800"}`))
	f.Add(structured, "", "", "wait=NaN", []byte(`{"specversion": "1.0", "id": "1", "source": "/", "type": "dev.sandchain.code.requested", "data_base64": "eyJjb2RlIjoiMSJ9"}`))
	f.Add(structured, "", "", "", []byte(`{"specversion": "0.3", "id": "1", "source": "/", "type": "dev.sandchain.chat.requested", "data": {"message": "hi"}, "x": null}`))
	st, logger := storetest.SQLite(f).Store, slog.New(slog.DiscardHandler)
	svc := service.New(service.Config{
		Store: st, Draining: f.Context(), Limits: service.Limits{CodeBytes: 64, MessageBytes: 64, MaxTimeout: time.Minute, OpenRuns: math.MaxInt},
		Runtime: &function.Runtime{Store: st, Sink: broker.NewBackground(func(context.Context, cloudevents.Event) error { return nil }, logger)},
	})
	f.Fuzz(func(t *testing.T, contentType, id, eventType, prefer string, body []byte) {
		header := http.Header{"Content-Type": {contentType}, "Ce-Specversion": {"1.0"}, "Ce-Id": {id}, "Ce-Source": {"/"}, "Ce-Type": {eventType}, "Prefer": {prefer}}
		if wait, err := preferredWait(header); err == nil && (wait < 0 || wait > time.Hour) {
			t.Errorf("%q waits for %s", prefer, wait)
		}
		var run service.Run
		e, err := parseEvent(header, body)
		if err == nil {
			run, _, err = svc.Runs.Submit(t.Context(), service.Caller{}, e.Submission)
		}
		if err != nil {
			if refusal, ok := errors.AsType[*service.Error](err); !ok || !slices.Contains([]service.Kind{service.Invalid, service.Conflict, service.TooLarge, service.Unsupported}, refusal.Kind) {
				t.Errorf("refused with %v", err)
			}
			return
		}
		stored, err := st.Events.Request(t.Context(), run)
		conversation, _ := st.Conversations.Get(t.Context(), "", run.Workspace)
		if err != nil || run.RequestID == "" || stored.Role == "" || !service.IsPrintable(run.RequestID+run.RequestSource+run.Workspace+conversation.Title) ||
			!json.Valid(stored.Data) || !utf8.Valid(stored.Data) {
			t.Errorf("accepted %+v as %+v: %v", run, stored, err)
		}
	})
}
