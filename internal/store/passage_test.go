package store

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
)

// rowCounter records the most rows that any one write changed.
type rowCounter struct {
	*sqlite
	most int
}

func (c *rowCounter) write(ctx context.Context, d durability, fn func(*tx) error) error {
	return c.sqlite.write(ctx, d, func(t *tx) error {
		var before, after int
		err := t.scan(`SELECT total_changes()`, nil, &before)
		if err == nil {
			err = fn(t)
		}
		if err == nil {
			err = t.scan(`SELECT total_changes()`, nil, &after)
		}
		c.most = max(c.most, after-before)
		return err
	})
}

func TestPassagesAreAddedAndDroppedInShortWrites(t *testing.T) {
	ctx := t.Context()
	s, err := OpenSQLite(ctx, filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	counter := &rowCounter{sqlite: s.db.(*sqlite)}
	s.db = counter
	const terms = 5000
	batch := PassageBatch{ID: "v/0", Version: "v", Passages: []Passage{{ID: "v/0/0"}}, Postings: map[string][]byte{}}
	for i := range terms {
		batch.Postings[fmt.Sprint(i)] = []byte{0, 1}
	}
	check := func(step string, err error, want int) {
		var rows int
		if err == nil {
			err = scanOne(ctx, s.db, `SELECT (SELECT count(*) FROM postings) + (SELECT count(*) FROM passages) + (SELECT count(*) FROM passage_batches)`, nil, &rows)
		}
		if err != nil || rows != want || counter.most > 200 {
			t.Errorf("%s left %d rows, want %d, and one write changed %d: %v", step, rows, want, counter.most, err)
		}
		counter.most = 0
	}
	check("adding", s.Passages.Add(ctx, batch), terms+2)
	check("dropping", s.Passages.Delete(ctx, "v"), 0)
}
