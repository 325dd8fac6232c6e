package broker_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/function"
	"sandchain/internal/function/broker"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

var quiet = slog.New(slog.DiscardHandler)

func envelope(id, eventType, role string) cloudevents.Event {
	return function.Envelope(store.Run{}, store.Event{ID: id, RunID: "run", Type: eventType, Role: role, Time: time.Unix(1, 0), Data: []byte(`{"a":1}`)})
}

func TestCopiesDuringADeliveryBecomeOneMoreDelivery(t *testing.T) {
	for copies, want := range map[int]int32{0: 1, 1: 2, 50: 2} {
		var deliveries atomic.Int32
		release := make(chan struct{})
		b := broker.NewBackground(func(context.Context, cloudevents.Event) error {
			deliveries.Add(1)
			<-release
			return nil
		}, quiet)
		for range 1 + copies {
			_ = b.Send(t.Context(), envelope("e", event.CodeRequested, function.Interpreter))
		}
		close(release)
		if b.Drain(t.Context()); deliveries.Load() != want {
			t.Errorf("%d copies gave %d deliveries, want %d", copies, deliveries.Load(), want)
		}
	}
}

func TestTheEmbeddedBrokerDeliversOnlyWhatARoleMustActOn(t *testing.T) {
	delivered := make(chan string, 10)
	b := broker.NewEmbedded(func(_ context.Context, role string, e cloudevents.Event) error {
		delivered <- e.ID() + " to " + role
		return nil
	}, quiet)
	_ = b.Send(t.Context(), envelope("for a specialist", event.CodeCompleted, function.Specialist))
	_ = b.Send(t.Context(), envelope("terminal", event.CodeCompleted, ""))
	_ = b.Send(t.Context(), envelope("for the wrong role", event.CodeRequested, function.Critic))
	_ = b.Send(t.Context(), envelope("of no known type", "other", function.Critic))
	b.Drain(t.Context())
	_ = b.Send(t.Context(), envelope("after the drain", event.CodeRequested, function.Interpreter))
	b.Drain(t.Context())
	if len(delivered) != 1 || <-delivered != "for a specialist to specialist" {
		t.Errorf("%d more were delivered, or the wrong one", len(delivered))
	}
}

func TestADrainThatRunsOutOfTimeInterruptsDeliveries(t *testing.T) {
	var cause error
	b := broker.NewBackground(func(ctx context.Context, _ cloudevents.Event) error {
		<-ctx.Done()
		cause = context.Cause(ctx)
		return cause
	}, quiet)
	_ = b.Send(t.Context(), envelope("e", event.CodeRequested, function.Interpreter))
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	if b.Drain(expired); !errors.Is(cause, function.ErrStopping) {
		t.Error(cause)
	}
}

func TestARemoteBrokersRefusalIsAnError(t *testing.T) {
	var got cloudevents.Event
	server := httptest.NewServer(function.Receive(1<<20, func(_ context.Context, e cloudevents.Event) error {
		if got = e; e.ID() == "refused" {
			return errors.New("no thanks")
		}
		return nil
	}))
	defer server.Close()
	remote := broker.NewRemote(server.URL, time.Minute)
	if err := remote.Send(t.Context(), envelope("e", event.CodeRequested, function.Interpreter)); err != nil || string(got.Data()) != `{"a":1}` || got.Extensions()[function.Next] != function.Interpreter {
		t.Errorf("%v: %s", err, got)
	}
	err := remote.Send(t.Context(), envelope("refused", event.CodeRequested, function.Interpreter))
	if err == nil || !strings.Contains(err.Error(), http.StatusText(http.StatusServiceUnavailable)) || !strings.Contains(err.Error(), "no thanks") {
		t.Error(err)
	}
}
