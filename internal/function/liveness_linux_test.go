package function_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/function"
	"sandchain/internal/function/broker"
	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/scheduler"
	"sandchain/internal/store"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
)

// unswept is a runtime with no sweeper. Its code takes no sandbox, and each of its questions runs code twice at once.
type unswept struct {
	storetest.Store
	runtime *function.Runtime
	t       *testing.T
	// running is called while code runs.
	running func(*function.Step)
}

func newUnswept(t *testing.T, st storetest.Store, shares scheduler.Limits) *unswept {
	st.Slots.SetLimits(shares)
	u := &unswept{Store: st, t: t, running: func(*function.Step) {}}
	u.runtime = &function.Runtime{Store: st.Store, Logger: slog.New(slog.DiscardHandler)}
	embedded := broker.NewEmbedded(func(ctx context.Context, role string, e cloudevents.Event) error {
		return u.runtime.Handle(ctx, role, u.handle, e.ID())
	}, slog.New(slog.NewTextHandler(t.Output(), nil)))
	u.runtime.Sink = embedded
	t.Cleanup(func() { embedded.Drain(t.Context()) })
	return u
}

func (u *unswept) handle(ctx context.Context, s *function.Step) error {
	switch s.Event.Role {
	case function.Planner:
		s.Emit(event.CodeRequested, "1", event.CodeRequest{Code: "1"})
		s.Emit(event.CodeRequested, "2", event.CodeRequest{Code: "2"})
		return nil
	case function.Specialist:
		if s.Event.Subject == "2" {
			return answer(s)
		}
		return nil
	}
	x, err := record.Load(ctx, u.Store.Store, s.Run, s.Event)
	if err != nil {
		return err
	}
	if _, err := s.Begin(ctx, x); err != nil {
		return err
	}
	u.running(s)
	end, err := x.End(time.Now(), sandbox.Outcome{Status: event.StatusOK}, false)
	s.Complete(end)
	return err
}

func (u *unswept) start(tenant, eventType, workspace string) store.Run {
	admitted, err := u.Runs.Admit(u.t.Context(), store.Request{
		Tenant: tenant, ID: fmt.Sprint(rand.Uint64()), Workspace: workspace, Timeout: time.Hour, MaxOpen: 1000,
		Event: store.Event{Type: eventType, Role: function.Routes[eventType], Data: []byte(`{"code": "1"}`)},
	})
	if err != nil {
		u.t.Fatal(err)
	}
	u.runtime.Publish(u.t.Context(), admitted.Run, admitted.Ready)
	return admitted.Run
}

// wait returns once the run has ended. Its time limit only keeps a broken test from hanging.
func (u *unswept) wait(run store.Run) {
	u.t.Helper()
	ctx, cancel := context.WithTimeout(u.t.Context(), time.Minute)
	defer cancel()
	watch := u.Events.WatchStop(run.ID)
	defer watch.Close()
	for {
		if _, err := u.Events.Result(ctx, run); err == nil {
			return
		}
		if watch.Wait(ctx) != nil {
			queue, _ := u.Steps.Count(u.t.Context())
			u.t.Fatalf("the run of %s in %q never ended: %+v", run.Tenant, run.Workspace, queue)
		}
	}
}

func TestEveryRunEndsWithNoSweeper(t *testing.T) {
	tests := map[string]func(*testing.T, storetest.Store){}
	for seed := range uint64(8) {
		tests[fmt.Sprint("seed ", seed)] = func(t *testing.T, st storetest.Store) { runRandomMix(t, st, rand.New(rand.NewPCG(seed, 0))) }
	}
	storetest.Each(t, tests)
}

func runRandomMix(t *testing.T, st storetest.Store, random *rand.Rand) {
	total, tenants, workspaces := 1+random.IntN(4), 1+random.IntN(4), 1+random.IntN(5)
	u := newUnswept(t, st, scheduler.Limits{Total: total, PerTenant: 1 + random.IntN(total), IdleTimeout: time.Duration(random.IntN(2)) * time.Hour})
	var busy sync.Map
	u.running = func(s *function.Step) {
		if _, taken := busy.LoadOrStore(s.Run.WorkspaceID, true); taken && s.Run.WorkspaceID != "" {
			t.Errorf("two executions ran at once in %q", s.Run.Workspace)
		}
		time.Sleep(time.Duration(s.Event.ID[len(s.Event.ID)-1]%4) * time.Millisecond)
		busy.Delete(s.Run.WorkspaceID)
	}
	var runs []store.Run
	for range 60 {
		tenant, workspace := fmt.Sprint("t", random.IntN(tenants)), fmt.Sprint("w", random.IntN(workspaces))
		switch roll := random.IntN(20); {
		case roll < 4:
			runs = append(runs, u.start(tenant, event.CodeRequested, ""))
		case roll < 13 || len(runs) == 0:
			runs = append(runs, u.start(tenant, event.CodeRequested, workspace))
		case roll < 16:
			runs = append(runs, u.start(tenant, event.ChatRequested, workspace))
		case roll < 18:
			u.wait(runs[len(runs)-1])
		case roll < 19:
			if err := u.runtime.Cancel(t.Context(), runs[len(runs)-1]); err != nil {
				t.Fatal(err)
			}
		default:
			if err := u.Workspaces.Delete(t.Context(), tenant, workspace); err != nil && !errors.Is(err, store.ErrNotFound) {
				t.Fatal(err)
			}
			u.runtime.AfterDelete(t.Context())
		}
	}
	for _, run := range runs {
		u.wait(run)
	}
}

func TestAWorkspaceWithASandboxNeverQueuesAndABacklogGivesWay(t *testing.T) {
	u := newUnswept(t, storetest.SQLite(t), scheduler.Limits{Total: 2, PerTenant: 2, IdleTimeout: time.Hour})
	began, proceed := make(chan string, 10), make(chan struct{})
	u.running = func(s *function.Step) {
		if began <- s.Run.Tenant; s.Run.Tenant != "live" {
			<-proceed
		}
	}
	defer close(proceed)
	queued := func(n int) {
		for queue, _ := u.Steps.Count(t.Context()); queue.Queued != n; queue, _ = u.Steps.Count(t.Context()) {
			time.Sleep(time.Millisecond)
		}
	}
	u.wait(u.start("live", event.CodeRequested, "w"))
	for range 3 {
		u.start("backlog", event.CodeRequested, "w")
	}
	_, _ = <-began, <-began
	u.start("backlog", event.CodeRequested, "")
	queued(1)

	admitted, err := u.Runs.Admit(t.Context(), store.Request{
		Tenant: "live", Workspace: "w", Timeout: time.Hour, MaxOpen: 1, Event: store.Event{Type: event.CodeRequested, Role: function.Interpreter, Data: []byte(`{}`)},
	})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := u.Steps.Acquire(t.Context(), admitted.Ready[0]); err != nil {
		t.Fatal("code in a live workspace: ", err)
	}

	u.start("late", event.CodeRequested, "")
	queued(2)
	proceed <- struct{}{}
	if next := <-began; next != "late" {
		t.Errorf("after one execution of the backlog, %s went next", next)
	}
}
