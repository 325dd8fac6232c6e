package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	driver "modernc.org/sqlite"
)

// Backup copies the database, as it stands at one moment, into the empty file at path. Writes go on meanwhile.
func (s *Store) Backup(ctx context.Context, path string) error {
	db, ok := s.db.(*sqlite)
	if !ok {
		return errors.New("only SQLite is backed up this way: for PostgreSQL use pg_dump, as docs/operations.md shows")
	}
	target, err := fileURL(path, "")
	if err != nil {
		return err
	}
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	return conn.Raw(func(raw any) error {
		backup, err := raw.(interface {
			NewBackup(string) (*driver.Backup, error)
		}).NewBackup(target)
		if err != nil {
			return err
		}
		_, err = backup.Step(-1)
		return errors.Join(err, backup.Finish())
	})
}

// CancelAll cancels every unfinished run. A restored database needs it: their code may have run since the backup.
func (s *Runs) CancelAll(ctx context.Context) error {
	return s.db.write(ctx, durable, func(t *tx) error { return t.exec(`UPDATE runs SET cancelled = 1 WHERE ended_at IS NULL`) })
}

// CheckSQLite returns an error if the database at path is from a later release. Unlike opening it, which would
// fold its log into it, this changes no file.
func CheckSQLite(ctx context.Context, path string) error {
	query := "immutable=1"
	if _, err := os.Stat(path + "-wal"); err == nil {
		query = "readonly_shm=1"
	}
	dsn, err := fileURL(path, "mode=ro&"+query)
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", dsn)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	_, _, err = newMigration(ctx, db, goose.DialectSQLite3, "sqlite")
	return err
}

func fileURL(path, query string) (string, error) {
	path, err := filepath.Abs(path)
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query}).String(), err
}
