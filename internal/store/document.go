package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sandchain/pkg/event"
)

// Documents stores the list of ingested documents. Each row is one version of a file, in one of three states:
//
//	staged  it is being indexed, and no search returns it
//	live    it is published; a name has at most one live version
//	dead    it was replaced, removed or abandoned, and waits to be deleted
//
// The text is stored apart, as passages (short pieces), in a search index. indexName says in which, such as "sql" or
// "qdrant".
type Documents Store

// CollectionID is one tenant's part of a collection.
type CollectionID struct{ Tenant, Collection string }

// Document is one version of an ingested file. This list decides what a search may return, wherever the
// passages are kept, so that a document is replaced all at once or not at all.
type Document struct {
	event.Document
	Tenant, IndexName, Version string
}

// CollectionID returns the tenant and the collection that the document belongs to.
func (d Document) CollectionID() CollectionID { return CollectionID{d.Tenant, d.Collection} }

const (
	selectDocument   = `SELECT version, tenant, collection, kept_in, name, title, size, sha256, passages, model, created_at FROM documents `
	liveInCollection = `WHERE tenant = $1 AND collection = $2 AND kept_in = $3 AND state = 'live' `
)

func documentFields(d *Document) []any {
	return []any{&d.Version, &d.Tenant, &d.Collection, &d.IndexName, &d.Name, &d.Title, &d.Size, &d.SHA256, &d.Passages, &d.EmbeddingModel, millis{&d.IngestedAt}}
}

// Stage gives d a new version, which no search returns yet.
func (s *Documents) Stage(ctx context.Context, d *Document) error {
	d.Version = newID()
	return s.db.write(ctx, lazy, func(t *tx) error {
		d.IngestedAt = time.UnixMilli(t.now).UTC()
		return t.exec(`INSERT INTO documents (version, tenant, collection, kept_in, name, state, title, size, sha256, passages, model, created_at)
			VALUES ($1, $2, $3, $4, $5, 'staged', $6, $7, $8, $9, '', $10)`,
			d.Version, d.Tenant, d.Collection, d.IndexName, d.Name, d.Title, d.Size, d.SHA256, d.Passages, t.now)
	})
}

// Publish makes a staged version live, and marks as dead the version that it replaces.
func (s *Documents) Publish(ctx context.Context, d Document) error {
	return s.db.write(ctx, durable, func(t *tx) error {
		if _, err := unpublish(t, d.CollectionID(), d.IndexName, d.Name); err != nil {
			return err
		}
		return t.scan(`UPDATE documents SET state = 'live', model = $1 WHERE version = $2 AND state = 'staged' RETURNING version`,
			args{d.EmbeddingModel, d.Version}, &d.Version)
	})
}

// Unpublish takes a document out of every search.
func (s *Documents) Unpublish(ctx context.Context, collection CollectionID, indexName, name string) error {
	return s.db.write(ctx, durable, func(t *tx) error {
		found, err := unpublish(t, collection, indexName, name)
		if err == nil && !found {
			return ErrNotFound
		}
		return err
	})
}

func unpublish(t *tx, collection CollectionID, indexName, name string) (found bool, err error) {
	// The name of the lock must stay the same in every release that may share the database.
	if err := t.lock("shelf/" + collection.Tenant + "/" + collection.Collection); err != nil {
		return false, err
	}
	return t.changes(`UPDATE documents SET state = 'dead' `+liveInCollection+`AND name = $4`, collection.Tenant, collection.Collection, indexName, name)
}

// Abandon gives up on a version, unless it has been published.
func (s *Documents) Abandon(ctx context.Context, version string) error {
	return s.db.write(ctx, lazy, func(t *tx) error {
		return t.exec(`UPDATE documents SET state = 'dead' WHERE version = $1 AND state = 'staged'`, version)
	})
}

// Unused lists the versions whose passages can be deleted: dead ones, and those staged before the given time.
func (s *Documents) Unused(ctx context.Context, indexName string, stagedBefore time.Time) ([]Document, error) {
	return scanAll(ctx, s.db, documentFields, selectDocument+`WHERE kept_in = $1 AND state <> 'live' AND (state = 'dead' OR created_at < $2)`,
		indexName, stagedBefore.UnixMilli())
}

// Delete deletes an unused version, once its passages are gone.
func (s *Documents) Delete(ctx context.Context, version string) error {
	return s.db.write(ctx, lazy, func(t *tx) error {
		return t.exec(`DELETE FROM documents WHERE version = $1 AND state <> 'live'`, version)
	})
}

// List lists up to limit of a collection's documents, by name, starting after the given one.
func (s *Documents) List(ctx context.Context, collection CollectionID, indexName, after string, limit int) ([]Document, error) {
	return scanAll(ctx, s.db, documentFields, selectDocument+liveInCollection+`AND name > $4 ORDER BY name LIMIT $5`,
		collection.Tenant, collection.Collection, indexName, after, limit)
}

// Collections counts the live documents of each of a tenant's collections that has any. They are in order of name,
// whatever the database's collation.
func (s *Documents) Collections(ctx context.Context, tenant, indexName string) ([]event.Collection, error) {
	all, err := scanAll(ctx, s.db, func(c *event.Collection) []any { return []any{&c.Name, &c.Documents, &c.Passages} },
		`SELECT collection, count(*), sum(passages) FROM documents WHERE tenant = $1 AND kept_in = $2 AND state = 'live' GROUP BY collection`, tenant, indexName)
	slices.SortFunc(all, func(a, b event.Collection) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

// Published returns those of the versions that a search may return.
func (s *Documents) Published(ctx context.Context, versions []string) ([]Document, error) {
	return scanIn(ctx, s.db, documentFields, selectDocument+`WHERE state = 'live' AND version`, versions)
}

// UnpublishedVersions lists a collection's versions that are staged or dead. They may have passages, but no search may
// return those.
func (s *Documents) UnpublishedVersions(ctx context.Context, collection CollectionID, indexName string) ([]string, error) {
	return scanAll(ctx, s.db, column[string], `SELECT version FROM documents WHERE kept_in = $1 AND state <> 'live' AND tenant = $2 AND collection = $3`,
		indexName, collection.Tenant, collection.Collection)
}

// Count returns how many passages a collection's live documents have.
func (s *Passages) Count(ctx context.Context, collection CollectionID, indexName string) (n int, err error) {
	err = scanOne(ctx, s.db, `SELECT coalesce(sum(passages), 0) FROM documents `+liveInCollection, args{collection.Tenant, collection.Collection, indexName}, &n)
	return n, err
}

// ModelCount is how many of a collection's documents one model has embedded.
type ModelCount struct {
	Model     string
	Documents int
	// Checksum changes when one of the documents is replaced: it is the sum of the times at which they were staged.
	Checksum int64
}

// Models counts a collection's documents by their embedding model.
func (s *Documents) Models(ctx context.Context, collection CollectionID, indexName string) ([]ModelCount, error) {
	return scanAll(ctx, s.db, func(m *ModelCount) []any { return []any{&m.Model, &m.Documents, &m.Checksum} },
		`SELECT model, count(*), sum(created_at) FROM documents `+liveInCollection+`GROUP BY model ORDER BY model`, collection.Tenant, collection.Collection, indexName)
}

// scanIn runs a statement that it ends with IN (keys). It sends the keys in padded groups of a fixed size, so that one
// prepared statement serves every call.
func scanIn[T any](ctx context.Context, q querier, fields func(*T) []any, statement string, keys []string) ([]T, error) {
	const size = 32
	var marks []string
	for i := range size {
		marks = append(marks, fmt.Sprint("$", i+1))
	}
	statement += " IN (" + strings.Join(marks, ", ") + ")"
	var all []T
	for chunk := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(keys))), size) {
		padded := make(args, size)
		for i := range padded {
			padded[i] = chunk[min(i, len(chunk)-1)]
		}
		rows, err := scanAll(ctx, q, fields, statement, padded...)
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}
