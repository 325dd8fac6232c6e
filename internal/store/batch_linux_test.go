package store_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"

	"sandchain/internal/store"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
)

// A commit whose reply is lost leaves the run further on than its lease believes.
func testUnheardCommit(t *testing.T, st storetest.Store) {
	ctx, held := t.Context(), lease(t, st, request(event.CodeRequested, ""))
	change(t, st, `INSERT INTO events SELECT 'unheard', tenant, run_id, 2, '', 'unheard', '', '', 0, 0, digest, data FROM events`)
	change(t, st, `UPDATE runs SET last_seq = 2`)
	if err := st.Executions.Begin(ctx, held, store.Start{ID: "x", Code: []byte("1"), Meta: []byte("{}")}, store.Event{Type: "started", Data: []byte("{}")}); err != nil {
		t.Fatal(err)
	}
	must(st.Steps.Commit(ctx, held, ending))
	var log []string
	for _, e := range must(st.Events.List(ctx, held.Run, 1, 100)) {
		log = append(log, fmt.Sprint(e.Seq, e.Type))
	}
	if got, entries := strings.Join(log, " "), count(t, st, "record_entries"); got != "2unheard 3started 4end" || entries != 1 {
		t.Errorf("the log has %s, and the record %d entries", got, entries)
	}
}

// Executions that store the same blobs in opposite orders must not deadlock.
func testSharedBodies(t *testing.T, st storetest.Store) {
	bodies := [][]byte{[]byte(strings.Repeat("a", 300<<10)), []byte(strings.Repeat("b", 300<<10))}
	together(8, func(i int) {
		for range 2 {
			held := lease(t, st, request(event.CodeRequested, ""))
			if err := st.Executions.Begin(t.Context(), held, store.Start{ID: rand.Text(), Code: bodies[i%2], Meta: bodies[1-i%2]}); err != nil {
				t.Error(err)
			}
		}
	})
	if blobs, chunks := count(t, st, "blobs"), count(t, st, "chunks"); blobs != 2 || chunks != 4 {
		t.Errorf("two bodies became %d blobs of %d chunks", blobs, chunks)
	}
}

func testChangedSettings(t *testing.T, st storetest.Store) {
	ctx, r := t.Context(), request(event.CodeRequested, "w")
	must(st.Tenants.Update(ctx, "t", func(set *store.Tenant) error {
		set.OpenRuns, set.AllowedDomains = 3, new("example.com")
		return nil
	}))
	r.Settings, r.Refusal = &store.Tenant{Name: "t"}, errors.New("refused under the old settings")
	if _, err := st.Runs.Admit(ctx, r); !errors.Is(err, store.ErrSettingsChanged) || r.Settings.OpenRuns != 3 || count(t, st, "workspaces") != 0 {
		t.Fatalf("under old settings: %v, and then %+v", err, r.Settings)
	}
	r.Refusal = nil
	must(st.Runs.Admit(ctx, r))
}

func TestHistoryIsReadInBatches(t *testing.T) {
	proxy, ctx := storetest.StartPostgres(t).NewProxy(t, 0), t.Context()
	st := storetest.Store{Store: must(store.OpenPostgres(ctx, proxy.URL))}
	defer st.Close()
	const exchanges = 20
	for i := range exchanges {
		reply := store.Event{Type: "end", Terminal: true, Data: []byte(strings.Repeat("x", 1+i<<10))}
		must(st.Steps.Commit(ctx, lease(t, st, request(event.ChatRequested, "c")), store.Commit{Events: []store.Event{reply}}))
	}
	run := lease(t, st, request(event.ChatRequested, "c")).Run
	before := proxy.RoundTrips.Load()
	history := must(st.Conversations.History(ctx, run, 100))
	if trips := proxy.RoundTrips.Load() - before; len(history) != exchanges || trips > exchanges/2 {
		t.Fatalf("%d exchanges took %d round trips", len(history), trips)
	}
	for i, x := range history {
		if string(x.Question.Data) != "{}" || x.Reply.RunID != x.RunID || len(x.Reply.Data) != 1+i<<10 {
			t.Errorf("exchange %d has the question %q, and a reply of %d bytes", i, x.Question.Data, len(x.Reply.Data))
		}
	}
}
