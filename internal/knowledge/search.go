package knowledge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sandchain/internal/knowledge/words"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// DefaultLimit is how many passages a search returns to a model, or to a user who sets no limit.
const DefaultLimit = 5

const (
	maxQueryBytes = 2000
	// queryTimeout is how long a search waits for the embedding model before it goes on without.
	queryTimeout = 20 * time.Second
	// rankOffset is the constant k of reciprocal rank fusion. It is small, so that the top hit of one ranking beats a
	// hit that is only average in both.
	rankOffset = 2
	// maxAttempts bounds how often a search ranks, when documents keep changing while it does.
	maxAttempts = 5
)

// query is what a search looks for. Its model is empty if it goes by keywords alone.
type query struct {
	terms  []string
	model  string
	vector []float32
}

// Search returns the passages (short pieces of documents) in a collection that best match text. It is a hybrid search,
// which merges a ranking by keywords with a ranking by embeddings.
//
// The index and the list of documents cannot be read in one transaction. So Search reads the list before and after it
// ranks, and ranks again if a document was added, replaced or removed in between.
func (l *Library) Search(ctx context.Context, collection store.CollectionID, text string, limit int) (event.Found, error) {
	found := event.Found{Passages: []event.Source{}}
	models, err := l.Store.Documents.Models(ctx, collection, l.Index.Name())
	if err != nil || len(models) == 0 {
		return found, err
	}
	text = strings.ToValidUTF8(text[:min(len(text), maxQueryBytes)], "")
	q := query{terms: append(words.Distinct(text), words.QueryStems(text)...)}
	if l.Embedder != nil {
		if q.model, q.vector, found.Warning = l.embedQuery(ctx, collection, text, models); ctx.Err() != nil {
			return found, ctx.Err()
		}
	}
	var unlisted []string
	for range maxAttempts {
		exclude, err := l.Store.Documents.UnpublishedVersions(ctx, collection, l.Index.Name())
		if err != nil {
			return found, err
		}
		byMeaning, byWords, err := l.rank(ctx, collection, q, models, append(exclude, unlisted...), max(40, 2*limit))
		if err != nil {
			return found, err
		}
		var notLive []string
		if found.Passages, notLive, err = l.sources(ctx, collection, byMeaning, byWords, limit); err != nil {
			return found, err
		}
		after, err := l.Store.Documents.Models(ctx, collection, l.Index.Name())
		switch {
		case err != nil:
			return found, err
		case !slices.Equal(models, after):
			models, unlisted = after, nil
		case len(notLive) > 0: // They were staged just now, or the index has passages that the list has lost.
			unlisted = append(unlisted, notLive...)
		default:
			return found, nil
		}
	}
	return found, nil
}

// embedQuery returns a text's vector and its model, and a warning if any document cannot be ranked by it.
func (l *Library) embedQuery(ctx context.Context, collection store.CollectionID, text string, models []store.ModelCount) (model string, vector []float32, warning string) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	model, vectors, err := l.embed(ctx, []string{text})
	if err != nil {
		return "", nil, fmt.Sprintf("%s was searched by keywords alone: %v", collection.Collection, err)
	}
	var others []string
	for _, m := range models {
		if m.Model != model {
			others = append(others, fmt.Sprintf("%d with %s", m.Documents, cmp.Or(m.Model, "no model")))
		}
	}
	if len(others) > 0 {
		warning = fmt.Sprintf("the embedding model is now %s, but %s has documents that were ingested otherwise (%s). "+
			"Those were searched by keywords alone: ingest them again", model, collection.Collection, strings.Join(others, ", "))
	}
	return model, vectors[0], warning
}

// rank asks the index for both rankings. Only documents that the query's model has embedded are ranked by meaning.
func (l *Library) rank(ctx context.Context, collection store.CollectionID, q query, models []store.ModelCount, exclude []string, depth int) (byMeaning, byWords []Hit, err error) {
	if len(q.terms) > 0 {
		byWords, err = l.Index.Match(ctx, collection, q.terms, exclude, depth)
	}
	if err == nil && q.model != "" && slices.ContainsFunc(models, func(m store.ModelCount) bool { return m.Model == q.model }) {
		byMeaning, err = l.Index.Near(ctx, collection, q.model, q.vector, exclude, depth)
	}
	return byMeaning, byWords, err
}

// sources merges the rankings, and returns the best hits that are in live (published) versions of documents. notLive
// lists the versions of the other hits.
func (l *Library) sources(ctx context.Context, collection store.CollectionID, byMeaning, byWords []Hit, limit int) (sources []event.Source, notLive []string, err error) {
	var versions []string
	for _, h := range slices.Concat(byWords, byMeaning) {
		versions = append(versions, h.Version)
	}
	documents, err := l.Store.Documents.Published(ctx, versions)
	live := map[string]store.Document{}
	for _, d := range documents {
		live[d.Version] = d
	}
	gone := func(h Hit) bool { return live[h.Version].CollectionID() != collection }
	hits := fuse(slices.DeleteFunc(byMeaning, gone), slices.DeleteFunc(byWords, gone))
	sources = []event.Source{}
	for _, h := range hits[:min(len(hits), limit)] {
		d := live[h.Version]
		sources = append(sources, event.Source{Title: heading(d.Title, h.Place), Collection: d.Collection, Document: d.Name, Text: h.Text})
	}
	slices.Sort(versions)
	return sources, slices.DeleteFunc(slices.Compact(versions), func(v string) bool { return live[v].CollectionID() == collection }), err
}

// fuse merges rankings by reciprocal rank fusion, which does not need their scores to be on one scale.
func fuse(rankings ...[]Hit) []Hit {
	var hits []Hit
	scores := map[Hit]float64{}
	for _, ranking := range rankings {
		for rank, h := range ranking {
			if scores[h] == 0 {
				hits = append(hits, h)
			}
			scores[h] += 1 / float64(rankOffset+rank)
		}
	}
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(scores[b], scores[a]) })
	return hits
}
