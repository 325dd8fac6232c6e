package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/internal/store/storetest"
)

func numberedFiles(folder string, n int) []sandbox.File {
	files := make([]sandbox.File, n)
	for i := range files {
		files[i] = sandbox.File{Name: fmt.Sprint(folder, "/", i), Size: 1, SHA256: fmt.Sprintf("%064d", i)}
	}
	return files
}

func TestAnotherProcessSeesEveryChangeOfFiles(t *testing.T) {
	postgres := storetest.StartPostgres(t)
	st, ctx := postgres.Open(t), t.Context()
	reopen := func() *store.Store { return must(store.OpenPostgres(ctx, st.DSN)) }
	other := reopen()
	defer other.Close()
	upload := func(name, text string) {
		must(st.Workspaces.Upload(ctx, "t", "w", name, strings.NewReader(text), sandbox.DefaultLimits()))
	}
	for i, change := range []func(){
		finishing(t, st, numberedFiles("a", 300), nil),
		func() { upload("é", "1") },
		func() { upload("é", "2"); upload("b", "3"); must(0, st.Workspaces.DeleteFile(ctx, "t", "w", "a/7")) },
		func() { finishing(t, st, numberedFiles("c", 2), numberedFiles("a", 3))() },
		func() { finishing(t, st, numberedFiles("more than the log holds", 300), nil)() },
		func() {
			for n := range 30 {
				upload(fmt.Sprint(n, strings.Repeat("é", 120)), "4")
			}
		},
		func() { must(0, st.Workspaces.Delete(ctx, "t", "w")); upload("new", "5") },
	} {
		change()
		fresh := reopen()
		want := must(fresh.Workspaces.Get(ctx, "t", "w")).Tree.List()
		must(0, fresh.Close())
		for _, s := range []*store.Store{st.Store, other} {
			if got := must(s.Workspaces.Get(ctx, "t", "w")).Tree.List(); len(want) == 0 || !slices.Equal(got, want) {
				t.Fatalf("after change %d a cache has %d files, which differ from the %d stored", i, len(got), len(want))
			}
		}
	}
}

// Allocations stand for work here: reading a row and encoding a file both allocate.
func TestTheWorkOnInputsFollowsWhatChanged(t *testing.T) {
	work := func(files int) (unchanged, changed float64) {
		st, n := storetest.SQLite(t), 0
		finishing(t, st, numberedFiles("a", files), nil)()
		read := func() { new(record.Execution).SetInputs(must(st.Workspaces.Get(t.Context(), "t", "w")).Tree) }
		return testing.AllocsPerRun(5, read), testing.AllocsPerRun(5, func() {
			n++
			must(st.Workspaces.Upload(t.Context(), "t", "w", "a/1", strings.NewReader(fmt.Sprint(n)), sandbox.DefaultLimits()))
			read()
		})
	}
	unchanged, changed := work(100)
	if u, c := work(10_000); u > 2*unchanged || c > 2*changed {
		t.Errorf("10,000 files take %v allocations, and %v if one has changed; 100 take %v and %v", u, c, unchanged, changed)
	}
}
