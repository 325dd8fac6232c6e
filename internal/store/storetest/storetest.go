// Package storetest opens throwaway stores for tests.
package storetest

import (
	"path/filepath"
	"testing"

	"sandchain/internal/record"
	"sandchain/internal/store"
)

// Store is an empty store that can write to its record.
type Store struct {
	*store.Store
	Key record.Key
	// Driver and DSN reach the same database through database/sql.
	Driver, DSN string
}

// SQLite opens a store in a temporary folder.
func SQLite(t testing.TB) Store {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sandchain.db")
	st, err := store.OpenSQLite(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return signed(t, Store{Store: st, Driver: "sqlite", DSN: path})
}

func signed(t testing.TB, st Store) Store {
	t.Helper()
	t.Cleanup(func() {
		if err := st.Close(); err != nil {
			t.Error(err)
		}
	})
	var err error
	if st.Key, err = record.FolderKey(t.Context(), t.TempDir(), st.Store); err != nil {
		t.Fatal(err)
	}
	if err := st.Record.SignWith(t.Context(), st.Key.Signer, st.Key.Public); err != nil {
		t.Fatal(err)
	}
	return st
}
