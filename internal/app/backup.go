package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"sandchain/internal/record"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
)

// Backup makes dir a data folder that holds what st does now, with the record's key if that is in a file.
func (s Settings) Backup(ctx context.Context, st *store.Store, dir string) (audit.Report, error) {
	return s.copyData(ctx, dir, func(copied Settings) error {
		path := filepath.Join(copied.DataDir, databaseFile)
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return err
		}
		return st.Backup(ctx, path)
	})
}

// Restore fills the data folder from a backup, which it only reads. Runs that were unfinished are cancelled.
func (s Settings) Restore(ctx context.Context, backup string) (audit.Report, error) {
	if s.DatabaseURL != "" {
		return audit.Report{}, errors.New("only SQLite is restored this way: for PostgreSQL use pg_restore, as docs/operations.md shows")
	}
	if _, err := os.Stat(filepath.Join(backup, databaseFile)); err != nil {
		return audit.Report{}, fmt.Errorf("%w: name a folder that `sandchain backup` made", err)
	}
	dir := s.DataDir
	s.DataDir = backup
	return s.copyData(ctx, dir, func(copied Settings) error {
		if err := copyFiles(backup, copied.DataDir, databaseFile, databaseFile+"-wal"); err != nil {
			return err
		}
		st, err := copied.OpenStore(ctx)
		if err != nil {
			return err
		}
		return errors.Join(st.Runs.CancelAll(ctx), st.Close())
	})
}

// copyData makes a copy of the data folder in dir. The database gets its name last, and only once the copy's
// record has verified, so a copy that was cut short is never taken for a whole one.
func (s Settings) copyData(ctx context.Context, dir string, copyDatabase func(copied Settings) error) (report audit.Report, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return report, err
	}
	present, err := os.ReadDir(dir)
	if err != nil {
		return report, err
	}
	for _, entry := range present {
		if entry.Name() != "lost+found" {
			return report, fmt.Errorf("%s is not empty, and nothing is overwritten: name a new folder, or move that one away", dir)
		}
	}
	copied := s
	if copied.DataDir, err = os.MkdirTemp(dir, "unfinished-"); err != nil {
		return report, err
	}
	defer func() { _ = os.RemoveAll(copied.DataDir) }()
	if err := copyDatabase(copied); err != nil {
		return report, err
	}
	if report, err = copied.verifyWith(ctx, s); err != nil {
		return report, fmt.Errorf("nothing was copied, because the record does not verify: %w", err)
	}
	if err := copyFiles(s.DataDir, dir, record.PrivateKeyFile, record.PublicKeyFile); err != nil {
		return report, err
	}
	if err := os.Rename(filepath.Join(copied.DataDir, databaseFile), filepath.Join(dir, databaseFile)); err != nil {
		return report, err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return report, err
	}
	return report, errors.Join(folder.Sync(), folder.Close())
}

// verifyWith checks this folder's record against the key of original.
func (s Settings) verifyWith(ctx context.Context, original Settings) (audit.Report, error) {
	st, err := s.OpenStore(ctx)
	if err != nil {
		return audit.Report{}, err
	}
	var report audit.Report
	begun, err := st.Record.Exists(ctx)
	if begun {
		var key string
		if key, err = original.PublicKey(); err == nil {
			report, err = record.Verify(ctx, st, key)
		}
	}
	return report, errors.Join(err, st.Close())
}

// copyFiles copies those of the named files that exist, durably, and for the owner's eyes only.
func copyFiles(from, to string, names ...string) error {
	for _, name := range names {
		source, err := os.Open(filepath.Join(from, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		target, err := os.OpenFile(filepath.Join(to, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			_, err = io.Copy(target, source)
			err = errors.Join(err, target.Sync(), target.Close())
		}
		if err = errors.Join(err, source.Close()); err != nil {
			return err
		}
	}
	return nil
}
