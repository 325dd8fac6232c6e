package store

// This file migrates a PostgreSQL database that many processes share. A process reads one schema for as long as it
// runs, so the schema changes only once every process of the earlier release has stopped.

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

// ErrEarlierRelease means that the database must be migrated, and cannot be yet.
var ErrEarlierRelease = errors.New("an earlier release is still using the data, which this one must migrate")

// migratePostgres holds the lock around all of goose's work, which includes making its own table. No other process can
// open the database meanwhile.
func migratePostgres(ctx context.Context, pool *sql.DB) (err error) {
	const secondsToWait = 24 * 60 * 60 // Another process's migration may be long.
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, secondsToWait))
	if err != nil {
		return err
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	if err := locker.SessionLock(ctx, conn); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, locker.SessionUnlock(context.WithoutCancel(ctx), conn)) }()
	provider, needed, err := newMigration(ctx, pool, goose.DialectPostgres, "postgres")
	if !needed {
		return err
	}
	version, err := provider.GetDBVersion(ctx)
	if err == nil && version > 0 {
		err = checkUnused(ctx, pool)
	}
	if err != nil {
		return err
	}
	return migrate(ctx, pool, goose.DialectPostgres, "postgres")
}

// checkUnused returns ErrEarlierRelease if another process has the database open. Each such process, of any release,
// keeps one connection that has run listenStatement. This looks twice, because that connection is missing for a moment
// when its process starts, and when the database restarts.
func checkUnused(ctx context.Context, pool *sql.DB) error {
	for _, wait := range []time.Duration{0, 2 * listenRetry} {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
		clients, err := scanAll(ctx, &postgres{pool: pool}, column[string], `SELECT DISTINCT coalesce(host(client_addr), 'the database''s own machine')
			FROM pg_stat_activity WHERE datname = current_database() AND query = $1 ORDER BY 1`, listenStatement)
		if err != nil {
			return err
		}
		if len(clients) > 0 {
			return fmt.Errorf("%w: stop its processes, which connect from %s", ErrEarlierRelease, strings.Join(clients, ", "))
		}
	}
	return nil
}
