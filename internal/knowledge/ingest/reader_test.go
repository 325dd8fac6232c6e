package ingest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
)

func readAll(ctx context.Context, name string, data []byte, limit int64) (Document, error) {
	r, err := Open(ctx, name, bytes.NewReader(data), limit)
	if err != nil {
		return Document{}, err
	}
	defer r.Close()
	passages, err := r.Next(r.Count)
	return Document{Title: r.Title, Passages: passages, Warning: r.Warning}, err
}

func TestTheCallerHoldsNeitherTheFileNorItsPassages(t *testing.T) {
	const size = 2 << 20
	for name, line := range map[string]string{
		"ordinary.csv": "lamp,5,Leeds\n", "column.csv": "1234567\n", "row.csv": "abcdefg,", "headings.md": "# A heading\n", "a.txt": "word ", "a.html": "<p>word",
	} {
		file := strings.NewReader(strings.Repeat(line, size/len(line)))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r, err := Open(t.Context(), name, struct{ io.Reader }{file}, 32<<20)
		if err != nil {
			t.Fatal(name, err)
		}
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size/4 {
			t.Errorf("%s: %d bytes were allocated for a file of %d", name, allocated, size)
		}
		if passages, err := r.Next(r.Count); err != nil || len(passages) < 1000 || passages[len(passages)-1].Text == "" {
			t.Errorf("%s: %d passages: %v", name, len(passages), err)
		}
		_ = r.Close()
	}
}

func TestTooManyPassagesAreRefused(t *testing.T) {
	_, err := readAll(t.Context(), "a.md", bytes.Repeat([]byte("# a\n"), limit/4), limit)
	if !errors.As(err, new(Error)) || !strings.Contains(err.Error(), fmt.Sprint("more than ", maxPassages(limit), " passages")) {
		t.Errorf("got %v", err)
	}
}

func TestAFailedUploadKeepsItsErrorAndLeavesNoFile(t *testing.T) {
	dir, cut := t.TempDir(), errors.New("cut short")
	t.Setenv("TMPDIR", dir)
	if _, err := Open(t.Context(), "a.txt", io.MultiReader(strings.NewReader("words"), iotest.ErrReader(cut)), limit); !errors.Is(err, cut) {
		t.Errorf("got %v", err)
	}
	want(t, "-\x00.txt", []byte("words"), Document{Title: "-", Passages: []Passage{{"", "words"}}})
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("%v is left: %v", left, err)
	}
}
