package ingest

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"sandchain/internal/knowledge/reader"
	"sandchain/internal/knowledge/reader/readertest"
)

func TestAReplyIsNotTrusted(t *testing.T) {
	const limit = 1 << 10
	long := strings.Repeat("a\n", 5000)
	for name, lines := range map[string][]any{
		"nothing":     {},
		"no header":   {7},
		"no section":  {reader.Header{}, []int{1}},
		"a long line": {reader.Header{}, Passage{Text: strings.Repeat("a", maxLineBytes)}},
		"too much":    append([]any{reader.Header{}}, slices.Repeat([]any{Passage{Text: long}}, 100)...),
	} {
		if _, err := Open(t.Context(), readertest.Reply(lines...), File{Name: "a.txt"}, limit); !errors.Is(err, errBadReply) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	d, err := Open(t.Context(), readertest.Reply(reader.Header{Title: long, Warning: long}, Passage{Place: "\x1b" + long, Text: "a\x00b"}), File{Name: "a.txt"}, limit)
	if err == nil {
		err = d.EachBatch(2, func(got []Passage) error {
			if len([]rune(d.Title)) != labelRunes || len([]rune(d.Warning)) != messageRunes || !slices.Equal(got, []Passage{{Place: d.Title, Text: "ab"}}) {
				t.Errorf("%q, %q: %q", d.Title, d.Warning, got)
			}
			return nil
		})
	}
	if err != nil {
		t.Error(err)
	}
}

func TestTheServerNeverHoldsAllThePassages(t *testing.T) {
	const size = 8 << 20
	section := Passage{Text: strings.Repeat(strings.Repeat("word ", 100)+"\n\n", 32)}
	read := readertest.Reply(append([]any{reader.Header{}}, slices.Repeat([]any{section}, size/len(section.Text))...)...)
	held := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := held()
	d, err := Open(t.Context(), read, File{Name: "a.txt"}, size)
	if err == nil {
		err = d.EachBatch(1000, func([]Passage) error {
			if grown := held() - before; grown > size/4 {
				t.Errorf("%d bytes are held for a text of %d", grown, size)
			}
			return nil
		})
	}
	if err != nil || d.Count < 10_000 {
		t.Errorf("%+v, %v", d, err)
	}
}
