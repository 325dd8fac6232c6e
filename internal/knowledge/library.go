// Package knowledge keeps each tenant's documents, and finds the passages that bear on a question.
//
// The list of documents is always in the SQL store; their passages are in an Index. An ingestion stages a new
// version, adds its passages, and then publishes it in one write. So a failure leaves the old version in place.
package knowledge

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"sandchain/internal/knowledge/ingest"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// ingestTimeout bounds one document. A version that has been staged for twice as long was left by a crash.
const ingestTimeout = 3 * time.Hour

// Collections lists the collections. Each has a search tool, such as legal_search for legal_docs.
var Collections = []string{"research_docs", "finance_docs", "legal_docs"}

// Collection returns the collection that name stands for: "legal" is taken for legal_docs.
func Collection(name string) (string, error) {
	if full := strings.TrimSuffix(strings.ToLower(name), "_docs") + "_docs"; slices.Contains(Collections, full) {
		return full, nil
	}
	return "", fmt.Errorf("there is no collection %.100q: use one of %s", name, strings.Join(Collections, ", "))
}

// Unavailable is a failure of the embedding model or of the index's server. Its text is fit for a user.
type Unavailable struct{ Err error }

func (u Unavailable) Error() string { return u.Err.Error() }

func (u Unavailable) Unwrap() error { return u.Err }

// Library is safe for use by many goroutines, and by many processes on one database.
type Library struct {
	Store *store.Store
	Index Index
	// Embedder is nil if no model is set.
	Embedder Embedder
	// MaxBytes bounds what a file unpacks to. Callers of Ingest hold the file itself to it too.
	MaxBytes int64
}

// Ingest reads a file, and puts it in the place of any of that name. It tells progress how many passages are stored.
// A file that cannot be read gives a ingest.Error.
func (l *Library) Ingest(ctx context.Context, shelf store.CollectionID, name string, content io.Reader, progress func(done, total int)) (event.Document, error) {
	ctx, cancel := context.WithTimeout(ctx, ingestTimeout)
	defer cancel()
	var size byteCount
	hash := sha256.New()
	read, err := ingest.Open(ctx, name, io.TeeReader(content, io.MultiWriter(hash, &size)), l.MaxBytes)
	if err != nil {
		return event.Document{}, err
	}
	defer read.Close()
	d := store.Document{Tenant: shelf.Tenant, KeptIn: l.Index.Name(), Document: event.Document{
		Collection: shelf.Collection, Name: name, Title: read.Title, Warning: read.Warning,
		Size: int64(size), SHA256: hex.EncodeToString(hash.Sum(nil)), Passages: read.Count,
	}}
	if err := l.Store.Documents.Stage(ctx, &d); err != nil {
		return event.Document{}, err
	}
	for first := 0; err == nil && first < d.Passages; first += BatchSize {
		progress(first, d.Passages)
		err = l.add(ctx, &d, first, read)
	}
	if err == nil {
		err = l.Store.Documents.Publish(ctx, d)
	}
	if err != nil {
		return event.Document{}, errors.Join(err, l.Store.Documents.Abandon(context.WithoutCancel(ctx), d.Version))
	}
	l.tidy(ctx, shelf)
	return d.Document, nil
}

// byteCount is a writer that counts what it is given.
type byteCount int64

func (n *byteCount) Write(p []byte) (int, error) {
	*n += byteCount(len(p))
	return len(p), nil
}

// add stores the batch of passages that starts with the given one.
func (l *Library) add(ctx context.Context, d *store.Document, first int, read *ingest.Reader) error {
	passages, err := read.Next(min(BatchSize, d.Passages-first))
	if err != nil {
		return err
	}
	entries, texts := make([]Entry, len(passages)), make([]string, len(passages))
	for i, p := range passages {
		// A passage often leaves its subject to the headings above it.
		texts[i] = heading(d.Title, p.Place) + "\n" + p.Text
		entries[i] = Entry{Place: p.Place, Text: p.Text, Weights: weigh(texts[i])}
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

// List returns up to limit of a shelf's documents, by name, starting after the given one.
func (l *Library) List(ctx context.Context, shelf store.CollectionID, after string, limit int) ([]event.Document, error) {
	stored, err := l.Store.Documents.List(ctx, shelf, l.Index.Name(), after, limit)
	documents := make([]event.Document, len(stored))
	for i, d := range stored {
		documents[i] = d.Document
	}
	return documents, err
}

// Remove deletes a document, or returns store.ErrNotFound.
func (l *Library) Remove(ctx context.Context, shelf store.CollectionID, name string) error {
	err := l.Store.Documents.Unpublish(ctx, shelf, l.Index.Name(), name)
	if err == nil {
		l.tidy(ctx, shelf)
	}
	return err
}

// tidy sweeps one shelf, so that a request never waits for another tenant's passages to be deleted.
// It leaves what it cannot delete to the next Sweep: no search returns it meanwhile.
func (l *Library) tidy(ctx context.Context, shelf store.CollectionID) {
	_ = l.sweep(ctx, time.Now(), func(d store.Document) bool { return d.Shelf() != shelf })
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
