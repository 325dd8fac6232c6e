package broker_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/function"
	"sandchain/internal/function/broker"
)

func TestAttributesAreEncodedBetweenRoles(t *testing.T) {
	const text, encoded = `a "€" %20`, "a%20%22%E2%82%AC%22%20%2520"
	headers, events := make(chan http.Header, 1), make(chan cloudevents.Event, 1)
	receiver := function.Receive(1<<10, func(_ context.Context, e cloudevents.Event) error { events <- e; return nil })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header.Clone()
		receiver.ServeHTTP(w, r)
	}))
	defer server.Close()

	sent := cloudevents.New()
	sent.SetID(text)
	sent.SetSource("/my%20app")
	sent.SetType("t")
	sent.SetSubject(text)
	sent.SetExtension("requestid", text)
	if err := sent.SetData("application/json; charset=utf-8", []int{1}); err != nil {
		t.Fatal(err)
	}
	if err := broker.NewRemote(server.URL, time.Minute).Send(t.Context(), sent); err != nil {
		t.Fatal(err)
	}
	if h := <-headers; h.Get("Ce-Id") != encoded || h.Get("Ce-Subject") != encoded || h.Get("Ce-Requestid") != encoded || h.Get("Ce-Source") != "/my%2520app" {
		t.Errorf("the headers are %v", h)
	}
	if got := <-events; got.String() != sent.String() {
		t.Errorf("sent %v\ngot %v", sent, got)
	}
}
