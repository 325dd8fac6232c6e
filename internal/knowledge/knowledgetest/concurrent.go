package knowledgetest

import (
	"context"
	"errors"
	"strings"
	"testing"

	"sandchain/internal/knowledge"
	"sandchain/internal/store"
)

// This file tests that a search gives correct results while documents are being added, replaced or deleted.

// dogs is a document with more passages (sections) than a search ranks. Each matches "dog" and "hound" better than
// oneDog does.
var dogs = strings.Repeat("## Dog\ndog dog\n", 320)

const oneDog = "One dog, one cat and a cow, among many other words."

// hookedIndex is an index with functions that run at chosen moments. One that is nil is left out.
type hookedIndex struct {
	knowledge.Index
	afterAdd, beforeMatch, afterMatch func()
	// dropError is returned in place of dropping anything.
	dropError error
}

func run(hook func()) {
	if hook != nil {
		hook()
	}
}

func (x hookedIndex) Add(ctx context.Context, d store.Document, first int, entries []knowledge.Entry) error {
	defer run(x.afterAdd)
	return x.Index.Add(ctx, d, first, entries)
}

func (x hookedIndex) Match(ctx context.Context, collection store.CollectionID, terms, exclude []string, limit int) ([]knowledge.Hit, error) {
	run(x.beforeMatch)
	defer run(x.afterMatch)
	return x.Index.Match(ctx, collection, terms, exclude, limit)
}

func (x hookedIndex) Drop(ctx context.Context, d store.Document) error {
	if x.dropError != nil {
		return x.dropError
	}
	return x.Index.Drop(ctx, d)
}

// hooked returns a copy of the fixture whose index calls the hooks.
func (s Fixture) hooked(hooks hookedIndex) Fixture {
	library := *s.Library
	hooks.Index = library.Index
	library.Index = hooks
	s.Library = &library
	return s
}

func searchDuringIngestion(t *testing.T, s Fixture) {
	s.Embedder = animals
	s.Put("a.txt", oneDog)
	keywordsOnly, searches := s.hooked(hookedIndex{}), 0
	keywordsOnly.Embedder = nil
	s.hooked(hookedIndex{afterAdd: func() {
		keywordsOnly.Want("dog", "a.txt")
		s.Want("hound", "a.txt")
		searches++
	}}).Put("b.md", dogs)
	if searches < 2 {
		t.Errorf("only %d searches were made during the ingestion", searches)
	}
	s.Want("dog", "b.md", "b.md", "b.md", "b.md", "b.md")
}

func searchBeforeASweep(_ *testing.T, s Fixture) {
	s.Embedder = animals
	s.Put("a.md", dogs)
	s.hooked(hookedIndex{dropError: errors.New("down")}).Put("a.md", oneDog)
	s.Want("dog", "a.md")
	s.Want("hound", "a.md")
}

func changesDuringASearch(t *testing.T, s Fixture) {
	once := func(fn func()) func() {
		return func() {
			first := fn
			fn = nil
			run(first)
		}
	}
	s.Put("a.txt", "An old dog.")
	s.hooked(hookedIndex{afterMatch: once(func() { s.Put("a.txt", oneDog) })}).Want("dog", "a.txt")

	s.hooked(hookedIndex{beforeMatch: once(func() {
		d := store.Document{Tenant: s.Tenant, IndexName: s.Index.Name()}
		d.Collection, d.Name = s.Collection, "b.txt"
		entries := make([]knowledge.Entry, 60)
		for i := range entries {
			entries[i] = knowledge.Entry{Text: "dog", Weights: map[string]float32{"dog": 2}}
		}
		if err := errors.Join(s.Store.Documents.Stage(t.Context(), &d), s.Index.Add(t.Context(), d, 0, entries), s.Store.Documents.Abandon(t.Context(), d.Version)); err != nil {
			t.Error(err)
		}
	})}).Want("dog", "a.txt")
}
