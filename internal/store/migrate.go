package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

//go:embed migrations
var migrations embed.FS

// migrate brings the schema up to date. It leaves a database from a later release untouched.
func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect, folder string) error {
	provider, needed, err := newMigration(ctx, db, dialect, folder)
	if !needed {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	return nil
}

// newMigration only reads.
func newMigration(ctx context.Context, db *sql.DB, dialect goose.Dialect, folder string) (provider *goose.Provider, needed bool, err error) {
	files, err := fs.Sub(migrations, "migrations/"+folder)
	if err != nil {
		return nil, false, err
	}
	if provider, err = goose.NewProvider(dialect, db, files); err != nil {
		return nil, false, err
	}
	sources := provider.ListSources()
	known := sources[len(sources)-1].Version
	// A new database has no such table, and any other failure shows again when it is migrated.
	var stored int64
	_ = db.QueryRowContext(ctx, `SELECT max(version_id) FROM goose_db_version`).Scan(&stored)
	if stored > known {
		return nil, false, fmt.Errorf("the data is in format %d, from a later release; this one reads up to format %d: upgrade sandchain", stored, known)
	}
	return provider, stored < known, nil
}
