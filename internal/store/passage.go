package store

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
)

// Passages stores passages, the short pieces of documents that searches return, with their keyword and vector indexes.
// It is used only when no external index, such as Qdrant, is set.
type Passages Store

// postingsPerWrite keeps each write short, since SQLite has one writer for all tenants, and a batch can have
// 50,000 terms.
const postingsPerWrite = 64

// Passage is a piece of a document. Place is where in the document it is, and Vector is its encoded embedding.
type Passage struct {
	ID, Place, Text string
	Vector          []byte
}

// PassageBatch is some passages of one version of a document, with their index data, which the store treats as opaque
// bytes. Sketches holds a compressed embedding of each passage. Postings says, for each term, which passages contain it
// and with what weight.
type PassageBatch struct {
	CollectionID
	ID, Version, Model string
	Passages           []Passage
	Sketches           []byte
	Postings           map[string][]byte
}

// Add stores a batch in several writes. If one fails, Delete removes what the others stored.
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

// Delete deletes a version's batches in short writes, so that it does not block other writers for long.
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

// EachPosting calls visit with a term's postings in each batch that contains it. The bytes are valid only until visit
// returns.
func (s *Passages) EachPosting(ctx context.Context, collection CollectionID, term string, visit func(batch string, weights []byte)) error {
	return s.Passages.eachBatch(ctx, `SELECT batch, weights FROM postings WHERE tenant = $1 AND collection = $2 AND term = $3`, collection, term, visit)
}

// EachSketch calls visit with the sketches of each batch that a model has embedded. The bytes are valid only until
// visit returns.
func (s *Passages) EachSketch(ctx context.Context, collection CollectionID, model string, visit func(batch string, sketches []byte)) error {
	return s.Passages.eachBatch(ctx, `SELECT id, sketches FROM passage_batches WHERE tenant = $1 AND collection = $2 AND model = $3`, collection, model, visit)
}

func (s *Passages) eachBatch(ctx context.Context, statement string, collection CollectionID, key string, visit func(string, []byte)) error {
	rows, err := s.db.query(ctx, statement, collection.Tenant, collection.Collection, key)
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
