package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"sandchain/internal/chain"
	"sandchain/internal/function"
	"sandchain/internal/record"
	"sandchain/internal/scheduler"
	"sandchain/internal/secrets"
	"sandchain/internal/store"
)

const databaseFile = "sandchain.db"

// OpenStore opens PostgreSQL if a URL is set, and otherwise SQLite in the data folder, which it makes if need be.
func (s Settings) OpenStore(ctx context.Context) (*store.Store, error) {
	if s.DatabaseURL != "" {
		return store.OpenPostgres(ctx, s.DatabaseURL)
	}
	if err := s.makeDataDir(ctx); err != nil {
		return nil, err
	}
	return store.OpenSQLite(ctx, filepath.Join(s.DataDir, databaseFile))
}

// OpenExistingStore is OpenStore for commands to which a mistyped folder must not look like an empty one.
func (s Settings) OpenExistingStore(ctx context.Context) (*store.Store, error) {
	if s.LacksStore() {
		return nil, fmt.Errorf("%s holds no %s: name the server's folder with --data-dir, or its database with --database-url", s.DataDir, databaseFile)
	}
	return s.OpenStore(ctx)
}

// LacksStore reports whether OpenStore would make a new database.
func (s Settings) LacksStore() bool {
	_, err := os.Stat(filepath.Join(s.DataDir, databaseFile))
	return s.DatabaseURL == "" && errors.Is(err, fs.ErrNotExist)
}

// makeDataDir refuses a folder from a later release before anything is written in it.
func (s Settings) makeDataDir(ctx context.Context) error {
	if err := store.CheckSQLite(ctx, filepath.Join(s.DataDir, databaseFile)); err != nil {
		return fmt.Errorf("%s: %w", s.DataDir, err)
	}
	if err := os.MkdirAll(s.DataDir, 0o700); err != nil {
		return fmt.Errorf("make the data folder: %w; choose another with --data-dir", err)
	}
	return nil
}

// PublicKey returns the key that verifies the record.
func (s Settings) PublicKey() (string, error) {
	if s.SigningKey != "" {
		key, err := record.ParseKey(s.SigningKey)
		return key.Public, err
	}
	public, err := os.ReadFile(filepath.Join(s.DataDir, record.PublicKeyFile))
	if err != nil {
		return "", fmt.Errorf("read the record's public key: %w; give it with --public-key, or set SANDCHAIN_SIGNING_KEY", err)
	}
	return strings.TrimSpace(string(public)), nil
}

func (p *process) lockDataDir(ctx context.Context) error {
	if err := p.makeDataDir(ctx); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(p.DataDir, "serve.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return fmt.Errorf("lock the data folder: %w; choose another with --data-dir", err)
	} else if !locked {
		return fmt.Errorf("another server is using the data folder %s: stop it, or choose another folder with --data-dir", p.DataDir)
	}
	p.onClose(lock.Close)
	return nil
}

func (p *process) openStore(ctx context.Context) (err error) {
	if p.store, err = p.OpenStore(ctx); err != nil {
		return err
	}
	p.onClose(p.store.Close)
	p.store.SetConnections(p.connections())
	p.store.Slots.SetLimits(scheduler.Limits{Total: p.MaxSandboxes, PerTenant: cmp.Or(p.TenantSandboxes, p.MaxSandboxes), IdleTimeout: p.IdleTimeout})
	p.runtime = &function.Runtime{Store: p.store, BrokerTenant: p.BrokerTenant, Logger: p.logger, Metrics: p.metrics, MaxSteps: chain.Config{Rounds: p.ToolRounds}.MaxSteps()}
	return p.openTracer(ctx)
}

// connections returns the size of the pool for PostgreSQL. A role that waits on the model needs few, and has many copies.
func (s Settings) connections() int {
	if s.Role == "" || s.Role == function.Gateway || s.Role == function.Interpreter {
		return cmp.Or(s.DatabaseConnections, store.DefaultConnections)
	}
	return cmp.Or(s.DatabaseConnections, 4)
}

// RecordKey returns the key that signs the record. With none set, that is the one in the data folder.
func (s Settings) RecordKey(ctx context.Context, st *store.Store) (record.Key, error) {
	if s.SigningKey == "" {
		return record.FolderKey(ctx, s.DataDir, st)
	}
	key, err := record.ParseKey(s.SigningKey)
	if err != nil {
		err = fmt.Errorf("SANDCHAIN_SIGNING_KEY: %w", err)
	}
	return key, err
}

// openRecord lets this process write to the record, and use secrets.
func (p *process) openRecord(ctx context.Context) (err error) {
	if p.key, err = p.RecordKey(ctx, p.store); err != nil {
		return err
	}
	if p.secrets, err = secrets.New(p.store, p.key.Private); err != nil {
		return err
	}
	if err := p.store.Record.SignWith(ctx, p.key.Signer, p.key.Public); err != nil {
		return fmt.Errorf("%w; start with the key that signed it, or see what is wrong with `sandchain audit verify`", err)
	}
	if p.DatabaseURL == "" {
		return p.key.Publish(p.DataDir)
	}
	return nil
}
