package function_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/function"
	"sandchain/internal/function/functiontest"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

func planner(t *testing.T, handler function.Handler) *functiontest.Harness {
	return functiontest.New(t, map[string]function.Handler{function.Planner: handler})
}

func answer(s *function.Step) error {
	s.Emit(event.ChatAnswered, "", event.Answer{Answer: "done"})
	return nil
}

func failure(t *testing.T, harness *functiontest.Harness, run store.Run) string {
	t.Helper()
	end := harness.Wait(run)
	if end.Type != event.ChatFailed {
		t.Fatalf("the run ended in %s", end.Type)
	}
	return functiontest.Data[event.Failure](t, end).Error
}

type sinkFunc func(cloudevents.Event)

func (f sinkFunc) Send(_ context.Context, e cloudevents.Event) error { f(e); return nil }

func TestADuplicatePublishesTheLoggedOutputsAndCallsNoRole(t *testing.T) {
	var calls int
	handler := func(_ context.Context, s *function.Step) error { calls++; return answer(s) }
	harness := functiontest.New(t, nil)
	var published []string
	runtime := &function.Runtime{Store: harness.Store.Store, Logger: harness.Runtime.Logger, Sink: sinkFunc(func(e cloudevents.Event) { published = append(published, e.ID()) })}
	run := harness.Ask("c", "?")
	id := harness.Events(run)[0].ID
	for _, delivery := range [][2]string{{function.Critic, id}, {function.Planner, "never-logged"}, {function.Planner, id}, {function.Planner, id}} {
		if err := runtime.Handle(t.Context(), delivery[0], handler, delivery[1]); err != nil {
			t.Fatal(err)
		}
	}
	if calls != 1 || len(published) != 2 || published[0] != published[1] || published[0] != harness.Wait(run).ID {
		t.Errorf("%d calls published %v", calls, published)
	}
}

func TestOnlyTheBrokersTenantPublishesDataAndOnlyALittle(t *testing.T) {
	var last cloudevents.Event
	runtime := &function.Runtime{BrokerTenant: "open", Sink: sinkFunc(func(e cloudevents.Event) { last = e })}
	for _, test := range []struct {
		tenant string
		size   int
		inline bool
	}{{"open", 64 << 10, true}, {"open", 64<<10 + 1, false}, {"other", 2, false}} {
		runtime.Publish(t.Context(), store.Run{Tenant: test.tenant}, []store.Event{{ID: "e", RunID: "r", Data: make([]byte, test.size)}})
		if _, referred := last.Extensions()["dataref"]; referred == test.inline || (len(last.Data()) > 0) != test.inline {
			t.Errorf("%+v was published with %d bytes and %v", test, len(last.Data()), last.Extensions())
		}
	}
}

func TestAFailedAttemptIsForgotten(t *testing.T) {
	var calls atomic.Int32
	harness := planner(t, func(_ context.Context, s *function.Step) error {
		switch calls.Add(1) {
		case 1:
			s.Emit(event.PlanMade, "", event.Plan{})
			return errors.New("not yet")
		case 2:
			panic("nor now")
		case 3, 4, 5, 6:
			return function.ErrBusy // more often than a step may fail
		}
		return answer(s)
	})
	run := harness.Ask("c", "?")
	if end := harness.Wait(run); end.Type != event.ChatAnswered || len(harness.Events(run)) != 2 {
		t.Errorf("%s, after %d events", end.Data, len(harness.Events(run)))
	}
}

func TestARunThatCannotGoOnEndsWithTheReason(t *testing.T) {
	for want, handler := range map[string]function.Handler{
		"failed 5 times: broken": func(context.Context, *function.Step) error { return errors.New("broken") },
		"hopeless":               func(context.Context, *function.Step) error { return function.Fail(errors.New("hopeless")) },
		"more than 500 steps":    func(_ context.Context, s *function.Step) error { s.Emit(function.PlanRetried, "", 0); return nil },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			harness := planner(t, handler)
			if got := failure(t, harness, harness.Ask("c", "?")); !strings.Contains(got, want) {
				t.Error(got)
			}
		})
	}
}

func TestCancelInterruptsAStepAndEndsOneThatWaits(t *testing.T) {
	harness := planner(t, func(ctx context.Context, s *function.Step) error {
		s.Stream("begun")
		<-ctx.Done()
		return ctx.Err()
	})
	working, waiting := harness.Ask("c", "first"), harness.Ask("c", "second")
	harness.WaitFor(working, event.AnswerDelta)
	for _, run := range []store.Run{waiting, working} {
		if err := harness.Runtime.Cancel(t.Context(), run); err != nil {
			t.Fatal(err)
		}
		if got := failure(t, harness, run); !strings.Contains(got, "cancelled") {
			t.Error(got)
		}
	}
}

func TestTheSweeperEndsAnOverdueRun(t *testing.T) {
	harness := functiontest.New(t, nil)
	admitted, err := harness.Store.Runs.Admit(t.Context(), store.Request{
		Tenant: functiontest.Tenant, MaxOpen: 1, Event: store.Event{Type: event.CodeRequested, Role: function.Interpreter, Data: []byte(`{"code": "1"}`)},
	})
	if err != nil {
		t.Fatal(err)
	}
	if result := functiontest.Data[event.Result](t, harness.Wait(admitted.Run)); result.Status != event.StatusNotRun || !strings.Contains(result.Reason, "deadline") {
		t.Errorf("%+v", result)
	}
}
