package store

// This file runs a transaction on PostgreSQL in as few round trips as its reads allow.

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

var errWrongAssumption = errors.New("a statement that was assumed to match a row did not")

// limitTransaction ends the transaction of a process that froze half way through sending its statements, when it does not
// count as idle. PostgreSQL has this setting from version 17.
var limitTransaction = fmt.Sprintf(`SELECT set_config('transaction_timeout', '%d', true) WHERE current_setting('transaction_timeout', true) IS NOT NULL`,
	postgresWriteTimeout.Milliseconds())

// postgresTx is the conn of one attempt at a write.
type postgresTx struct {
	conn  *pgx.Conn
	clock *postgresClock
	// hopeful lets assume answer before it knows. unchecked is set while such an answer's statement is queued.
	hopeful, unchecked bool
	queued             []statement
	err                error
}

func (c *postgresTx) run(ctx context.Context, fn func(*tx) error) error {
	defer func() {
		if c.conn.PgConn().TxStatus() != 'I' {
			_, _ = c.conn.Exec(ctx, `ROLLBACK`) // If this fails, the connection is closed.
		}
	}()
	c.queued = []statement{change(`BEGIN`), change(limitTransaction), c.clock.reading()}
	t := &tx{ctx: ctx, conn: c, now: c.clock.now()}
	err := t.run(fn)
	if c.unchecked { // Neither a COMMIT nor fn's error may rest on an assumption.
		_ = c.flush(ctx)
	}
	if err = cmp.Or(c.err, err); err != nil {
		return err
	}
	return t.send(append([]statement{change(`COMMIT`)}, t.afterCommit...)...)
}

func (c *postgresTx) queue(_ context.Context, statements ...statement) error {
	c.queued = append(c.queued, statements...)
	return c.err
}

func (c *postgresTx) flush(ctx context.Context) error {
	if c.err == nil && len(c.queued) > 0 {
		c.err = sendBatch(ctx, c.conn, c.queued)
	}
	c.queued, c.unchecked = nil, false
	return c.err
}

func (c *postgresTx) query(ctx context.Context, text string, args ...any) (rows, error) {
	before := c.queued
	if c.queued, c.unchecked = nil, false; c.err != nil {
		return nil, c.err
	}
	results := c.conn.SendBatch(ctx, newBatch(append(before, statement{text: text, args: args})))
	closeResults := func() error {
		c.err = cmp.Or(c.err, results.Close())
		return c.err
	}
	var last pgx.Rows
	if c.err = readResults(results, before); c.err == nil {
		last, c.err = results.Query()
	}
	if c.err != nil {
		return nil, closeResults()
	}
	return postgresRows{last, closeResults}, nil
}

func (c *postgresTx) assume(ctx context.Context, s statement) (matched bool, err error) {
	if !c.hopeful {
		c.queued = append(c.queued, s.noting(&matched))
		err = c.flush(ctx)
		return matched, err
	}
	s.done = func(matched bool) error {
		if !matched {
			return errWrongAssumption
		}
		return nil
	}
	c.unchecked = true
	return c.err == nil, c.queue(ctx, s)
}

func (c *postgresTx) lock(ctx context.Context, name string, taken *bool, query string, args ...any) error {
	text := fmt.Sprintf(`SELECT pg_advisory_xact_lock(hashtextextended($%d, 0))`, len(args)+1)
	if query != "" {
		text += ` WHERE EXISTS (` + query + `)`
	}
	return c.queue(ctx, change(text, append(args, name)...).noting(taken))
}

func (c *postgresTx) notify(ctx context.Context, topic string) error {
	return c.queue(ctx, change(`SELECT pg_notify('sandchain', $1)`, topic))
}

func (*postgresTx) jsonElements() string { return `json_array_elements(CAST($1 AS json))` }

// sendBatch runs statements in one round trip. PostgreSQL skips all that come after one that fails.
func sendBatch(ctx context.Context, conn *pgx.Conn, statements []statement) error {
	results := conn.SendBatch(ctx, newBatch(statements))
	return cmp.Or(readResults(results, statements), results.Close())
}

func newBatch(statements []statement) *pgx.Batch {
	batch := &pgx.Batch{}
	for _, s := range statements {
		batch.Queue(s.text, s.args...)
	}
	return batch
}

func readResults(results pgx.BatchResults, statements []statement) error {
	for _, s := range statements {
		if s.scan != nil {
			found, err := results.Query()
			if err = s.read(postgresRows{Rows: found}, err); err != nil {
				return err
			}
		} else if tag, err := results.Exec(); err != nil {
			return err
		} else if err := s.finish(tag.RowsAffected() > 0); err != nil {
			return err
		}
	}
	return nil
}

// postgresRows scans as database/sql does.
type postgresRows struct {
	pgx.Rows
	closeBatch func() error
}

func (r postgresRows) Scan(into ...any) error {
	into = slices.Clone(into)
	for i, place := range into {
		if b, ok := place.(*bool); ok {
			into[i] = boolColumn{b}
		}
	}
	return r.Rows.Scan(into...)
}

func (r postgresRows) Close() error {
	if r.Rows.Close(); r.closeBatch != nil {
		return r.closeBatch()
	}
	return nil
}

// boolColumn scans 0 or 1 as well as a boolean, which pgx alone does not.
type boolColumn struct{ into *bool }

func (b boolColumn) Scan(value any) error {
	var v sql.NullBool
	err := v.Scan(value)
	*b.into = v.Bool
	return err
}
