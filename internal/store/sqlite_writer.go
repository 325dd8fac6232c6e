package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"
)

// SQLite allows one writer at a time, so all writes go through one goroutine.

const maxBatch = 64

var errClosed = errors.New("the store is closed")

// sqliteWriter owns the one connection that writes. Writes that arrive while it is busy share the next
// transaction, and so one flush to disk; each has a savepoint, so that it fails alone.
type sqliteWriter struct {
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
	mode     durability
	watches  *watchers
	queue    chan *job
	quit     chan struct{}
	stopped  chan struct{}
}

type job struct {
	durability durability
	fn         func(*tx) error
	tx         *tx
	err        error
	done       chan struct{}
}

func newSQLiteWriter(ctx context.Context, pool *sql.DB, watches *watchers) (*sqliteWriter, error) {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.ExecContext(ctx, `PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -6000`); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	w := &sqliteWriter{
		conn: conn, prepared: map[string]*sql.Stmt{}, mode: durable, watches: watches,
		queue: make(chan *job), quit: make(chan struct{}), stopped: make(chan struct{}),
	}
	go w.loop()
	return w, nil
}

func (w *sqliteWriter) write(ctx context.Context, d durability, fn func(*tx) error) error {
	j := &job{durability: d, fn: fn, done: make(chan struct{})}
	select {
	case w.queue <- j:
		<-j.done
		return j.err
	case <-ctx.Done():
		return ctx.Err()
	case <-w.quit:
		return errClosed
	}
}

func (w *sqliteWriter) loop() {
	defer close(w.stopped)
	for {
		select {
		case <-w.quit:
			return
		case first := <-w.queue:
			batch := w.gather(first)
			err := w.commit(batch)
			for _, j := range batch {
				if err != nil {
					j.err = err
				}
				if j.err == nil {
					w.watches.announce(j.tx.topics...)
				}
				close(j.done)
			}
		}
	}
}

func (w *sqliteWriter) gather(first *job) []*job {
	batch := []*job{first}
	for len(batch) < maxBatch {
		select {
		case j := <-w.queue:
			batch = append(batch, j)
		default:
			return batch
		}
	}
	return batch
}

func (w *sqliteWriter) commit(batch []*job) (err error) {
	ctx := context.Background()
	mode := durability(slices.ContainsFunc(batch, func(j *job) bool { return j.durability == durable }))
	if mode != w.mode {
		// This pragma acts when it is prepared, so it must not be cached.
		level := map[durability]string{durable: "FULL", lazy: "NORMAL"}[mode]
		if _, err := w.conn.ExecContext(ctx, `PRAGMA synchronous = `+level); err != nil {
			return err
		}
		w.mode = mode
	}
	if _, err := w.exec(ctx, `BEGIN IMMEDIATE`); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_, _ = w.exec(ctx, `ROLLBACK`) // SQLite may have rolled back already.
		}
	}()
	if len(batch) == 1 {
		err = w.apply(ctx, batch[0])
	} else {
		err = w.applyEach(ctx, batch)
	}
	if err == nil {
		_, err = w.exec(ctx, `COMMIT`)
	}
	return err
}

func (w *sqliteWriter) apply(ctx context.Context, j *job) error {
	j.tx = &tx{ctx: ctx, conn: &sqliteTx{writer: w}, now: time.Now().UnixMilli()}
	if j.err = j.tx.run(j.fn); j.err == nil {
		// No other write can come between these reads and the commit, and only this connection has their pages cached.
		j.err = j.tx.send(j.tx.afterCommit...)
	}
	return j.err
}

func (w *sqliteWriter) applyEach(ctx context.Context, batch []*job) error {
	for _, j := range batch {
		if _, err := w.exec(ctx, `SAVEPOINT job`); err != nil {
			return err
		}
		if w.apply(ctx, j) != nil {
			if _, err := w.exec(ctx, `ROLLBACK TO job`); err != nil {
				// The failure ended the whole transaction. Unless the disk is full, only its text is passed
				// on, so that no other job mistakes it for its own.
				if IsFull(j.err) {
					return errDiskFull
				}
				return errors.New(j.err.Error())
			}
		}
		if _, err := w.exec(ctx, `RELEASE job`); err != nil {
			return err
		}
	}
	return nil
}

func (w *sqliteWriter) prepare(ctx context.Context, text string) (*sql.Stmt, error) {
	if prepared, ok := w.prepared[text]; ok {
		return prepared, nil
	}
	prepared, err := w.conn.PrepareContext(ctx, text)
	if err == nil {
		w.prepared[text] = prepared
	}
	return prepared, err
}

func (w *sqliteWriter) exec(ctx context.Context, statement string, args ...any) (sql.Result, error) {
	prepared, err := w.prepare(ctx, statement)
	if err != nil {
		return nil, err
	}
	return prepared.ExecContext(ctx, args...)
}

func (w *sqliteWriter) query(ctx context.Context, statement string, args ...any) (rows, error) {
	prepared, err := w.prepare(ctx, statement)
	if err != nil {
		return nil, err
	}
	return prepared.QueryContext(ctx, args...)
}

func (w *sqliteWriter) stop() error {
	close(w.quit)
	<-w.stopped
	for _, prepared := range w.prepared {
		_ = prepared.Close()
	}
	return w.conn.Close()
}

// sqliteTx is the conn of one job. A statement costs no round trip, so each runs at once.
type sqliteTx struct {
	writer *sqliteWriter
	err    error
}

func (c *sqliteTx) query(ctx context.Context, statement string, args ...any) (rows, error) {
	if c.err != nil {
		return nil, c.err
	}
	return c.writer.query(ctx, statement, args...)
}

func (c *sqliteTx) queue(ctx context.Context, statements ...statement) error {
	for _, s := range statements {
		if c.err == nil {
			c.err = c.run(ctx, s)
		}
	}
	return c.err
}

func (c *sqliteTx) run(ctx context.Context, s statement) error {
	if s.scan != nil {
		return s.read(c.writer.query(ctx, s.text, s.args...))
	}
	result, err := c.writer.exec(ctx, s.text, s.args...)
	if err != nil {
		return err
	}
	changed, _ := result.RowsAffected() // The driver always knows.
	return s.finish(changed > 0)
}

func (c *sqliteTx) flush(context.Context) error { return c.err }

func (c *sqliteTx) assume(ctx context.Context, s statement) (matched bool, err error) {
	err = c.queue(ctx, s.noting(&matched))
	return matched, err
}

// lock has nothing to take: a write holds the whole database.
func (c *sqliteTx) lock(_ context.Context, _ string, taken *bool, _ string, _ ...any) error {
	*taken = true
	return c.err
}

// notify has nobody to tell: the writer announces to this process, and any other polls.
func (c *sqliteTx) notify(context.Context, string) error { return c.err }

func (*sqliteTx) jsonElements() string { return `json_each($1)` }
