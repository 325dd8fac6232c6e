// Package knowledgetest holds the contract tests that every knowledge.Index must pass. An index's own test calls Run.
package knowledgetest

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"sandchain/internal/knowledge"
	"sandchain/internal/knowledge/reader/readertest"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// Fixture is a library and one collection of a new tenant. Its helpers fail the test on an error, and its documents are
// removed when the test ends.
type Fixture struct {
	store.CollectionID
	*knowledge.Library
	t testing.TB
}

// NewFixture returns a fixture with no embedding model.
func NewFixture(t testing.TB, st *store.Store, index knowledge.Index) Fixture {
	s := Fixture{store.CollectionID{Tenant: "test-" + rand.Text(), Collection: "legal_docs"}, &knowledge.Library{Store: st, Index: index, Read: readertest.Fake(st), MaxBytes: 1 << 20}, t}
	t.Cleanup(func() {
		documents, _ := s.List(context.Background(), s.CollectionID, "", 1000)
		for _, d := range documents {
			_ = s.Remove(context.Background(), s.CollectionID, d.Name)
		}
	})
	return s
}

// Put ingests a file.
func (s Fixture) Put(name, content string) event.Document {
	s.t.Helper()
	d, err := s.try(name, content)
	if err != nil {
		s.t.Error(err)
	}
	return d
}

func (s Fixture) try(name, content string) (event.Document, error) {
	return s.Ingest(s.t.Context(), s.CollectionID, name, strings.NewReader(content), func(int, int) {})
}

func (s Fixture) find(query string) event.Found {
	s.t.Helper()
	found, err := s.Search(s.t.Context(), s.CollectionID, query, knowledge.DefaultLimit)
	if err != nil {
		s.t.Error(err)
	}
	return found
}

// Want fails the test unless a search returns passages of just these documents, in this order.
func (s Fixture) Want(query string, documents ...string) event.Found {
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

// topicEmbedder returns a fake embedding model. Each group of synonyms is one dimension of its vectors.
func topicEmbedder(name string, groups ...string) knowledge.Embedder {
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
