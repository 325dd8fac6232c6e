package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
)

// finishing begins an execution in the workspace w, and returns the function that commits its changes to files.
func finishing(t *testing.T, st storetest.Store, changed, removed []sandbox.File) (commit func()) {
	held := lease(t, st, request(event.CodeRequested, "w"))
	if err := st.Executions.Begin(t.Context(), held, store.Start{ID: held.Run.ID, Code: []byte("1"), Meta: []byte("{}")}); err != nil {
		t.Fatal(err)
	}
	end := store.Commit{Events: ending.Events, Finish: &store.Finish{ID: held.Run.ID, Status: event.StatusOK, Changed: changed, Removed: removed}}
	return func() { must(st.Steps.Commit(t.Context(), held, end)) }
}

func testChangedFiles(t *testing.T, st storetest.Store) {
	ctx := t.Context()
	upload := func(name, content string) sandbox.File {
		return must(st.Workspaces.Upload(ctx, "t", "w", name, strings.NewReader(content), sandbox.DefaultLimits()))
	}
	made := func(name, content string) sandbox.File {
		digest, size, err := st.Blobs.NewWriter("t").Save(ctx, strings.NewReader(content))
		return must(sandbox.File{Name: name, Size: size, SHA256: digest}, err)
	}
	upload("replaced", "old")
	removed := []sandbox.File{upload("removed", "gone"), upload("uploaded again", "first")}
	want := []sandbox.File{made("007", "a number"), made(`a "b" \ <é> 😀`, ""), made("null", "a word"), made("replaced", "new")}
	commit := finishing(t, st, want, removed)
	want = append(slices.Clip(want), upload("uploaded again", "second"))
	if err := st.Blobs.Collect(ctx, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	change(t, st, `UPDATE blobs SET check_at = NULL WHERE sha256 <> '`+removed[1].SHA256+`'`)
	commit()
	if got := must(st.Workspaces.Get(ctx, "t", "w")).Files(); !slices.Equal(got, want) {
		t.Errorf("the workspace holds %v, want %v", got, want)
	}
	before := count(t, st, "blobs")
	if err := st.Blobs.Collect(ctx, time.Now().Add(time.Hour)); err != nil || before-count(t, st, "blobs") != 3 {
		t.Errorf("%d blobs were collected, of 3 that nothing refers to: %v", before-count(t, st, "blobs"), err)
	}
}

func TestACommitsRoundTripsDoNotGrowWithItsFiles(t *testing.T) {
	proxy := storetest.StartPostgres(t).NewProxy(t, 0)
	st := storetest.Store{Store: must(store.OpenPostgres(t.Context(), proxy.URL))}
	defer st.Close()
	key := must(record.ParseKey(must(record.GenerateKey())))
	if err := st.Record.SignWith(t.Context(), key.Signer, key.Public); err != nil {
		t.Fatal(err)
	}
	var previous []sandbox.File
	for round := range 2 {
		files := make([]sandbox.File, 10_000)
		for i := range files {
			files[i] = sandbox.File{Name: fmt.Sprint(round, "/", i), Size: 1, SHA256: fmt.Sprintf("%064d", i)}
		}
		commit := finishing(t, st, files, previous)
		before := proxy.RoundTrips.Load()
		commit()
		if trips, held := proxy.RoundTrips.Load()-before, len(must(st.Workspaces.Get(t.Context(), "t", "w")).Files()); trips > 300 || held != len(files) {
			t.Errorf("the commit took %d round trips, and left %d files", trips, held)
		}
		previous = files
	}
}

func testLargeEvents(t *testing.T, st storetest.Store) {
	held := lease(t, st, request(event.CodeRequested, ""))
	var logged []store.Event
	for _, size := range []int{2, 16 << 10, 16<<10 + 1, 256 << 10, 256<<10 + 1, 5<<20 + 7} {
		logged = append(logged, store.Event{Type: "piece", Data: []byte(strings.Repeat("0123456é", size/9+1))[:size]})
	}
	must(st.Steps.Commit(t.Context(), held, store.Commit{Events: logged}))
	page := must(st.Events.Page(t.Context(), held.Run, 1))
	if len(page) != len(logged) {
		t.Fatalf("a page has %d events", len(page))
	}
	for i, head := range page {
		var written strings.Builder
		want := string(logged[i].Data)
		if err := st.Events.WriteData(t.Context(), &written, head); err != nil || len(head.Data) > 16<<10 || written.String() != want || string(must(st.Events.Load(t.Context(), head)).Data) != want {
			t.Errorf("of %d bytes, %d came with the page and %d were written: %v", len(want), len(head.Data), written.Len(), err)
		}
	}
}
