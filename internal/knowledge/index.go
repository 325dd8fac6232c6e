package knowledge

import (
	"context"

	"sandchain/internal/knowledge/words"
	"sandchain/internal/store"
)

// BatchSize is how many passages are embedded and stored at once. It must fit in a byte.
const BatchSize = 64

// Index keeps passages and finds them. It does not know which versions are live: Match and Near are told
// which to exclude, and leave those out before they apply the limit.
type Index interface {
	// Name tells apart the indexes that one database may have been used with.
	Name() string
	// Add stores some of a document's passages, the first of which has the given number.
	Add(ctx context.Context, d store.Document, first int, entries []Entry) error
	// Drop deletes all of a version's passages, if it has any.
	Drop(ctx context.Context, d store.Document) error
	// Match ranks a shelf's passages by BM25, best first.
	Match(ctx context.Context, shelf store.CollectionID, terms, exclude []string, limit int) ([]Hit, error)
	// Near ranks by cosine the passages that one model has embedded, best first.
	Near(ctx context.Context, shelf store.CollectionID, model string, vector []float32, exclude []string, limit int) ([]Hit, error)
}

// Entry is a passage made ready for an Index.
type Entry struct {
	Place, Text string
	// Weights holds each term's part of BM25 that does not depend on other passages. Each is below MaxWeight.
	Weights map[string]float32
	// Vector has length 1, or is nil if no model is set.
	Vector []float32
}

// Hit is a passage that an Index found.
type Hit struct {
	Version     string
	Number      int
	Place, Text string
}

// BM25's constants. The usual length is fixed, so that a passage's weights never need to be worked out again.
const (
	saturation  = 1.2
	lengthBias  = 0.75
	usualLength = 60
	// MaxWeight bounds an Entry's weights.
	MaxWeight = saturation + 1
)

func weigh(text string) map[string]float32 {
	terms := words.Terms(text)
	weights := map[string]float32{}
	for _, term := range terms {
		weights[term]++
	}
	damping := saturation * (1 - lengthBias + lengthBias*float32(len(terms))/usualLength)
	for term, count := range weights {
		weights[term] = count * MaxWeight / (count + damping)
	}
	return weights
}
