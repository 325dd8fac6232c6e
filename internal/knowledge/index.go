package knowledge

import (
	"context"

	"sandchain/internal/knowledge/words"
	"sandchain/internal/store"
)

// BatchSize is how many passages are embedded and stored at once. The SQL index stores a position in a batch as one
// byte, so it must not exceed 256.
const BatchSize = 64

// Index stores passages (the short pieces into which a document is split) and searches them. Each ingestion of a
// document is a new version of it. An Index does not know which versions are current: Match and Near are told which to
// exclude, and leave those out before they apply the limit.
type Index interface {
	// Name identifies the kind of index. It is stored with each document, since one database may have been used with
	// several.
	Name() string
	// Add stores some of a document's passages, the first of which has the given number.
	Add(ctx context.Context, d store.Document, first int, entries []Entry) error
	// Drop deletes all of a version's passages, if it has any.
	Drop(ctx context.Context, d store.Document) error
	// Match is keyword search: it ranks a collection's passages by BM25, best first.
	Match(ctx context.Context, collection store.CollectionID, terms, exclude []string, limit int) ([]Hit, error)
	// Near is vector search: it ranks the passages that one model has embedded by cosine similarity, best first.
	Near(ctx context.Context, collection store.CollectionID, model string, vector []float32, exclude []string, limit int) ([]Hit, error)
}

// Entry is a passage made ready for an Index.
type Entry struct {
	// Place says where in the document the text is: a heading, a page or some rows.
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

// BM25's parameters: saturation is k1, and lengthBias is b. The average length of a passage, in terms, is fixed, so
// that stored weights never need to be recomputed.
const (
	saturation    = 1.2
	lengthBias    = 0.75
	averageLength = 60
	// MaxWeight bounds an Entry's weights.
	MaxWeight = saturation + 1
)

// termWeights returns the term-frequency part of BM25 for each term of text.
func termWeights(text string) map[string]float32 {
	terms := words.Terms(text)
	weights := map[string]float32{}
	for _, term := range append(words.PassageStems(text), terms...) {
		weights[term]++
	}
	damping := saturation * (1 - lengthBias + lengthBias*float32(len(terms))/averageLength)
	for term, count := range weights {
		weights[term] = count * MaxWeight / (count + damping)
	}
	return weights
}
