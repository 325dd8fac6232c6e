package gateway

import (
	"encoding/json"
	"errors"
	"net/http"
	"testing"
	"time"
	"unicode/utf8"

	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// FuzzEvent holds that an event is either refused as the client's fault, or is fit to store.
func FuzzEvent(f *testing.F) {
	const structured = "application/cloudevents+json"
	f.Add("application/json", "1", event.CodeRequested, "wait=1", []byte(`{"code": "1", "workspace": "w", "timeout_seconds": 1e-9}`))
	f.Add("text/json; charset=utf-8", "%00", event.ChatRequested, `a, wait="1e999"`, []byte(`{"message": "\u0000\ud800"}`))
	f.Add(structured, "", "", "wait=NaN", []byte(`{"specversion": "1.0", "id": "1", "source": "/", "type": "dev.sandchain.code.requested", "data_base64": "eyJjb2RlIjoiMSJ9"}`))
	f.Add(structured, "", "", "", []byte(`{"specversion": "0.3", "id": "1", "source": "/", "type": "dev.sandchain.chat.requested", "data": {"message": "hi"}, "x": null}`))
	limits := Limits{CodeBytes: 64, MessageBytes: 64, MaxTimeout: time.Minute}
	f.Fuzz(func(t *testing.T, contentType, id, eventType, prefer string, body []byte) {
		header := http.Header{"Content-Type": {contentType}, "Ce-Specversion": {"1.0"}, "Ce-Id": {id}, "Ce-Source": {"/"}, "Ce-Type": {eventType}, "Prefer": {prefer}}
		if wait, err := preferredWait(header); err == nil && (wait < 0 || wait > time.Hour) {
			t.Errorf("%q waits for %s", prefer, wait)
		}
		var request store.Request
		e, err := parseEvent(header, body)
		if err == nil {
			request, err = limits.request(store.Key{}, e)
		}
		if err != nil {
			if p, ok := errors.AsType[*problem](err); !ok || p.Status/100 != 4 {
				t.Errorf("refused with %v", err)
			}
			return
		}
		if request.ID == "" || request.Event.Role == "" || !isPlain(request.ID+request.Source+request.Workspace+request.Title) ||
			!json.Valid(request.Event.Data) || !utf8.Valid(request.Event.Data) {
			t.Errorf("accepted %+v", request)
		}
	})
}
