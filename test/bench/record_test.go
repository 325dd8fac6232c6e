package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"sandchain/internal/function"
	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

// withRecord serves a data folder that holds n executions, each with its run, events and bodies. They are
// written through the store as the interpreter writes them, but no sandbox is spent on them.
func withRecord(b *testing.B, n int64) *servertest.Server {
	ctx, dir := b.Context(), b.TempDir()
	st, err := store.OpenSQLite(ctx, filepath.Join(dir, "sandchain.db"))
	if err != nil {
		b.Fatal(err)
	}
	key, err := record.FolderKey(ctx, dir, st)
	if err != nil || st.Record.SignWith(ctx, key.Signer, key.Public) != nil {
		b.Fatal("cannot sign: ", err)
	}
	var made atomic.Int64
	together(64, func() {
		for i := made.Add(1); i <= n && !b.Failed(); i = made.Add(1) {
			if err := addExecution(ctx, st, i); err != nil {
				b.Error(err)
			}
		}
	})
	if err := st.Close(); err != nil {
		b.Fatal(err)
	}
	return servertest.StartIn(b, dir, "SANDBOX_POOL_SIZE=")
}

func addExecution(ctx context.Context, st *store.Store, i int64) error {
	admitted, err := st.Runs.Admit(ctx, store.Request{
		Tenant: "default", Source: "/bench", ID: rand.Text(), Timeout: time.Hour, MaxOpen: 1000,
		Event: store.Event{Type: event.CodeRequested, Role: function.Interpreter, Data: fmt.Appendf(nil, `{"code":"print(%d)"}`, i)},
	})
	if err != nil {
		return err
	}
	lease, err := st.Steps.Acquire(ctx, admitted.Ready[0])
	if err != nil {
		return err
	}
	x, err := record.Load(ctx, st, lease.Run, lease.Event)
	if err != nil {
		return err
	}
	end, endErr := x.End(time.Now(), sandbox.Outcome{Status: event.StatusOK, Stdout: fmt.Sprintln(i)}, false)
	_, err = st.Steps.Commit(ctx, lease, store.Commit{Finish: &end.Finish, Events: []store.Event{{Type: event.CodeCompleted, Terminal: true, Data: end.Data}}})
	return errors.Join(endErr, err)
}

func BenchmarkLongRecord(b *testing.B) {
	long, short := withRecord(b, 100_000), withRecord(b, 1_000)
	page := func(s *servertest.Server) measurement { return timed(func() { s.Get("/v1/executions") }) }
	times := interleave(50, ours(b, long, "", printWork), ours(b, short, "", printWork), page(long), page(short))
	within("100,000 on record: an execution", times[0], "1,000 on record", times[1], 1.2)
	within("100,000 on record: first page of history", times[2], "1,000 on record", times[3], 1.2)
}
