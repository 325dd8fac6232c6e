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
	postgresNow = `SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint`
	// postgresWriteTimeout bounds a write on both sides, so that a frozen process cannot keep a lock.
	postgresWriteTimeout = 30 * time.Second
	// listenStatement must stay as released: a later release finds this one's processes by it.
	listenStatement = `LISTEN sandchain`
	listenRetry     = time.Second
)

// postgres makes every write durable, and passes announcements between processes with NOTIFY.
type postgres struct {
	pool          *sql.DB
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
	// Few, because every copy of every role has a pool.
	const connections = 4
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	pool.SetConnMaxIdleTime(time.Minute)
	if err := migratePostgres(ctx, pool); err != nil {
		return nil, errors.Join(fmt.Errorf("open the database: %w", err), pool.Close())
	}
	listenCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	p := &postgres{pool: pool, watches: newWatchers(), stopListening: stop, listening: make(chan struct{})}
	go p.listen(listenCtx, config)
	return newStore(p, p.watches), nil
}

func (p *postgres) query(ctx context.Context, statement string, args ...any) (*sql.Rows, error) {
	return p.pool.QueryContext(ctx, statement, args...)
}

func (p *postgres) write(ctx context.Context, _ durability, fn func(*tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Once begun, a write is seen through: a caller that gave up half way could not know its outcome.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), postgresWriteTimeout)
	defer cancel()
	begun, err := p.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = begun.Rollback() }()
	t := &tx{ctx: ctx, conn: postgresTx{sqlTx{begun}}}
	if err := t.scan(postgresNow, nil, &t.now); err != nil {
		return err
	}
	if err := fn(t); err != nil {
		return err
	}
	for _, topic := range t.topics {
		if err := t.exec(`SELECT pg_notify('sandchain', $1)`, topic); err != nil {
			return err
		}
	}
	return begun.Commit()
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

func (p *postgres) now(ctx context.Context) (now int64, err error) {
	err = scanOne(ctx, p, postgresNow, nil, &now)
	return now, err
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

type postgresTx struct{ sqlTx }

func (t postgresTx) exec(ctx context.Context, statement string, args ...any) (sql.Result, error) {
	return t.ExecContext(ctx, statement, args...)
}

func (t postgresTx) lock(ctx context.Context, name string) error {
	_, err := t.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, name)
	return err
}

func (postgresTx) jsonElements() string { return `json_array_elements(CAST($1 AS json))` }
