package main

// This file loads the settings, and opens the database, for the commands that use them directly.

import (
	"os"

	"github.com/spf13/cobra"

	"sandchain/internal/app"
	"sandchain/internal/store"
)

// flagSettings names the setting that each flag overrides.
var flagSettings = map[string]string{
	"SANDCHAIN_ADDR":         "addr",
	"SANDCHAIN_DATA_DIR":     "data-dir",
	"SANDCHAIN_DATABASE_URL": "database-url",
}

// withDataFlags adds the flags that say where the data is.
func withDataFlags(cmd *cobra.Command) *cobra.Command {
	cmd.PersistentFlags().String("data-dir", "", "the data `folder` (default $SANDCHAIN_DATA_DIR, or ./data)")
	cmd.PersistentFlags().String("database-url", "", "PostgreSQL's `URL`, in place of SQLite in the data folder (default $SANDCHAIN_DATABASE_URL)")
	return cmd
}

// loadSettings reads the settings from the environment, and lets flags override them.
func loadSettings(cmd *cobra.Command) (app.Settings, error) {
	return app.Load(func(name string) string {
		if flag := cmd.Flags().Lookup(flagSettings[name]); flag != nil && flag.Changed {
			return flag.Value.String()
		}
		return os.Getenv(name)
	})
}

// onStore returns a command action that opens the existing database and calls fn with it.
func onStore(fn func(cmd *cobra.Command, args []string, s app.Settings, st *store.Store) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s, err := loadSettings(cmd)
		if err != nil {
			return err
		}
		st, err := s.OpenExistingStore(cmd.Context())
		if err != nil {
			return err
		}
		defer st.Close()
		return fn(cmd, args, s, st)
	}
}
