package store_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/scheduler"
	"sandchain/internal/store"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
)

func testSlots(t *testing.T, st storetest.Store) {
	ctx := t.Context()
	st.Slots.SetLimits(scheduler.Limits{Total: 3, PerTenant: 3, IdleTimeout: time.Hour})
	leases := make([]*store.Lease, 12)
	together(len(leases), func(i int) {
		l, err := st.Steps.Acquire(ctx, must(st.Runs.Admit(ctx, request(event.CodeRequested, ""))).Ready[0])
		if err == nil {
			leases[i] = l
		} else if !errors.Is(err, store.ErrStepQueued) {
			t.Error(err)
		}
	})
	if leases = slices.DeleteFunc(leases, func(l *store.Lease) bool { return l == nil }); len(leases) != 3 || len(must(st.Slots.Dispatch(ctx))) > 0 {
		t.Fatalf("%d steps got one of 3 slots, or more were dispatched", len(leases))
	}
	late := request(event.CodeRequested, "w")
	late.Tenant = "late"
	e := must(st.Runs.Admit(ctx, late)).Ready[0]
	must(st.Steps.Commit(ctx, leases[0], ending))
	if _, err := st.Steps.Acquire(ctx, e); !errors.Is(err, store.ErrStepQueued) {
		t.Fatalf("a step passed the queue: %v", err)
	}
	granted := make([][]string, 4)
	together(len(granted), func(i int) { granted[i] = must(st.Slots.Dispatch(ctx)) })
	if got := slices.Concat(granted...); !slices.Equal(got, []string{e.ID}) {
		t.Errorf("the free slot went to %v, want %s", got, e.ID)
	}
	must(st.Steps.Acquire(ctx, e))
}

func testPruning(t *testing.T, st storetest.Store) {
	ctx := t.Context()
	for _, name := range []string{"unused", "answered", "asking", "running"} {
		must(st.Workspaces.Upload(ctx, "t", name, "f", strings.NewReader(name), sandbox.DefaultLimits()))
	}
	must(st.Steps.Commit(ctx, lease(t, st, request(event.ChatRequested, "answered")), ending))
	lease(t, st, request(event.ChatRequested, "asking"))
	lease(t, st, request(event.CodeRequested, "running"))
	left := func(before time.Duration) []int {
		if err := errors.Join(st.Prune(ctx, time.Now().Add(before)), st.Blobs.Collect(ctx, time.Now().Add(time.Hour))); err != nil {
			t.Fatal(err)
		}
		return []int{count(t, st, "runs"), count(t, st, "events"), count(t, st, "conversations"), count(t, st, "workspaces"), count(t, st, "blobs")}
	}
	if got := left(-time.Hour); !slices.Equal(got, []int{3, 4, 2, 4, 4}) {
		t.Errorf("with nothing old: %v", got)
	}
	if got := left(time.Hour); !slices.Equal(got, []int{2, 2, 1, 2, 2}) {
		t.Errorf("with all old, and two runs unfinished: %v", got)
	}
}
