package knowledge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sandchain/internal/store"
	"sandchain/internal/words"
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
)

// Search returns a shelf's best passages for a query, by joining a ranking by keywords with one by meaning.
func (l *Library) Search(ctx context.Context, shelf store.Shelf, query string, limit int) (event.Found, error) {
	found := event.Found{Passages: []event.Source{}}
	models, err := l.Store.DocumentModels(ctx, shelf, l.Index.Name())
	if err != nil || len(models) == 0 {
		return found, err
	}
	query = strings.ToValidUTF8(query[:min(len(query), maxQueryBytes)], "")
	depth := max(40, 2*limit)
	var byWords, byMeaning []Hit
	if terms := words.Distinct(query); len(terms) > 0 {
		if byWords, err = l.Index.Match(ctx, shelf, terms, depth); err != nil {
			return found, err
		}
	}
	if l.Embedder != nil {
		if byMeaning, found.Warning, err = l.near(ctx, shelf, query, models, depth); err != nil {
			return found, err
		}
	}

	var versions []string
	for _, h := range slices.Concat(byWords, byMeaning) {
		versions = append(versions, h.Version)
	}
	documents, err := l.Store.LiveDocuments(ctx, versions)
	live := map[string]store.Document{}
	for _, d := range documents {
		live[d.Version] = d
	}
	gone := func(h Hit) bool { return live[h.Version].Shelf() != shelf }
	hits := fuse(slices.DeleteFunc(byMeaning, gone), slices.DeleteFunc(byWords, gone))
	for _, h := range hits[:min(len(hits), limit)] {
		d := live[h.Version]
		found.Passages = append(found.Passages, event.Source{Title: heading(d.Title, h.Place), Collection: d.Collection, Document: d.Name, Text: h.Text})
	}
	return found, err
}

// near ranks by meaning the documents that today's model has embedded, and warns of any others.
func (l *Library) near(ctx context.Context, shelf store.Shelf, query string, models []store.ModelCount, limit int) (hits []Hit, warning string, err error) {
	patient, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	model, vectors, err := l.embed(patient, []string{query})
	if err != nil {
		return nil, fmt.Sprintf("%s was searched by keywords alone: %v", shelf.Collection, err), ctx.Err()
	}
	var others []string
	for _, m := range models {
		if m.Model != model {
			others = append(others, fmt.Sprintf("%d with %s", m.Documents, cmp.Or(m.Model, "no model")))
		} else if hits, err = l.Index.Near(ctx, shelf, model, vectors[0], limit); err != nil {
			return nil, "", err
		}
	}
	if len(others) > 0 {
		warning = fmt.Sprintf("the embedding model is now %s, but %s has documents that were ingested otherwise (%s). "+
			"Those were searched by keywords alone: ingest them again", model, shelf.Collection, strings.Join(others, ", "))
	}
	return hits, warning, nil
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
