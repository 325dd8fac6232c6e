package knowledge

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/tmc/langchaingo/embeddings"
)

// requestSize is the most texts in one request. Some servers take no more.
const requestSize = 32

// Embedder returns a vector for each text, and the name of the model that made them.
type Embedder func(ctx context.Context, texts []string) (model string, vectors [][]float32, err error)

// embed returns a unit vector for each text, and the model's name with the vectors' size. Two vectors can be compared
// only if those names are equal.
func (l *Library) embed(ctx context.Context, texts []string) (model string, vectors [][]float32, err error) {
	batches, err := embeddings.NewEmbedder(embeddings.EmbedderClientFunc(func(ctx context.Context, texts []string) (vectors [][]float32, err error) {
		model, vectors, err = l.Embedder(ctx, texts)
		return vectors, err
	}), embeddings.WithBatchSize(requestSize))
	if err != nil {
		return "", nil, err
	}
	if vectors, err = batches.EmbedDocuments(ctx, texts); err != nil {
		return "", nil, errors.Unwrap(err)
	}
	if len(vectors) != len(texts) {
		return "", nil, fmt.Errorf("the embedding model %s gave %d vectors for %d texts", model, len(vectors), len(texts))
	}
	for _, v := range vectors {
		if len(v) != len(vectors[0]) || !normalise(v) {
			return "", nil, fmt.Errorf("the embedding model %s gave vectors that are empty, all zero or of unequal sizes", model)
		}
	}
	return fmt.Sprintf("%s (%d dimensions)", model, len(vectors[0])), vectors, nil
}

// normalise scales v to length 1, and reports whether it could.
func normalise(v []float32) bool {
	var squares float64
	for _, x := range v {
		squares += float64(x) * float64(x)
	}
	length := math.Sqrt(squares)
	for i := range v {
		v[i] = float32(float64(v[i]) / length)
	}
	return length > 0 && !math.IsInf(length, 0)
}
