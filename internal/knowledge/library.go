// Package knowledge stores each tenant's documents, and finds the passages (short pieces of them) that are relevant to
// a question. Make a Library from a store and an Index (see packages index and qdrant), then call Ingest and Search,
// and call Sweep periodically.
//
// The list of documents is always in the SQL store; their passages are in the Index. Each ingestion makes a new version
// of a document, which goes through these states:
//
//	staged  its passages are being added, and no search returns it
//	live    it was published, in one write that also retired the previous version
//	dead    it was replaced, removed or abandoned, and Sweep will delete its passages
//
// So a failed ingestion leaves the old version in place.
package knowledge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"sandchain/internal/knowledge/ingest"
	"sandchain/internal/knowledge/reader"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// ingestTimeout bounds one document. A version that has been staged for twice as long was left by a crash.
const ingestTimeout = 3 * time.Hour

// Unavailable is a failure of the embedding model or of the index's server. Its text is fit for a user.
type Unavailable struct{ Err error }

func (u Unavailable) Error() string { return u.Err.Error() }

func (u Unavailable) Unwrap() error { return u.Err }

// Library ingests, lists, removes and searches documents. It is safe for use by many goroutines, and by many processes
// on one database.
type Library struct {
	Store *store.Store
	Index Index
	Read  reader.Func
	// Embedder is nil if no model is set.
	Embedder Embedder
	// MaxBytes limits a file's unpacked size. Callers of Ingest must apply the same limit to the file itself.
	MaxBytes int64
}

// Ingest parses and indexes a file, replacing any document of that name. It calls progress with the number of passages
// stored so far. A file that cannot be parsed gives an ingest.Error.
func (l *Library) Ingest(ctx context.Context, collection store.CollectionID, name string, content io.Reader, progress func(done, total int)) (event.Document, error) {
	ctx, cancel := context.WithTimeout(ctx, ingestTimeout)
	defer cancel()
	if err := ingest.CheckName(name); err != nil {
		return event.Document{}, err
	}
	// The interpreter, which may be another process, takes the file from the store. Nothing refers to it there, so it is
	// soon deleted.
	digest, size, err := l.Store.Blobs.NewWriter(collection.Tenant).Save(ctx, content)
	if err != nil {
		return event.Document{}, err
	}
	read, err := ingest.Open(ctx, l.Read, ingest.File{Tenant: collection.Tenant, Name: name, SHA256: digest, Size: size}, l.MaxBytes)
	if err != nil {
		return event.Document{}, err
	}
	d := store.Document{Tenant: collection.Tenant, IndexName: l.Index.Name(), Document: event.Document{
		Collection: collection.Collection, Name: name, Title: read.Title, Warning: read.Warning, Size: size, SHA256: digest, Passages: read.Count,
	}}
	if err := l.Store.Documents.Stage(ctx, &d); err != nil {
		return event.Document{}, err
	}
	stored := 0
	err = read.EachBatch(BatchSize, func(passages []ingest.Passage) error {
		progress(stored, d.Passages)
		stored += len(passages)
		return l.add(ctx, &d, stored-len(passages), passages)
	})
	if err == nil {
		err = l.Store.Documents.Publish(ctx, d)
	}
	if err != nil {
		return event.Document{}, errors.Join(err, l.Store.Documents.Abandon(context.WithoutCancel(ctx), d.Version))
	}
	l.sweepCollection(ctx, collection)
	return d.Document, nil
}

// add stores a batch of passages, the first of which has the given number.
func (l *Library) add(ctx context.Context, d *store.Document, first int, passages []ingest.Passage) error {
	entries, texts := make([]Entry, len(passages)), make([]string, len(passages))
	for i, p := range passages {
		// The title and headings are indexed with the passage, which often does not name its own subject.
		texts[i] = heading(d.Title, p.Place) + "\n" + p.Text
		entries[i] = Entry{Place: p.Place, Text: p.Text, Weights: termWeights(texts[i])}
	}
	if l.Embedder != nil {
		model, vectors, err := l.embed(ctx, texts)
		if err == nil && first > 0 && model != d.EmbeddingModel {
			err = fmt.Errorf("the embedding model changed from %s to %s part way through: ingest the file again", d.EmbeddingModel, model)
		}
		if err != nil {
			return Unavailable{err}
		}
		d.EmbeddingModel = model
		for i := range entries {
			entries[i].Vector = vectors[i]
		}
	}
	return l.Index.Add(ctx, *d, first, entries)
}

func heading(title, place string) string {
	if place == "" || place == title {
		return title
	}
	return title + ": " + place
}

// List returns up to limit of a collection's documents, by name, starting after the given one.
func (l *Library) List(ctx context.Context, collection store.CollectionID, after string, limit int) ([]event.Document, error) {
	stored, err := l.Store.Documents.List(ctx, collection, l.Index.Name(), after, limit)
	documents := make([]event.Document, len(stored))
	for i, d := range stored {
		documents[i] = d.Document
	}
	return documents, err
}

// Remove deletes a document, or returns store.ErrNotFound.
func (l *Library) Remove(ctx context.Context, collection store.CollectionID, name string) error {
	err := l.Store.Documents.Unpublish(ctx, collection, l.Index.Name(), name)
	if err == nil {
		l.sweepCollection(ctx, collection)
	}
	return err
}

// sweepCollection is Sweep for one tenant's collection, so that a request never waits for another tenant's passages to
// be deleted. What it fails to delete is left for the next Sweep, and no search returns it meanwhile.
func (l *Library) sweepCollection(ctx context.Context, collection store.CollectionID) {
	_ = l.sweep(ctx, time.Now(), func(d store.Document) bool { return d.CollectionID() != collection })
}

// Sweep deletes the passages of the versions that were replaced, removed or never finished.
func (l *Library) Sweep(ctx context.Context, now time.Time) error {
	return l.sweep(ctx, now, func(store.Document) bool { return false })
}

func (l *Library) sweep(ctx context.Context, now time.Time, skip func(store.Document) bool) error {
	unused, err := l.Store.Documents.Unused(ctx, l.Index.Name(), now.Add(-2*ingestTimeout))
	unused = slices.DeleteFunc(unused, skip)
	for i := 0; err == nil && i < len(unused); i++ {
		if err = l.Index.Drop(ctx, unused[i]); err == nil {
			err = l.Store.Documents.Delete(ctx, unused[i].Version)
		}
	}
	return err
}
