package main

// This file implements the commands that back up a server's data and restore it.

import (
	"fmt"

	"github.com/spf13/cobra"

	"sandchain/internal/app"
	"sandchain/internal/store"
)

func backupCommand() *cobra.Command {
	return withDataFlags(&cobra.Command{
		Use:   "backup FOLDER",
		Short: "Copy the data into a new folder, while the server runs, and verify the copy",
		Args:  cobra.ExactArgs(1),
		RunE: onStore(func(cmd *cobra.Command, args []string, s app.Settings, st *store.Store) error {
			report, err := s.Backup(cmd.Context(), st, args[0])
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Backed up to %s. Executions: %d. Keep it as secret as the data folder.\n", args[0], report.Executions)
			}
			return err
		}),
	})
}

func restoreCommand() *cobra.Command {
	return withDataFlags(&cobra.Command{
		Use:   "restore FOLDER",
		Short: "Verify a backup, and make a new data folder of it",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := loadSettings(cmd)
			if err != nil {
				return err
			}
			report, err := s.Restore(cmd.Context(), args[0])
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Restored to %s. Executions: %d. Keys revoked since the backup work again: see `sandchain keys list`.\n", s.DataDir, report.Executions)
			}
			return err
		},
	})
}
