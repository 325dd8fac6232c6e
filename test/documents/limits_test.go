package documents

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"sandchain/internal/knowledge/ingest"
	"sandchain/internal/sandbox"
)

func TestLongFilesOfEveryShapeAreRead(t *testing.T) {
	s := start(t)
	const size = 512 << 10
	for name, line := range map[string]string{
		"ordinary.csv": "lamp,5,Leeds\n", "column.csv": "1234567\n", "row.csv": "abcdefg,", "headings.md": "# A heading\n", "a.txt": "word ", "a.html": "<p>word",
	} {
		d, err := s.readAll(name, bytes.Repeat([]byte(line), size/len(line)), 32<<20)
		if err != nil || len(d.Passages) < 500 || d.Passages[len(d.Passages)-1].Text == "" {
			t.Errorf("%s: %d passages: %v", name, len(d.Passages), err)
		}
	}
}

func TestTooManyPassagesAreRefused(t *testing.T) {
	_, err := start(t).readAll("a.md", bytes.Repeat([]byte("# a\n"), 1<<15+1), limit)
	if !errors.As(err, new(ingest.Error)) || !strings.Contains(err.Error(), "more than 32768 passages") {
		t.Errorf("got %v", err)
	}
}

func TestAFileThatOutgrowsTheSandboxSpoilsNoOtherRead(t *testing.T) {
	limits := sandbox.DefaultLimits()
	limits.MemoryBytes = 256 << 20
	s := startWith(t, limits)
	// A merged area makes a cell object for every place that it covers.
	exploding := []byte(xlsx(t, "", `</sheetData><mergeCells><mergeCell ref="A1:XFD1048576"/></mergeCells><sheetData>`))
	if _, err := s.readAll("a.xlsx", exploding, limit); !errors.As(err, new(ingest.Error)) || !strings.Contains(err.Error(), "SANDBOX_EXEC_MEMORY") {
		t.Errorf("got %v", err)
	}
	s.want("-\x00.txt", []byte("words"), document{Title: "-", Passages: []passage{{"", "words"}}})
}
