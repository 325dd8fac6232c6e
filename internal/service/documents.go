package service

import (
	"context"
	"errors"
	"io"
	"strings"

	"sandchain/internal/function"
	"sandchain/internal/knowledge"
	"sandchain/internal/knowledge/ingest"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// DefaultSearchLimit is how many passages a search returns unless it is told.
const DefaultSearchLimit = knowledge.DefaultLimit

// Documents ingests, lists, searches and removes the documents that specialists can search.
type Documents struct {
	library *knowledge.Library
	quotas  *quotas
}

// CollectionID names one of a tenant's collections of documents.
type CollectionID = store.CollectionID

// Collection returns the caller's collection with a name.
func (d *Documents) Collection(caller Caller, name string) (CollectionID, error) {
	return CollectionID{Tenant: caller.Tenant, Collection: knowledge.CanonicalName(name)}, CheckName("collection", name)
}

// Collections returns the caller's collections that have documents, in order of name.
func (d *Documents) Collections(ctx context.Context, caller Caller) ([]event.Collection, error) {
	return d.library.Collections(ctx, caller.Tenant)
}

// MaxBytes is the size of the largest document that may be ingested.
func (d *Documents) MaxBytes() int64 { return d.library.MaxBytes }

// List returns a collection's documents, in order of name.
func (d *Documents) List(ctx context.Context, collection CollectionID, page Page) (_ []event.Document, next string, _ error) {
	return readPage(page, func(last event.Document) string { return last.Name }, func(cursor string, limit int) ([]event.Document, error) {
		documents, err := d.library.List(ctx, collection, cursor, limit)
		return documents, libraryError(err)
	})
}

// CheckName refuses a name that Ingest would, so that a protocol can do so before it reads any content.
func (d *Documents) CheckName(name string) error {
	const maxBytes = 1024
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." || len(name) > maxBytes {
			return Invalid.Errorf("a document needs a relative name of at most %d bytes, such as leases/harbour.pdf", maxBytes)
		}
	}
	return libraryError(ingest.CheckName(name))
}

// Ingest makes a document searchable, in place of any with its name. progress is told how many of its passages are
// stored. The protocol holds content to MaxBytes.
func (d *Documents) Ingest(ctx context.Context, caller Caller, collection CollectionID, name string, content io.Reader, progress func(done, total int)) (document event.Document, err error) {
	ingesting := d.quotas.usage(collection.Tenant).ingesting
	select {
	case ingesting <- struct{}{}:
		defer func() { <-ingesting }()
	case <-ctx.Done():
		return event.Document{}, ctx.Err()
	}
	if err := d.CheckName(name); err != nil {
		return document, err
	}
	err = d.quotas.upload(ctx, caller, content, func(metered io.Reader) (err error) {
		document, err = d.library.Ingest(ctx, collection, name, metered, progress)
		return err
	})
	return document, libraryError(err)
}

// Delete removes a document.
func (d *Documents) Delete(ctx context.Context, collection CollectionID, name string) error {
	defer d.quotas.storageChanged(collection.Tenant)
	return WithRemedy(notFound(libraryError(d.library.Remove(ctx, collection, name)), "document", name), "`sandchain documents list` shows the names")
}

// Search returns the passages that best match a query.
func (d *Documents) Search(ctx context.Context, collection CollectionID, query string, limit int) (event.Found, error) {
	found, err := d.library.SearchOrWarn(ctx, collection, query, limit)
	return found, libraryError(err)
}

func libraryError(err error) error {
	if unreadable, ok := errors.AsType[ingest.Error](err); ok {
		return Unreadable.Errorf("the file was not ingested, because %v", unreadable)
	}
	if errors.Is(err, function.ErrNotRead) {
		return Unavailable.Errorf("%v", err)
	}
	if down, ok := errors.AsType[knowledge.Unavailable](err); ok {
		return Unavailable.Errorf("%v", down)
	}
	return err
}
