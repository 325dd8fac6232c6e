package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// DefaultConnections is the size of a process's pool. It opens a connection only when all that it has are in use.
	DefaultConnections = 16
	// postgresWriteTimeout bounds a write on both sides, so that a frozen process cannot keep a lock.
	postgresWriteTimeout = 30 * time.Second
	// listenStatement must stay as released: a later release finds this one's processes by it.
	listenStatement = `LISTEN sandchain`
	listenRetry     = time.Second
)

// postgres makes every write durable, and passes announcements between processes with NOTIFY.
type postgres struct {
	pool          *sql.DB
	clock         postgresClock
	watches       *watchers
	stopListening context.CancelFunc
	listening     chan struct{}
}

// OpenPostgres opens the database at url. Any number of processes may do so at once.
func OpenPostgres(ctx context.Context, url string) (*Store, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, errors.New("the database URL is not valid: write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	config.RuntimeParams["idle_in_transaction_session_timeout"] = fmt.Sprint(postgresWriteTimeout.Milliseconds())
	pool := stdlib.OpenDB(*config)
	pool.SetConnMaxIdleTime(time.Minute)
	if err := migratePostgres(ctx, pool); err != nil {
		return nil, errors.Join(fmt.Errorf("open the database: %w", err), pool.Close())
	}
	listenCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	p := &postgres{pool: pool, watches: newWatchers(), stopListening: stop, listening: make(chan struct{})}
	go p.listen(listenCtx, config)
	s := newStore(p, p.watches)
	s.SetConnections(DefaultConnections)
	return s, nil
}

// SetConnections bounds the pool of connections to PostgreSQL. One more listens for announcements. SQLite ignores it.
func (s *Store) SetConnections(n int) {
	if p, ok := s.db.(*postgres); ok {
		p.pool.SetMaxOpenConns(n)
		p.pool.SetMaxIdleConns(n)
	}
}

func (p *postgres) query(ctx context.Context, statement string, args ...any) (rows, error) {
	return p.pool.QueryContext(ctx, statement, args...)
}

// withConn lends fn a connection as pgx has it, since database/sql cannot send statements together.
func (p *postgres) withConn(ctx context.Context, fn func(*pgx.Conn) error) error {
	conn, err := p.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	return conn.Raw(func(raw any) error { return fn(raw.(*stdlib.Conn).Conn()) })
}

func (p *postgres) read(ctx context.Context, queries ...statement) error {
	if len(queries) == 0 {
		return nil
	}
	return p.withConn(ctx, func(conn *pgx.Conn) error { return sendBatch(ctx, conn, queries) })
}

func (p *postgres) write(ctx context.Context, _ durability, fn func(*tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Once begun, a write is seen through: a caller that gave up half way could not know its outcome.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), postgresWriteTimeout)
	defer cancel()
	if _, err := p.now(ctx); err != nil {
		return err
	}
	return p.withConn(ctx, func(conn *pgx.Conn) error {
		err := (&postgresTx{conn: conn, clock: &p.clock, hopeful: true}).run(ctx, fn)
		if errors.Is(err, errWrongAssumption) {
			err = (&postgresTx{conn: conn, clock: &p.clock}).run(ctx, fn)
		}
		return err
	})
}

func (p *postgres) snapshot(ctx context.Context, fn func(querier) error) error {
	return readOnly(ctx, p.pool, sql.LevelRepeatableRead, func(q querier) error {
		// An export may wait on a slow reader, and holds no lock.
		var old string
		if err := scanOne(ctx, q, `SELECT set_config('idle_in_transaction_session_timeout', '0', true)`, nil, &old); err != nil {
			return err
		}
		return fn(q)
	})
}

func (p *postgres) now(ctx context.Context) (int64, error) {
	if p.clock.isStale() {
		if err := p.read(ctx, p.clock.reading()); err != nil {
			return 0, err
		}
	}
	return p.clock.now(), nil
}

// listen relays announcements until ctx ends. Those missed while it reconnects are caught by watchers' polls.
func (p *postgres) listen(ctx context.Context, config *pgx.ConnConfig) {
	defer close(p.listening)
	for ctx.Err() == nil {
		if conn, err := pgx.ConnectConfig(ctx, config); err == nil {
			for _, err = conn.Exec(ctx, listenStatement); err == nil; {
				notice, waitErr := conn.WaitForNotification(ctx)
				if err = waitErr; err == nil {
					p.watches.announce(notice.Payload)
				}
			}
			_ = conn.Close(ctx)
		}
		select {
		case <-ctx.Done():
		case <-time.After(listenRetry):
		}
	}
}

func (p *postgres) close() error {
	p.stopListening()
	<-p.listening
	return p.pool.Close()
}
