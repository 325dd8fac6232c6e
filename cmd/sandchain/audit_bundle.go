package main

// This file exports the signed record of executions as a zip file (a bundle), verifies such a file, and reports on it.

import (
	"archive/zip"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sandchain/internal/app"
	"sandchain/internal/record/report"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
)

func exportCommand() *cobra.Command {
	var (
		tenant string
		dates  period
	)
	cmd := &cobra.Command{
		Use:   "export FILE.zip",
		Short: "Write the record, or one tenant's part, as a bundle that verifies elsewhere with the public key alone",
		Long: "Write the record, or one tenant's part, as a bundle that verifies elsewhere with the public key alone.\n" +
			"It reads the server's data. A tenant gets its own bundle from GET /v1/record/export, or from the page.",
		Example: "  sandchain audit export december.zip --tenant research --since 2026-12-01 --until 2027-01-01",
		Args:    cobra.ExactArgs(1),
		RunE: onStore(func(cmd *cobra.Command, args []string, s app.Settings, st *store.Store) (err error) {
			scope := audit.Scope{Tenant: tenant}
			if scope.Since, scope.Until, err = dates.parse(); err != nil {
				return err
			}
			export := audit.Export
			if cmd.Flags().Changed("tenant") || dates != (period{}) {
				if export, err = tenantExport(cmd, s, st, scope); err != nil {
					return err
				}
			}
			err = writeNewFile(args[0], func(w io.Writer) error {
				return st.Record.Snapshot(cmd.Context(), func(snapshot *store.Snapshot) error { return export(w, snapshot) })
			})
			if errors.As(err, new(*audit.Fault)) {
				return explainUnverified(err)
			} else if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Check it anywhere with `sandchain audit verify FILE.zip --public-key KEY`.\n", args[0])
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&tenant, "tenant", "", "only the entries of the tenant with this `NAME`")
	dates.addFlags(cmd)
	return cmd
}

func tenantExport(cmd *cobra.Command, s app.Settings, st *store.Store, scope audit.Scope) (func(io.Writer, audit.Source) error, error) {
	known, err := st.Tenants.Names(cmd.Context())
	if err != nil {
		return nil, err
	}
	if scope.Tenant == "" {
		return nil, errors.New("a bundle with dates is of one tenant: name it with --tenant")
	}
	if !slices.Contains(known, scope.Tenant) {
		return nil, fmt.Errorf("there is no tenant %q: `sandchain tenants list` shows them", scope.Tenant)
	}
	key, err := s.RecordKey(cmd.Context(), st)
	if err != nil {
		return nil, fmt.Errorf("a tenant's bundle is signed with the record's key: %w", err)
	}
	return func(w io.Writer, src audit.Source) error {
		return audit.ExportTenant(w, src, key.Signer, key.Public, scope)
	}, nil
}

// writeNewFile leaves no file if write fails.
func writeNewFile(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("%w: name a new file, in a folder that you can write to", err)
	}
	out := bufio.NewWriter(file)
	if err = errors.Join(write(out), out.Flush(), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func reportCommand() *cobra.Command {
	var (
		given  trustAnchors
		output string
	)
	cmd := &cobra.Command{
		Use:   "report FILE.zip",
		Short: "Verify a bundle, and write an HTML page of it that a person can read",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return given.onBundle(cmd, args[0], func(bundle *zip.Reader, verified audit.Report, key string) error {
				write := func(w io.Writer) error { return report.Write(w, bundle, verified, key) }
				if output == "-" {
					return write(cmd.OutOrStdout())
				}
				path := cmp.Or(output, strings.TrimSuffix(args[0], filepath.Ext(args[0]))+".html")
				if err := writeNewFile(path, write); err != nil {
					return err
				}
				printVerified(cmd.OutOrStdout(), verified, key)
				fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s\n", path)
				return nil
			})
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the page's `FILE`, or - for standard output (default: the bundle's name, with .html)")
	return given.addFlags(cmd)
}

// onBundle verifies a bundle without a database, and then calls use. The user supplies the public key, since anyone who
// altered the bundle could also replace a key inside it.
func (t *trustAnchors) onBundle(cmd *cobra.Command, path string, use func(bundle *zip.Reader, verified audit.Report, key string) error) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return fmt.Errorf("%s is not a bundle from `sandchain audit export`, or was cut short (%w); a data folder is named with --data-dir", path, err)
	}
	defer archive.Close()
	s, err := loadSettings(cmd)
	if err != nil {
		return err
	}
	key, heads, err := t.load(s)
	if err != nil {
		return err
	}
	verified, err := audit.VerifyBundle(&archive.Reader, key, heads...)
	if err != nil {
		return explainUnverified(err)
	}
	return use(&archive.Reader, verified, key)
}
