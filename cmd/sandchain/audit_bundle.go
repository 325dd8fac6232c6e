package main

// This file exports the signed record of executions as a zip file (a bundle), and verifies such a file.

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"sandchain/internal/app"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
)

func exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export FILE.zip",
		Short: "Write all tenants' record as a bundle that verifies elsewhere, with the public key alone",
		Args:  cobra.ExactArgs(1),
		RunE:  onStore(exportBundle),
	}
}

func exportBundle(cmd *cobra.Command, args []string, _ app.Settings, st *store.Store) error {
	file, err := os.OpenFile(args[0], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("%w: name a new file, in a folder that you can write to", err)
	}
	err = st.Record.Snapshot(cmd.Context(), func(snapshot *store.Snapshot) error { return audit.Export(file, snapshot) })
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(args[0]))
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Check it anywhere with `sandchain audit verify FILE.zip --public-key KEY`.\n", args[0])
	return nil
}

// verifyBundle verifies a bundle without a database. The user supplies the public key, since anyone who altered the
// bundle could also replace a key inside it.
func verifyBundle(cmd *cobra.Command, path string, given trustAnchors) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return fmt.Errorf("%s is not a bundle from `sandchain audit export` (%w); a data folder is named with --data-dir", path, err)
	}
	defer archive.Close()
	s, err := loadSettings(cmd)
	if err != nil {
		return err
	}
	return given.verify(cmd, s, func(key string, heads []audit.Head) (audit.Report, error) {
		return audit.VerifyBundle(&archive.Reader, key, heads...)
	})
}
