package knowledgetest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"sandchain/internal/knowledge"
	"sandchain/internal/store"
)

// Run tests an index through a knowledge.Library: by ingesting documents, and checking which passages (pieces of them)
// searches return.
func Run(t *testing.T, st *store.Store, index knowledge.Index) {
	for name, test := range map[string]func(*testing.T, Fixture){
		"keywords alone": keywordsAlone, "keywords and meaning": keywordsAndMeaning, "collections are isolated": collectionsAreIsolated,
		"replace and remove": replaceAndRemove, "replace at once": replaceAtOnce, "a failure keeps the old version": failureKeepsTheOld,
		"a crash is swept": crashIsSwept, "another model": anotherModel, "a long document": longDocument,
		"search during ingestion": searchDuringIngestion, "search before a sweep": searchBeforeASweep,
		"changes during a search": changesDuringASearch, "any name": anyName, "other languages": otherLanguages,
	} {
		t.Run(name, func(t *testing.T) { test(t, NewFixture(t, st, index)) })
	}
}

var animals = topicEmbedder("animals", "dog hound", "cat feline", "cow cattle")

func keywordsAlone(t *testing.T, s Fixture) {
	s.Want("anything")
	s.Put("a.md", "# Lease\n## Notice\nThe tenant terminates by letter.")
	s.Put("b.txt", "The tenant pays. The tenant sweeps the Café.")
	s.Put("c.txt", "東京の倉庫を借りる'); DROP TABLE passages; --\x07")
	if p := s.Want("terminating tenants", "a.md", "b.txt").Passages; len(p) > 0 &&
		(p[0].Title != "Lease: Notice" || p[0].Text != "The tenant terminates by letter." || p[0].Collection != "legal_docs") {
		t.Errorf("%+v", p[0])
	}
	s.Want("notice", "a.md")
	s.Want("CAFE", "b.txt")
	s.Want("倉庫", "c.txt")
	s.Want(`"drop" OR * %_ \`+"\x00\xff", "c.txt")
	s.Want("the of ?")
}

func keywordsAndMeaning(_ *testing.T, s Fixture) {
	s.Embedder = animals
	s.Put("dog.txt", "A dog barks.")
	s.Put("both.txt", "A cat hides from a dog, under part XK9.")
	s.Put("cat.txt", "A cat sleeps.")
	s.Want("hound", "dog.txt", "both.txt", "cat.txt")
	s.Want("feline", "cat.txt", "both.txt", "dog.txt")
	s.Want("feline XK9", "both.txt", "cat.txt", "dog.txt")
}

func collectionsAreIsolated(t *testing.T, s Fixture) {
	otherTenant, finance := NewFixture(t, s.Store, s.Index), s
	finance.Collection = "finance_docs"
	s.Embedder, otherTenant.Embedder = animals, animals
	s.Put("mine.txt", "One dog among many other words.")
	// The other tenant has more passages than a search ranks, and all are a better match.
	otherTenant.Put("theirs.md", strings.Repeat("# dog\ndog dog\n", 60))
	finance.Put("other.txt", "dog")
	s.Want("dog", "mine.txt")
	s.Want("hound", "mine.txt")
	if err := otherTenant.Remove(t.Context(), otherTenant.CollectionID, "mine.txt"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("another tenant's removal gave %v", err)
	}
	if err := finance.Remove(t.Context(), finance.CollectionID, "other.txt"); err != nil {
		t.Error(err)
	}
}

func anyName(t *testing.T, s Fixture) {
	s.Embedder = animals
	stranger := NewFixture(t, s.Store, s.Index)
	stranger.Collection, stranger.Embedder = "hr", animals
	stranger.Put("theirs.txt", "dog")
	names := []string{"HR", "hr", "research_docs", "research_docs_4", "人事 'x'"}
	for _, s.Collection = range names {
		s.Put("a.txt", "dog")
	}
	s.Collection = "hrr"
	found, err := s.SearchOrWarn(t.Context(), s.CollectionID, "dog", 5)
	if err != nil || len(found.Passages) > 0 || !strings.HasSuffix(found.Warning, `"`+strings.Join(names, `", "`)+`"`) {
		t.Errorf("a search of an empty collection gave %+v, %v", found, err)
	}
	for _, s.Collection = range names {
		s.Want("hound", "a.txt")
		s.wantStored("dog", 1)
		if err := s.Remove(t.Context(), s.CollectionID, "a.txt"); err != nil {
			t.Error(err)
		}
		s.wantStored("dog", 0)
	}
	if left, err := s.Collections(t.Context(), s.Tenant); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
	stranger.Want("hound", "theirs.txt")
	if err := stranger.Remove(t.Context(), stranger.CollectionID, "theirs.txt"); err != nil {
		t.Error(err)
	}
}

// wantStored looks into the index itself, for passages that no search returns but that should be gone.
func (s Fixture) wantStored(term string, n int) {
	s.t.Helper()
	hits, err := s.Index.Match(s.t.Context(), s.CollectionID, []string{term}, nil, 500)
	if err != nil || len(hits) != n {
		s.t.Errorf("the index has %d passages with %q, want %d (%v)", len(hits), term, n, err)
	}
}

func replaceAndRemove(t *testing.T, s Fixture) {
	s.Embedder = animals
	s.Put("a.txt", "old dog")
	s.Put("b.txt", "cow")
	d := s.Put("a.txt", "new cat")
	s.Want("feline", "a.txt", "b.txt")
	s.wantStored("old", 0)
	if listed, err := s.List(t.Context(), s.CollectionID, "", 1); err != nil || len(listed) != 1 || listed[0] != d || d.EmbeddingModel != "animals (4 dimensions)" {
		t.Errorf("listed %+v, ingested %+v: %v", listed, d, err)
	}
	if err := s.Remove(t.Context(), s.CollectionID, "a.txt"); err != nil {
		t.Error(err)
	}
	s.Want("cat", "b.txt")
	if hits, err := s.Index.Near(t.Context(), s.CollectionID, d.EmbeddingModel, []float32{1, 0, 0, 0}, nil, 10); err != nil || len(hits) != 1 {
		t.Errorf("the vectors left are %+v: %v", hits, err)
	}
}

func replaceAtOnce(_ *testing.T, s Fixture) {
	var writers sync.WaitGroup
	for i := range 6 {
		writers.Go(func() { s.Put("a.txt", fmt.Sprint("draft ", i)) })
	}
	writers.Wait()
	s.Want("draft", "a.txt")
	s.wantStored("draft", 1)
}

func sections(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "## Part\nclause c%d\n", i)
	}
	return b.String()
}

// interrupted calls fn once part of a long document has been stored.
func interrupted(fn func() error) knowledge.Embedder {
	return func(ctx context.Context, texts []string) (string, [][]float32, error) {
		if strings.Contains(strings.Join(texts, " "), "c99") {
			return "", nil, fn()
		}
		return animals(ctx, texts)
	}
}

func failureKeepsTheOld(t *testing.T, s Fixture) {
	s.Put("a.md", "old")
	s.Embedder = interrupted(func() error {
		s.Want("clause")
		return errors.New("overloaded")
	})
	if _, err := s.try("a.md", sections(100)); !errors.As(err, new(knowledge.Unavailable)) || err.Error() != "overloaded" {
		t.Errorf("got %v", err)
	}
	if _, err := s.try("a.md", " "); err == nil {
		t.Error("an empty file was taken")
	}
	s.Want("old clause", "a.md")
	if err := s.Sweep(t.Context(), time.Now()); err != nil {
		t.Error(err)
	}
	s.wantStored("c0", 0)
}

func crashIsSwept(t *testing.T, s Fixture) {
	s.Embedder = interrupted(func() error {
		for _, c := range []struct {
			after time.Duration
			left  int
		}{{time.Minute, 1}, {24 * time.Hour, 0}} {
			if err := s.Sweep(t.Context(), time.Now().Add(c.after)); err != nil {
				t.Error(err)
			}
			s.wantStored("c0", c.left)
		}
		return errors.New("stopped")
	})
	if _, err := s.try("a.md", sections(100)); err == nil {
		t.Error("it was ingested")
	}
}

func anotherModel(t *testing.T, s Fixture) {
	s.Embedder = animals
	s.Put("old.txt", "dog")
	for _, other := range []knowledge.Embedder{topicEmbedder("swapped", "cat feline", "dog hound", "cow"), topicEmbedder("animals", "dog hound")} {
		s.Embedder = other
		s.Put("new.txt", "cat")
		if warning := s.Want("feline", "new.txt").Warning; !strings.Contains(warning, "1 with animals (4 dimensions)") || !strings.Contains(warning, "ingest them again") {
			t.Errorf("the warning is %q", warning)
		}
	}
	s.Embedder = func(context.Context, []string) (string, [][]float32, error) { return "", nil, errors.New("it is down") }
	if warning := s.Want("dog", "old.txt").Warning; !strings.Contains(warning, "keywords alone: it is down") {
		t.Errorf("the warning is %q", warning)
	}
	s.Embedder = nil
	s.Want("dog", "old.txt")
	s.Embedder = animals
	s.Put("new.txt", "cat")
	if warning := s.Want("hound", "old.txt", "new.txt").Warning; warning != "" {
		t.Errorf("after ingesting again, the warning is %q", warning)
	}
}

func longDocument(t *testing.T, s Fixture) {
	s.Embedder = animals
	var progress []int
	_, err := s.Ingest(t.Context(), s.CollectionID, "a.md", strings.NewReader(sections(300)+"## Last\nA cow."), func(done, _ int) { progress = append(progress, done) })
	if err != nil || len(progress) < 2 || progress[1] <= progress[0] {
		t.Errorf("progress was %v: %v", progress, err)
	}
	for query, want := range map[string]string{"cattle": "A cow.", "c277": "clause c277"} {
		found := s.find(query).Passages
		if len(found) != knowledge.DefaultLimit || found[0].Text != want && found[1].Text != want {
			t.Errorf("%q found %+v", query, found)
		}
	}
}
