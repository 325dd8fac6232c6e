package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver
)

// sqlite reads through a small pool of connections, and writes through one.
type sqlite struct {
	pool       *sql.DB
	path       string
	statements sync.Map // text to *sql.Stmt
	*sqliteWriter
}

// OpenSQLite opens the database in the file at path, and makes it if need be.
func OpenSQLite(ctx context.Context, path string) (*Store, error) {
	dsn, err := fileURL(path, "_pragma=busy_timeout(10000)&_pragma=journal_size_limit(16777216)")
	if err != nil {
		return nil, err
	}
	// SQLite's own files take their mode from this one.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	pool, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	const connections = 6
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	watches := newWatchers()
	var writer *sqliteWriter
	if err = prepareSQLite(ctx, pool, path); err == nil {
		writer, err = newSQLiteWriter(ctx, pool, watches)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), pool.Close())
	}
	return newStore(&sqlite{pool: pool, path: path, sqliteWriter: writer}, watches), nil
}

func prepareSQLite(ctx context.Context, pool *sql.DB, path string) error {
	// The folder is locked, not the file: closing any descriptor of the file would drop SQLite's own locks.
	lock := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := pool.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
		return err
	}
	return migrate(ctx, pool, goose.DialectSQLite3, "sqlite")
}

func (s *sqlite) query(ctx context.Context, statement string, args ...any) (rows, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Reads are short, and the driver starts a goroutine for each one that could be cancelled.
	ctx = context.WithoutCancel(ctx)
	prepared, ok := s.statements.Load(statement)
	if !ok {
		fresh, err := s.pool.PrepareContext(ctx, statement)
		if err != nil {
			return nil, err
		}
		if prepared, ok = s.statements.LoadOrStore(statement, fresh); ok {
			_ = fresh.Close()
		}
	}
	return prepared.(*sql.Stmt).QueryContext(ctx, args...)
}

func (s *sqlite) read(ctx context.Context, queries ...statement) error {
	for _, q := range queries {
		if err := q.read(s.query(ctx, q.text, q.args...)); err != nil {
			return err
		}
	}
	return nil
}

func (s *sqlite) snapshot(ctx context.Context, fn func(querier) error) error {
	return readOnly(ctx, s.pool, sql.LevelDefault, fn)
}

func (*sqlite) now(context.Context) (int64, error) { return time.Now().UnixMilli(), nil }

func (s *sqlite) close() error { return errors.Join(s.stop(), s.pool.Close()) }

// sqlTx is a database/sql transaction as a querier.
type sqlTx struct{ *sql.Tx }

func (t sqlTx) query(ctx context.Context, statement string, args ...any) (rows, error) {
	return t.QueryContext(ctx, statement, args...)
}

func readOnly(ctx context.Context, db *sql.DB, level sql.IsolationLevel, fn func(querier) error) error {
	view, err := db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: level})
	if err != nil {
		return err
	}
	defer func() { _ = view.Rollback() }()
	return fn(sqlTx{view})
}
