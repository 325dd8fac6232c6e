// Package index is the default knowledge.Index. It stores passages (short pieces of documents) in Sandchain's own
// database and ranks them in Go, so it needs no extension or server. Pass NewSQL's result to a knowledge.Library.
//
// Passages are stored in batches. For keyword search, each term has postings: two bytes for each passage of a batch
// that contains it, its position and the term's weight. For vector search, each passage has a sketch: one bit for each
// dimension of its embedding. A search scans the sketches, then rescores the best with their full vectors.
package index

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"sandchain/internal/knowledge"
	"sandchain/internal/store"
)

// rescoreCount is how many passages, chosen by their sketches, are compared with the query by their full vectors.
const rescoreCount = 256

// sqlIndex implements knowledge.Index on the store's passage tables.
type sqlIndex struct{ store *store.Store }

// NewSQL returns an index that stores passages in st.
func NewSQL(st *store.Store) knowledge.Index { return sqlIndex{st} }

func (sqlIndex) Name() string { return "sql" }

// passageID returns VERSION/FIRST/OFFSET. A batch's id is VERSION/FIRST: the document's version, and the number of the
// batch's first passage.
func passageID(batch string, offset int) string { return batch + "/" + strconv.Itoa(offset) }

func versionOf(batch string) string {
	version, _, _ := strings.Cut(batch, "/")
	return version
}

func hitOf(p store.Passage) knowledge.Hit {
	version, rest, _ := strings.Cut(p.ID, "/")
	var first, offset int
	_, _ = fmt.Sscanf(rest, "%d/%d", &first, &offset) // The id is our own.
	return knowledge.Hit{Version: version, Number: first + offset, Place: p.Place, Text: p.Text}
}

func (x sqlIndex) Add(ctx context.Context, d store.Document, first int, entries []knowledge.Entry) error {
	b := store.PassageBatch{
		CollectionID: d.CollectionID(), ID: d.Version + "/" + strconv.Itoa(first), Version: d.Version, Model: d.EmbeddingModel, Postings: map[string][]byte{},
	}
	for i, e := range entries {
		b.Passages = append(b.Passages, store.Passage{ID: passageID(b.ID, i), Place: e.Place, Text: e.Text, Vector: pack(e.Vector)})
		b.Sketches = append(b.Sketches, sketch(e.Vector)...)
		for term, weight := range e.Weights {
			b.Postings[term] = append(b.Postings[term], byte(i), byte(max(1, weight/knowledge.MaxWeight*math.MaxUint8)))
		}
	}
	return x.store.Passages.Add(ctx, b)
}

func (x sqlIndex) Drop(ctx context.Context, d store.Document) error {
	return x.store.Passages.Delete(ctx, d.Version)
}

func (x sqlIndex) Match(ctx context.Context, collection store.CollectionID, terms, exclude []string, limit int) ([]knowledge.Hit, error) {
	total, err := x.store.Passages.Count(ctx, collection, x.Name())
	if err != nil {
		return nil, err
	}
	type posting struct {
		score  *float32
		weight byte
	}
	var postings []posting
	scores := map[string]*[knowledge.BatchSize]float32{}
	for _, term := range terms {
		postings = postings[:0]
		err := x.store.Passages.EachPosting(ctx, collection, term, func(batch string, weights []byte) {
			if slices.Contains(exclude, versionOf(batch)) {
				return
			}
			batchScores := scores[batch]
			if batchScores == nil {
				batchScores = new([knowledge.BatchSize]float32)
				scores[batch] = batchScores
			}
			for pair := range slices.Chunk(weights, 2) {
				postings = append(postings, posting{&batchScores[pair[0]], pair[1]})
			}
		})
		if err != nil {
			return nil, err
		}
		frequency := float64(len(postings))
		idf := float32(math.Log1p((max(float64(total)-frequency, 0) + 0.5) / (frequency + 0.5)))
		for _, p := range postings {
			*p.score += idf * float32(p.weight)
		}
	}
	best := topK{limit: limit}
	for batch, batchScores := range scores {
		for offset, score := range batchScores {
			if score > 0 {
				best.add(candidate{batch, offset, score})
			}
		}
	}
	ranked := best.scores()
	return x.load(ctx, ranked, limit, func(p store.Passage) float32 { return ranked[p.ID] })
}

func (x sqlIndex) Near(ctx context.Context, collection store.CollectionID, model string, vector []float32, exclude []string, limit int) ([]knowledge.Hit, error) {
	best, table := topK{limit: max(rescoreCount, limit)}, newSketchTable(vector)
	err := x.store.Passages.EachSketch(ctx, collection, model, func(batch string, sketches []byte) {
		if slices.Contains(exclude, versionOf(batch)) {
			return
		}
		for offset := range len(sketches) / len(table) {
			best.add(candidate{batch, offset, table.score(sketches[offset*len(table):])})
		}
	})
	if err != nil {
		return nil, err
	}
	return x.load(ctx, best.scores(), limit, func(p store.Passage) float32 { return dot(vector, p.Vector) })
}

// load reads the candidates' passages, and returns the best by score.
func (x sqlIndex) load(ctx context.Context, candidates map[string]float32, limit int, score func(store.Passage) float32) ([]knowledge.Hit, error) {
	var ids []string
	for id := range candidates {
		ids = append(ids, id)
	}
	passages, err := x.store.Passages.Get(ctx, ids)
	for _, p := range passages {
		candidates[p.ID] = score(p)
	}
	slices.SortFunc(passages, func(a, b store.Passage) int {
		return cmp.Or(cmp.Compare(candidates[b.ID], candidates[a.ID]), cmp.Compare(a.ID, b.ID))
	})
	var hits []knowledge.Hit
	for _, p := range passages[:min(len(passages), limit)] {
		hits = append(hits, hitOf(p))
	}
	return hits, err
}
