package store

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
)

// Passages keeps the pieces of documents' text that searches return, with their keyword and vector indexes.
type Passages Store

// postingsPerWrite keeps each write short, since SQLite has one writer for all tenants, and a batch can have
// 50,000 terms.
const postingsPerWrite = 64

// Passage is a piece of a document, for those who keep documents in this store.
type Passage struct {
	ID, Place, Text string
	Vector          []byte
}

// PassageBatch is some of one version's passages, with their index. The store does not look inside the bytes.
type PassageBatch struct {
	CollectionID
	ID, Version, Model string
	Passages           []Passage
	Sketches           []byte
	Postings           map[string][]byte
}

// Add stores a batch in several writes. If one fails, DropPassages deletes what the others stored.
func (s *Passages) Add(ctx context.Context, b PassageBatch) error {
	err := s.db.write(ctx, lazy, func(t *tx) error {
		if err := t.exec(`INSERT INTO passage_batches (id, tenant, collection, version, model, passages, sketches) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			b.ID, b.Tenant, b.Collection, b.Version, b.Model, len(b.Passages), append([]byte{}, b.Sketches...)); err != nil {
			return err
		}
		for _, p := range b.Passages {
			if err := t.exec(`INSERT INTO passages (id, tenant, batch, vector, place, body) VALUES ($1, $2, $3, $4, $5, $6)`,
				p.ID, b.Tenant, b.ID, append([]byte{}, p.Vector...), p.Place, p.Text); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	// In sorted order, the terms of one write share pages of the table.
	for terms := range slices.Chunk(slices.Sorted(maps.Keys(b.Postings)), postingsPerWrite) {
		if err := s.db.write(ctx, lazy, func(t *tx) error {
			for _, term := range terms {
				if err := t.exec(`INSERT INTO postings (tenant, collection, term, batch, weights) VALUES ($1, $2, $3, $4, $5)`,
					b.Tenant, b.Collection, term, b.ID, b.Postings[term]); err != nil {
					return err
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// Delete deletes a version's batches in short writes, so that other writes get their turns.
func (s *Passages) Delete(ctx context.Context, version string) error {
	batches, err := scanAll(ctx, s.db, column[string], `SELECT id FROM passage_batches WHERE version = $1`, version)
	for i := 0; err == nil && i < len(batches); i++ {
		err = s.Passages.dropBatch(ctx, batches[i])
	}
	return err
}

// dropBatch deletes the batch's own row last, so that what an interruption leaves can be found again.
func (s *Passages) dropBatch(ctx context.Context, batch string) (err error) {
	for more := true; more && err == nil; {
		err = s.db.write(ctx, lazy, func(t *tx) (err error) {
			more, err = t.changes(`DELETE FROM postings WHERE (tenant, collection, term, batch) IN
				(SELECT tenant, collection, term, batch FROM postings WHERE batch = $1 LIMIT $2)`, batch, postingsPerWrite)
			if more || err != nil {
				return err
			}
			return errors.Join(t.exec(`DELETE FROM passages WHERE batch = $1`, batch), t.exec(`DELETE FROM passage_batches WHERE id = $1`, batch))
		})
	}
	return err
}

// Get returns the passages with these ids, in no order.
func (s *Passages) Get(ctx context.Context, ids []string) ([]Passage, error) {
	return scanIn(ctx, s.db, func(p *Passage) []any { return []any{&p.ID, &p.Place, &p.Text, &p.Vector} },
		`SELECT id, place, body, vector FROM passages WHERE id`, ids)
}

// EachPosting visits the batches that have a term. The bytes last only until visit returns.
func (s *Passages) EachPosting(ctx context.Context, shelf CollectionID, term string, visit func(batch string, weights []byte)) error {
	return s.Passages.eachBatch(ctx, `SELECT batch, weights FROM postings WHERE tenant = $1 AND collection = $2 AND term = $3`, shelf, term, visit)
}

// EachSketch visits the batches that a model has embedded. The bytes last only until visit returns.
func (s *Passages) EachSketch(ctx context.Context, shelf CollectionID, model string, visit func(batch string, sketches []byte)) error {
	return s.Passages.eachBatch(ctx, `SELECT id, sketches FROM passage_batches WHERE tenant = $1 AND collection = $2 AND model = $3`, shelf, model, visit)
}

func (s *Passages) eachBatch(ctx context.Context, statement string, shelf CollectionID, key string, visit func(string, []byte)) error {
	rows, err := s.db.query(ctx, statement, shelf.Tenant, shelf.Collection, key)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		var (
			batch string
			data  sql.RawBytes
		)
		if err = rows.Scan(&batch, &data); err == nil {
			visit(batch, data)
		}
	}
	return errors.Join(err, rows.Err(), rows.Close())
}
