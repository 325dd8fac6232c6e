package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	sqlitedriver "modernc.org/sqlite"
)

// IsDatabaseError reports whether err came from the database or from the connection to it. Unlike IsOutage, it
// holds even if the database is back by now.
func IsDatabaseError(err error) bool {
	// pgx marks its errors of connection with this method.
	type connectionError interface {
		error
		SafeToRetry() bool
	}
	return errors.As(err, new(*sqlitedriver.Error)) || errors.As(err, new(*pgconn.PgError)) ||
		errors.As(err, new(*pgconn.ConnectError)) || errors.As(err, new(connectionError)) ||
		errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) || errors.Is(err, errClosed)
}

// IsUnreachable reports whether err means that PostgreSQL is not taking connections for now. A wrong password, or a
// database that does not exist, is not that.
func IsUnreachable(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// In order: starting or stopping, shut down by its operator, crashed, and out of connections.
		return slices.Contains([]string{"57P03", "57P01", "57P02", "53300"}, refusal.Code)
	}
	return errors.As(err, new(*net.OpError)) || errors.As(err, new(*net.DNSError)) || errors.Is(err, context.DeadlineExceeded) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, driver.ErrBadConn)
}

// IsOutage reports whether err came of a full disk or a lost database, and so says nothing of the work that met it.
func (s *Store) IsOutage(ctx context.Context, err error) bool {
	if err == nil || IsFull(err) {
		return err != nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	return s.Ping(ctx) != nil
}

// RetryOnOutage calls fn again for as long as it fails of an outage, or until ctx ends.
func (s *Store) RetryOnOutage(ctx context.Context, fn func() error) error {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := fn()
		if ctx.Err() != nil || !s.IsOutage(ctx, err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}
