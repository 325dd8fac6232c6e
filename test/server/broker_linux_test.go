package server

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/function"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func TestTheGatewayAdmitsFromABrokerAndEndsItsDeadLetters(t *testing.T) {
	published := make(chan cloudevents.Event, 100)
	broker := httptest.NewServer(function.Receive(1<<20, func(_ context.Context, e cloudevents.Event) error { published <- e; return nil }))
	t.Cleanup(broker.Close)
	address := freeAddress(t)
	servertest.Launch(t, servertest.Command(t, []string{"PORT=127.0.0.1:0", "K_SINK=" + broker.URL, "SANDCHAIN_INTERNAL_ADDR=" + address}, "function", function.Gateway))
	inside := servertest.NewUser(t, "http://"+address, "")
	deliver := func(path string, e cloudevents.Event) {
		t.Helper()
		body, _ := e.MarshalJSON()
		if reply := inside.Do(http.MethodPost, path, string(body), "Content-Type: "+cloudevents.ApplicationCloudEventsJSON); reply.Status != http.StatusAccepted {
			t.Fatal(reply)
		}
	}

	inside.Do(http.MethodPost, "/inbound", `{"message": "Why?"}`, append(servertest.EventHeaders(event.ChatRequested), "Ce-Id: outside")...)
	logged := <-published
	deliver("/inbound", logged) // Our own copy passes the same Trigger, and must start no second run.
	logged.SetExtension("knativeerrorcode", 503)
	deliver("/dead-letter", logged)
	end := <-published
	for end.ID() == logged.ID() { // from the sweeper
		end = <-published
	}
	if end.Type() != event.ChatFailed || end.Extensions()[event.RequestID] != "outside" || !strings.Contains(string(end.Data()), "planner (HTTP 503)") {
		t.Error(end)
	}
}
