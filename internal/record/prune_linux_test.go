package record_test

import (
	"archive/zip"
	"bytes"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"sandchain/internal/record"
	"sandchain/internal/store"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/audit"
)

// writeAndPrune leaves executions 1 and 2 pruned, by two processes at once, and 3 whole.
func writeAndPrune(t *testing.T, st storetest.Store) {
	write(t, st, 1, 2)
	var pruning sync.WaitGroup
	for range 2 {
		pruning.Go(func() {
			if err := st.Prune(t.Context(), time.Now().Add(time.Hour)); err != nil {
				t.Error(err)
			}
		})
	}
	pruning.Wait()
	write(t, st, 3, 3)
	check(t, st.Prune(t.Context(), time.Now().Add(-time.Hour)))
	check(t, st.Blobs.Collect(t.Context(), time.Now().Add(time.Hour)))
}

func testPruning(t *testing.T, st storetest.Store) {
	writeAndPrune(t, st)
	if report, err := record.Verify(t.Context(), st.Store, st.Key.Public); err != nil || report.Executions != 3 || report.Pruned != 2 || report.Head.Entries != 8 {
		t.Fatalf("%+v, %v", report, err)
	}
	db := open(t, st)
	var blobs, runs int
	check(t, db.QueryRow(`SELECT (SELECT count(*) FROM blobs), (SELECT count(DISTINCT run_id) FROM events)`).Scan(&blobs, &runs))
	if blobs != 5 || runs != 1 {
		t.Errorf("%d blobs and the events of %d runs are left, and one execution has 5 and 1", blobs, runs)
	}
	run(`UPDATE events SET run_id = (SELECT run_id FROM executions WHERE entry = 1), parent_id = (SELECT event_id FROM executions WHERE entry = 1)`)(t, db)
	if _, err := record.Verify(t.Context(), st.Store, st.Key.Public); err == nil || !strings.Contains(err.Error(), "it was pruned") {
		t.Errorf("with another's events put in a pruned execution's place: %v", err)
	}
}

type member struct{ name, content string }

// repack returns a bundle in which each file is replaced by what edit makes of it.
func repack(t *testing.T, bundle []byte, edit func(member) []member) *zip.Reader {
	original, err := zip.NewReader(bytes.NewReader(bundle), int64(len(bundle)))
	check(t, err)
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, f := range original.File {
		file, err := f.Open()
		check(t, err)
		content, err := io.ReadAll(file)
		check(t, err)
		for _, m := range edit(member{f.Name, string(content)}) {
			w, err := archive.Create(m.name)
			check(t, err)
			_, _ = io.WriteString(w, m.content)
		}
	}
	check(t, archive.Close())
	edited, err := zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	check(t, err)
	return edited
}

func testBundle(t *testing.T, st storetest.Store) {
	writeAndPrune(t, st)
	var bundle bytes.Buffer
	check(t, st.Record.Snapshot(t.Context(), func(s *store.Snapshot) error { return audit.Export(&bundle, s) }))
	swap := func(from, to string) func(member) []member {
		return func(m member) []member { return []member{{m.name, strings.Replace(m.content, from, to, 1)}} }
	}
	instead := func(with ...member) func(member) []member {
		return func(m member) []member {
			if m.content == "code-3" {
				return with
			}
			return []member{m}
		}
	}
	whole := repack(t, bundle.Bytes(), swap("", ""))
	if report, err := audit.VerifyBundle(whole, st.Key.Public); err != nil || report.Executions != 3 || report.Pruned != 2 {
		t.Fatalf("%+v, %v", report, err)
	}
	if _, err := audit.VerifyBundle(whole, st.Key.Public, audit.Head{Entries: 9}); err == nil || !strings.Contains(err.Error(), "rolled back") {
		t.Errorf("against a later head: %v", err)
	}
	code := member{"bodies/" + audit.Digest([]byte("code-3")), "code-3"}
	for want, edit := range map[string]func(member) []member{
		`"files/f" was changed`: swap("file-3", "file-X"),
		"entry 2 (":             swap(`"index":2,`, `"index":2 ,`),
		"head was changed":      swap("entries 8", "entries 7"),
		`"py" is missing`:       instead(),
		"twice":                 instead(member{code.name, "forged"}, code),
		"does not list":         instead(code, member{"bodies/" + audit.Digest([]byte("code-1")), "forged"}),
	} {
		if _, err := audit.VerifyBundle(repack(t, bundle.Bytes(), edit), st.Key.Public); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
