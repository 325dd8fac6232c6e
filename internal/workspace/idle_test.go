package workspace

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"sandchain/internal/function"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
)

type oneClaim struct {
	sandbox.Backend
	name     string
	released bool
}

func (b *oneClaim) Claims(context.Context) ([]string, error) { return []string{b.name}, nil }

func (b *oneClaim) Attach(context.Context, string) (sandbox.Sandbox, error) {
	return nil, sandbox.ErrGone
}

func (b *oneClaim) Release(_ context.Context, name string) error {
	b.released = name == b.name
	return nil
}

func TestAWorkspaceKeepsItsSandboxUntilJustPastTheIdleLimit(t *testing.T) {
	ctx, st := t.Context(), storetest.SQLite(t).Store
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	admitted, err := st.Runs.Admit(ctx, store.Request{
		Tenant: "t", Source: "/s", ID: "1", Workspace: "w", Timeout: time.Hour, MaxOpen: 1,
		Event: store.Event{Type: event.CodeRequested, Role: function.Interpreter, Data: []byte("{}")},
	})
	must(err)
	lease, err := st.Steps.Acquire(ctx, admitted.Ready[0])
	must(err)
	_, err = st.Steps.Commit(ctx, lease, store.Commit{})
	must(err)
	workspace, err := st.Workspaces.Get(ctx, "t", "w")
	must(err)

	backend := &oneClaim{name: workspace.Claim}
	for _, past := range []time.Duration{0, time.Millisecond} {
		m := New(Config{Store: st, Backend: backend, Logger: slog.New(slog.DiscardHandler)})
		must(errors.Join(m.ReleaseIdle(ctx, admitted.Run.CreatedAt.Add(past)), m.Close()))
		if backend.released != (past > 0) {
			t.Errorf("%s past the limit, released: %t", past, backend.released)
		}
	}
}
