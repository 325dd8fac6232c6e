// Package functiontest runs handlers on a real store, with the embedded broker and the sweeper.
package functiontest

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/function"
	"sandchain/internal/function/broker"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
)

// Tenant owns all that a Harness makes.
const Tenant = "default"

// timeout only keeps a broken test from hanging.
const timeout = 2 * time.Minute

// Harness is a running system with some of the roles. An event for any other role is left in the log.
type Harness struct {
	Store   storetest.Store
	Runtime *function.Runtime

	t testing.TB
}

// New starts the given roles on a new SQLite store.
func New(t testing.TB, roles map[string]function.Handler) *Harness {
	t.Helper()
	return On(t, storetest.SQLite(t), roles)
}

// On starts the given roles on a store. The map is read at each delivery.
func On(t testing.TB, st storetest.Store, roles map[string]function.Handler) *Harness {
	t.Helper()
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	runtime := &function.Runtime{Store: st.Store, BrokerTenant: Tenant, Logger: logger}
	embedded := broker.NewEmbedded(func(ctx context.Context, role string, e cloudevents.Event) error {
		if roles[role] == nil {
			return nil
		}
		return runtime.Handle(ctx, role, roles[role], e.ID())
	}, logger)
	runtime.Sink = embedded
	var sweeper sync.WaitGroup
	sweeper.Go(func() {
		for ctx := t.Context(); ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			if err := runtime.Sweep(ctx); err != nil && ctx.Err() == nil {
				t.Log("sweep:", err)
			}
		}
	})
	t.Cleanup(func() {
		sweeper.Wait()
		embedded.Drain(t.Context())
	})
	return &Harness{Store: st, Runtime: runtime, t: t}
}

// Ask starts a question.
func (r *Harness) Ask(conversation, message string) store.Run {
	r.t.Helper()
	return r.start(event.ChatRequested, conversation, event.ChatRequest{Message: message, Conversation: conversation})
}

// Exec starts a request to run code.
func (r *Harness) Exec(request event.CodeRequest) store.Run {
	r.t.Helper()
	return r.start(event.CodeRequested, request.Workspace, request)
}

func (r *Harness) start(eventType, workspace string, data any) store.Run {
	r.t.Helper()
	encoded, err := json.Marshal(data)
	r.must(err)
	admitted, err := r.Store.Runs.Admit(r.t.Context(), store.Request{
		Tenant: Tenant, Source: "/test", ID: rand.Text(), Workspace: workspace, Timeout: time.Hour, MaxOpen: 1000,
		Event: store.Event{Type: eventType, Role: function.Routes[eventType], Data: encoded},
	})
	r.must(err)
	r.Runtime.Publish(r.t.Context(), admitted.Run, admitted.Ready)
	return admitted.Run
}

// Upload puts a file in a workspace.
func (r *Harness) Upload(workspace, name string, content []byte) {
	r.t.Helper()
	_, err := r.Store.Workspaces.Upload(r.t.Context(), Tenant, workspace, name, bytes.NewReader(content), sandbox.DefaultLimits())
	r.must(err)
}

// Wait returns the run's terminal event, once it has one.
func (r *Harness) Wait(run store.Run) store.Event {
	r.t.Helper()
	return r.await(run, "its end", func(e store.Event) bool { return e.Terminal })
}

// WaitFor returns the run's first event of a type, once it has one.
func (r *Harness) WaitFor(run store.Run, eventType string) store.Event {
	r.t.Helper()
	return r.await(run, eventType, func(e store.Event) bool { return e.Type == eventType })
}

func (r *Harness) await(run store.Run, what string, matches func(store.Event) bool) store.Event {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), timeout)
	defer cancel()
	watch := r.Store.Events.WatchLog(run.ID)
	defer watch.Close()
	for {
		var last store.Event
		for _, last = range r.Events(run) {
			if matches(last) {
				return last
			}
		}
		if last.Terminal || errors.Is(watch.Wait(ctx), context.DeadlineExceeded) {
			r.t.Fatalf("the run did not reach %s; its last event is %s %s", what, last.Type, last.Data)
		}
	}
}

// Events returns the run's events so far: all of them, or those of one type.
func (r *Harness) Events(run store.Run, eventType ...string) []store.Event {
	r.t.Helper()
	all, err := r.Store.Events.List(r.t.Context(), run, 0, 1_000_000)
	r.must(err)
	var events []store.Event
	for _, e := range all {
		if len(eventType) == 0 || e.Type == eventType[0] {
			events = append(events, e)
		}
	}
	return events
}

// Data returns an event's data as a T.
func Data[T any](t testing.TB, e store.Event) (data T) {
	t.Helper()
	if err := e.Decode(&data); err != nil {
		t.Fatal(err)
	}
	return data
}

func (r *Harness) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
