// Package knowledgetest holds the contract that every knowledge.Index must pass.
package knowledgetest

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"sandchain/internal/knowledge"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// Shelf is a new tenant's shelf, which fails the test if it cannot be used. It is emptied at the test's end.
type Shelf struct {
	store.CollectionID
	*knowledge.Library
	t testing.TB
}

// NewShelf returns a shelf with no embedding model.
func NewShelf(t testing.TB, st *store.Store, index knowledge.Index) Shelf {
	s := Shelf{store.CollectionID{Tenant: "test-" + rand.Text(), Collection: "legal_docs"}, &knowledge.Library{Store: st, Index: index, MaxBytes: 1 << 20}, t}
	t.Cleanup(func() {
		documents, _ := s.List(context.Background(), s.CollectionID, "", 1000)
		for _, d := range documents {
			_ = s.Remove(context.Background(), s.CollectionID, d.Name)
		}
	})
	return s
}

// Put ingests a file.
func (s Shelf) Put(name, content string) event.Document {
	s.t.Helper()
	d, err := s.try(name, content)
	if err != nil {
		s.t.Error(err)
	}
	return d
}

func (s Shelf) try(name, content string) (event.Document, error) {
	return s.Ingest(s.t.Context(), s.CollectionID, name, strings.NewReader(content), func(int, int) {})
}

func (s Shelf) find(query string) event.Found {
	s.t.Helper()
	found, err := s.Search(s.t.Context(), s.CollectionID, query, knowledge.UsualLimit)
	if err != nil {
		s.t.Error(err)
	}
	return found
}

// Want fails the test unless a search returns passages of just these documents, in this order.
func (s Shelf) Want(query string, documents ...string) event.Found {
	s.t.Helper()
	found := s.find(query)
	var got []string
	for _, p := range found.Passages {
		got = append(got, p.Document)
	}
	if !slices.Equal(got, documents) {
		s.t.Errorf("%q found %q, want %q", query, got, documents)
	}
	return found
}

// topics is a model that knows which words mean alike: each group of them is one dimension.
func topics(name string, groups ...string) knowledge.Embedder {
	return func(_ context.Context, texts []string) (model string, vectors [][]float32, err error) {
		for _, text := range texts {
			v := []float32{0.01}
			for _, group := range groups {
				v = append(v, -0.01)
				for _, word := range strings.Fields(group) {
					v[len(v)-1] += float32(strings.Count(text, word))
				}
			}
			vectors = append(vectors, v)
		}
		return name, vectors, nil
	}
}
