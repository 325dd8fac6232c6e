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

// UsualLimit is how many passages a specialist is given.
const UsualLimit = 5

const (
	maxQueryBytes = 2000
	// queryTimeout is how long a search waits for the embedding model before it goes on without.
	queryTimeout = 20 * time.Second
	// rankOffset is small, so that the best of one ranking is not buried by what is middling in both.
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

// Search returns a shelf's best passages for a text, by joining a ranking by keywords with one by meaning.
//
// The index and the list of documents cannot be read in one transaction. So Search reads the list before and after
// it ranks, and ranks again if a document was staged, published or removed in between.
func (l *Library) Search(ctx context.Context, shelf store.CollectionID, text string, limit int) (event.Found, error) {
	found := event.Found{Passages: []event.Source{}}
	models, err := l.Store.Documents.Models(ctx, shelf, l.Index.Name())
	if err != nil || len(models) == 0 {
		return found, err
	}
	text = strings.ToValidUTF8(text[:min(len(text), maxQueryBytes)], "")
	q := query{terms: words.Distinct(text)}
	if l.Embedder != nil {
		if q.model, q.vector, found.Warning = l.embedQuery(ctx, shelf, text, models); ctx.Err() != nil {
			return found, ctx.Err()
		}
	}
	var unlisted []string
	for range maxAttempts {
		exclude, err := l.Store.Documents.UnpublishedVersions(ctx, shelf, l.Index.Name())
		if err != nil {
			return found, err
		}
		byMeaning, byWords, err := l.rank(ctx, shelf, q, models, append(exclude, unlisted...), max(40, 2*limit))
		if err != nil {
			return found, err
		}
		var notLive []string
		if found.Passages, notLive, err = l.sources(ctx, shelf, byMeaning, byWords, limit); err != nil {
			return found, err
		}
		after, err := l.Store.Documents.Models(ctx, shelf, l.Index.Name())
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
func (l *Library) embedQuery(ctx context.Context, shelf store.CollectionID, text string, models []store.ModelCount) (model string, vector []float32, warning string) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	model, vectors, err := l.embed(ctx, []string{text})
	if err != nil {
		return "", nil, fmt.Sprintf("%s was searched by keywords alone: %v", shelf.Collection, err)
	}
	var others []string
	for _, m := range models {
		if m.Model != model {
			others = append(others, fmt.Sprintf("%d with %s", m.Documents, cmp.Or(m.Model, "no model")))
		}
	}
	if len(others) > 0 {
		warning = fmt.Sprintf("the embedding model is now %s, but %s has documents that were ingested otherwise (%s). "+
			"Those were searched by keywords alone: ingest them again", model, shelf.Collection, strings.Join(others, ", "))
	}
	return model, vectors[0], warning
}

// rank asks the index for both rankings. Only documents that the query's model has embedded are ranked by meaning.
func (l *Library) rank(ctx context.Context, shelf store.CollectionID, q query, models []store.ModelCount, exclude []string, depth int) (byMeaning, byWords []Hit, err error) {
	if len(q.terms) > 0 {
		byWords, err = l.Index.Match(ctx, shelf, q.terms, exclude, depth)
	}
	if err == nil && q.model != "" && slices.ContainsFunc(models, func(m store.ModelCount) bool { return m.Model == q.model }) {
		byMeaning, err = l.Index.Near(ctx, shelf, q.model, q.vector, exclude, depth)
	}
	return byMeaning, byWords, err
}

// sources returns the best hits that are in live documents, and the versions of any hits that are not.
func (l *Library) sources(ctx context.Context, shelf store.CollectionID, byMeaning, byWords []Hit, limit int) (sources []event.Source, notLive []string, err error) {
	var versions []string
	for _, h := range slices.Concat(byWords, byMeaning) {
		versions = append(versions, h.Version)
	}
	documents, err := l.Store.Documents.Published(ctx, versions)
	live := map[string]store.Document{}
	for _, d := range documents {
		live[d.Version] = d
	}
	gone := func(h Hit) bool { return live[h.Version].Shelf() != shelf }
	hits := fuse(slices.DeleteFunc(byMeaning, gone), slices.DeleteFunc(byWords, gone))
	sources = []event.Source{}
	for _, h := range hits[:min(len(hits), limit)] {
		d := live[h.Version]
		sources = append(sources, event.Source{Title: heading(d.Title, h.Place), Collection: d.Collection, Document: d.Name, Text: h.Text})
	}
	slices.Sort(versions)
	return sources, slices.DeleteFunc(slices.Compact(versions), func(v string) bool { return live[v].Shelf() == shelf }), err
}

// fuse joins rankings by the sum of each hit's reciprocal ranks, which needs no common scale of scores.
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
