package store_test

import (
	"bytes"
	"crypto/rand"
	"database/sql"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
)

func TestContract(t *testing.T) {
	storetest.Each(t, map[string]func(*testing.T, storetest.Store){
		"admission": testAdmission, "leases": testLeases, "joins and endings": testJoinsAndEndings, "order": testOrder,
		"pending once": testPendingOnce, "blobs": testBlobs, "claims": testClaims, "deletion": testDeletion, "later format": testLaterFormat,
		"slots": testSlots, "pruning": testPruning, "changed files": testChangedFiles,
		"file attributes": testFileAttributes, "large events": testLargeEvents,
		"an unheard commit": testUnheardCommit, "shared bodies": testSharedBodies, "changed settings": testChangedSettings,
	})
}

func TestMigrationsMayRace(t *testing.T) {
	url, path := storetest.StartPostgres(t).NewDatabase(t), t.TempDir()+"/db"
	together(8, func(i int) {
		open, at := store.OpenPostgres, url
		if i%2 == 0 {
			open, at = store.OpenSQLite, path
		}
		st, err := open(t.Context(), at)
		if err == nil {
			err = errors.Join(st.Ping(t.Context()), st.Close())
		}
		if err != nil {
			t.Error(err)
		}
	})
}

func together(n int, fn func(int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { fn(i) })
	}
	all.Wait()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// raw changes the database behind the store's back.
func raw(st storetest.Store) *sql.DB { return must(sql.Open(st.Driver, st.DSN)) }

func change(t *testing.T, st storetest.Store, statement string) {
	t.Helper()
	db := raw(st)
	defer db.Close()
	must(db.ExecContext(t.Context(), statement))
}

func count(t *testing.T, st storetest.Store, table string) (n int) {
	t.Helper()
	db := raw(st)
	defer db.Close()
	if err := db.QueryRowContext(t.Context(), "SELECT count(*) FROM "+table).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func request(eventType, workspace string) store.Request {
	return store.Request{
		Tenant: "t", Source: "/test", ID: rand.Text(), Workspace: workspace, Timeout: time.Hour, MaxOpen: 100,
		Event: store.Event{Type: eventType, Role: "role", Data: []byte(`{}`)},
	}
}

func lease(t *testing.T, st storetest.Store, r store.Request) *store.Lease {
	return must(st.Steps.Acquire(t.Context(), must(st.Runs.Admit(t.Context(), r)).Ready[0]))
}

var ending = store.Commit{Events: []store.Event{{Type: "end", Terminal: true, Data: []byte(`{}`)}}}

func testAdmission(t *testing.T, st storetest.Store) {
	r := request(event.CodeRequested, "w")
	var firsts atomic.Int32
	together(20, func(int) { firsts.Add(int32(len(must(st.Runs.Admit(t.Context(), r)).Ready))) })
	if runs := count(t, st, "runs"); firsts.Load() != 1 || runs != 1 {
		t.Errorf("twenty copies gave %d events to publish, and %d runs", firsts.Load(), runs)
	}
	r.Digest = "other"
	if _, err := st.Runs.Admit(t.Context(), r); !errors.Is(err, store.ErrConflict) {
		t.Errorf("other data: %v", err)
	}
	r.Tenant = "u"
	if _, err := st.Runs.Get(t.Context(), "t", must(st.Runs.Admit(t.Context(), r)).Run.ID); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("another tenant's run: %v", err)
	}
	var refused atomic.Int32
	together(10, func(int) {
		r := request(event.CodeRequested, "")
		r.MaxOpen = 4
		if _, err := st.Runs.Admit(t.Context(), r); errors.Is(err, store.ErrOverloaded) {
			refused.Add(1)
		}
	})
	if refused.Load() != 7 {
		t.Errorf("with room for 3, %d of 10 were refused", refused.Load())
	}
}

func testLeases(t *testing.T, st storetest.Store) {
	ctx := t.Context()
	first := lease(t, st, request(event.CodeRequested, ""))
	if _, err := st.Steps.Acquire(ctx, first.Event); !errors.Is(err, store.ErrStepBusy) || len(must(st.Steps.Due(ctx, 10))) > 0 {
		t.Errorf("a held step: %v", err)
	}
	change(t, st, `UPDATE steps SET lease_until = 1, due_at = 1`)
	if due, again := must(st.Steps.Due(ctx, 10)), must(st.Steps.Due(ctx, 10)); len(due) != 1 || len(again) != 0 {
		t.Errorf("a lapsed step was due as %v, then %v", due, again)
	}
	second := must(st.Steps.Acquire(ctx, first.Event))
	_, commitErr := st.Steps.Commit(ctx, first, ending)
	for _, err := range []error{commitErr, st.Steps.Renew(ctx, first), st.Steps.Progress(ctx, first, nil), st.Executions.Begin(ctx, first, store.Start{}), st.Steps.Release(ctx, first, 0, nil)} {
		if !errors.Is(err, store.ErrLeaseLost) {
			t.Errorf("a write under a lost lease: %v", err)
		}
	}
	must(st.Steps.Commit(ctx, second, ending))
	if _, err := st.Steps.Acquire(ctx, first.Event); !errors.Is(err, store.ErrStepDone) || second.Attempt != 2 || len(must(st.Steps.Outputs(ctx, first.Event))) != 1 {
		t.Errorf("after attempt %d: %v", second.Attempt, err)
	}
}

func testJoinsAndEndings(t *testing.T, st storetest.Store) {
	ctx := t.Context()
	first := lease(t, st, request(event.ChatRequested, "c"))
	task := store.Event{Type: "task", Role: "role", Data: []byte(`{}`)}
	tasks := must(st.Steps.Commit(ctx, first, store.Commit{Events: []store.Event{task, task, task, task, task, task}}))
	join := store.Event{ID: store.DeriveID(first.Run.ID, "join"), Type: "join", Data: []byte(`{}`)}
	together(3, func(i int) {
		must(st.Steps.Commit(ctx, must(st.Steps.Acquire(ctx, tasks[i])), store.Commit{Events: []store.Event{join}}))
	})
	together(3, func(i int) { must(st.Steps.Commit(ctx, must(st.Steps.Acquire(ctx, tasks[3+i])), ending)) })
	var types []string
	for i, e := range must(st.Events.List(ctx, first.Run, 0, 100)) {
		if types = append(types, e.Type); e.Seq != int64(i+1) {
			t.Errorf("event %d is numbered %d", i+1, e.Seq)
		}
	}
	if got := strings.Join(types[1:], " "); got != "task task task task task task join end" {
		t.Error(got)
	}
}

func testOrder(t *testing.T, st storetest.Store) {
	ctx := t.Context()
	for _, eventType := range []string{event.CodeRequested, event.ChatRequested} {
		held := lease(t, st, request(eventType, eventType))
		var waiting []store.Run
		for range 3 {
			a := must(st.Runs.Admit(ctx, request(eventType, eventType)))
			if _, err := st.Steps.Acquire(ctx, must(st.Events.Request(ctx, a.Run))); len(a.Ready) > 0 || !errors.Is(err, store.ErrStepBusy) {
				t.Errorf("%s went out of turn: %v", eventType, err)
			}
			waiting = append(waiting, a.Run)
		}
		for _, run := range waiting {
			published := must(st.Steps.Commit(ctx, held, ending))
			if len(published) != 2 || published[1].RunID != run.ID {
				t.Fatalf("an ending published %+v", published)
			}
			held = must(st.Steps.Acquire(ctx, published[1]))
		}
	}
}

func testPendingOnce(t *testing.T, st storetest.Store) {
	held := lease(t, st, request(event.CodeRequested, ""))
	var begun atomic.Int32
	together(4, func(int) {
		if st.Executions.Begin(t.Context(), held, store.Start{ID: rand.Text(), Code: []byte("1"), Meta: []byte("{}")}) == nil {
			begun.Add(1)
		}
	})
	if entries := count(t, st, "record_entries"); begun.Load() != 1 || entries != 1 {
		t.Errorf("%d began, with %d entries", begun.Load(), entries)
	}
}

func testBlobs(t *testing.T, st storetest.Store) {
	ctx, limits := t.Context(), sandbox.DefaultLimits()
	const chunk = 256 << 10
	for _, size := range []int{0, 1, chunk - 1, chunk, chunk + 1, 3 * chunk} {
		content := make([]byte, size)
		_, _ = rand.Read(content)
		together(2, func(i int) {
			must(st.Workspaces.Upload(ctx, "t", []string{"v", "w"}[i], "f", bytes.NewReader(content), limits))
		})
		f := must(st.Workspaces.File(ctx, "t", "w", "f"))
		if !bytes.Equal(must(io.ReadAll(must(st.Blobs.Open(ctx, "t", f.SHA256)))), content) {
			t.Errorf("%d bytes came back changed", size)
		}
		if _, err := st.Blobs.Open(ctx, "u", f.SHA256); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("another tenant's blob: %v", err)
		}
	}
	before := count(t, st, "chunks")
	broken := io.MultiReader(bytes.NewReader(make([]byte, 2*chunk)), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := st.Workspaces.Upload(ctx, "t", "w", "f", broken, limits); err == nil || count(t, st, "chunks") != before {
		t.Errorf("a broken upload gave %v, and left chunks", err)
	}
	for i, want := range []int{3, 3, 0} {
		if err := st.Blobs.Collect(ctx, time.Now().Add(time.Hour)); err != nil || count(t, st, "chunks") != want {
			t.Errorf("with %d workspaces deleted, %d chunks stay, not %d: %v", i, count(t, st, "chunks"), want, err)
		}
		_ = st.Workspaces.Delete(ctx, "t", []string{"v", "w", "w"}[i])
	}
}

func testClaims(t *testing.T, st storetest.Store) {
	ctx := t.Context()
	held := lease(t, st, request(event.CodeRequested, "w"))
	names := []string{must(st.Workspaces.Get(ctx, "t", "w")).Claim, "ownerless"}
	if idle := must(st.Slots.IdleClaims(ctx, names, false)); len(idle) != 1 || idle[0].Name != "ownerless" {
		t.Fatalf("idle: %+v", idle)
	}
	must(st.Steps.Commit(ctx, held, ending))
	idle := must(st.Slots.IdleClaims(ctx, names, false))[1]
	held = lease(t, st, request(event.CodeRequested, "w"))
	if must(st.Slots.RetireClaim(ctx, idle)) != nil {
		t.Error("a claim was retired while code needed it")
	}
	must(st.Steps.Commit(ctx, held, ending))
	w := must(st.Workspaces.Get(ctx, "t", "w"))
	use := must(st.Workspaces.Use(ctx, w))
	if idle = must(st.Slots.IdleClaims(ctx, names, false))[1]; must(st.Slots.RetireClaim(ctx, idle)) != nil {
		t.Error("a claim was retired while a request was using it")
	}
	use.Release()
	saving := must(st.Workspaces.HoldFolder(ctx, w))
	if _, err := st.Workspaces.HoldFolder(ctx, w); !errors.Is(err, store.ErrStepBusy) || must(st.Slots.RetireClaim(ctx, idle)) != nil {
		t.Errorf("two held the folder at once: %v", err)
	}
	saving.Release()
	pausing := must(st.Slots.RetireClaim(ctx, idle))
	if w = must(st.Workspaces.Get(ctx, "t", "w")); pausing == nil || w.Claim == idle.Name || !w.Saving {
		t.Fatalf("an idle claim was kept: %+v", w)
	}
	if len(must(st.Slots.IdleClaims(ctx, names[:1], false))) != 0 {
		t.Error("a claim could be released in the middle of its pause")
	}
	if pausing.Release(); len(must(st.Slots.IdleClaims(ctx, names[:1], false))) != 1 {
		t.Error("a retired claim is kept for ever")
	}
}

func testDeletion(t *testing.T, st storetest.Store) {
	held := lease(t, st, request(event.CodeRequested, "w"))
	if err := st.Workspaces.Delete(t.Context(), "t", "w"); err != nil || !must(st.Runs.Get(t.Context(), "t", held.Run.ID)).Cancelled {
		t.Errorf("deleting a workspace did not cancel its run: %v", err)
	}
}

func testLaterFormat(t *testing.T, st storetest.Store) {
	change(t, st, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
	open := map[string]func() (*store.Store, error){
		"sqlite": func() (*store.Store, error) { return store.OpenSQLite(t.Context(), st.DSN) },
		"pgx":    func() (*store.Store, error) { return store.OpenPostgres(t.Context(), st.DSN) },
	}[st.Driver]
	if _, err := open(); err == nil || !strings.Contains(err.Error(), "later release") {
		t.Error(err)
	}
}
