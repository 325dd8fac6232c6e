package main

// This file implements `sandchain audit`, which verifies the record: the hash-chained list of all executions. A head
// is a signed statement of the record's length and last hash.

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sandchain/internal/app"
	"sandchain/internal/record"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
)

func auditCommand() *cobra.Command {
	return withDataFlags(group("audit", "Check the record of executions",
		verifyCommand(), exportCommand(), reportCommand(),
		&cobra.Command{Use: "head", Short: "Print the record's signed head, to keep somewhere else", Args: cobra.NoArgs, RunE: onStore(printHead)},
		&cobra.Command{Use: "keygen", Short: "Print a new value for SANDCHAIN_SIGNING_KEY", Args: cobra.NoArgs, RunE: generateKey},
	))
}

// trustAnchors are what the record is verified against: the public key, and heads that the user saved earlier.
type trustAnchors struct {
	publicKey string
	headFiles []string
}

func verifyCommand() *cobra.Command {
	var given trustAnchors
	verifyStore := onStore(func(cmd *cobra.Command, _ []string, s app.Settings, st *store.Store) error {
		key, heads, err := given.load(s)
		if err != nil {
			return err
		}
		report, err := record.Verify(cmd.Context(), st, key, heads...)
		if err == nil {
			printVerified(cmd.OutOrStdout(), report, key)
		}
		return explainUnverified(err)
	})
	cmd := &cobra.Command{
		Use:   "verify [FILE.zip]",
		Short: "Exit 0 only if the record, or a bundle of it, is whole; otherwise name the first bad entry",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				return given.onBundle(cmd, args[0], func(_ *zip.Reader, report audit.Report, key string) error {
					printVerified(cmd.OutOrStdout(), report, key)
					return nil
				})
			}
			return verifyStore(cmd, args)
		},
	}
	return given.addFlags(cmd)
}

func (t *trustAnchors) addFlags(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&t.publicKey, "public-key", "", "the record's public `key`, or a file that holds it (default: record.pub in the data folder)")
	cmd.Flags().StringArrayVar(&t.headFiles, "head", nil, "a `file` saved earlier from audit head, which the record must extend")
	return cmd
}

func explainUnverified(err error) error {
	switch {
	case errors.Is(err, store.ErrUnreadable):
		return fmt.Errorf("%w; nothing is known to be wrong with it, so check again once the database answers", err)
	case err != nil:
		return errors.New(safeText("the record does not verify: " + err.Error()))
	}
	return nil
}

func printVerified(w io.Writer, report audit.Report, key string) {
	fmt.Fprintf(w, "The record is whole. Entries: %d; executions: %d; pruned: %d.\n", report.Head.Entries, report.Executions, report.Pruned)
	if report.OtherActions > 0 {
		fmt.Fprintf(w, "Other actions on sandboxes, such as writes, pauses and forks: %d.\n", report.OtherActions)
	}
	if s := report.Scope; s.Tenant != "" {
		bound := func(t time.Time, otherwise string) string {
			if t.IsZero() {
				return otherwise
			}
			return t.Format(time.RFC3339Nano)
		}
		fmt.Fprintf(w, "It holds all entries of the tenant %q from %s until %s, and was exported at %s.\n",
			s.Tenant, bound(s.Since, "its first"), bound(s.Until, "the export"), bound(s.Exported, ""))
	}
	fmt.Fprintln(w, "Signed by", key)
}

func (t *trustAnchors) load(s app.Settings) (key string, heads []audit.Head, err error) {
	if key = t.publicKey; key == "" {
		if key, err = s.PublicKey(); err != nil {
			return "", nil, err
		}
	} else if content, err := os.ReadFile(key); err == nil {
		key = strings.TrimSpace(string(content))
	} else if !strings.Contains(key, "+") { // Every key has one.
		return "", nil, fmt.Errorf("--public-key takes a key or its file, which is record.pub in the data folder: %w", err)
	}
	for _, path := range t.headFiles {
		signed, err := os.ReadFile(path)
		if err != nil {
			return "", nil, err
		}
		head, err := audit.OpenHead(signed, key)
		if err != nil {
			return "", nil, fmt.Errorf("%s: %w", path, err)
		}
		heads = append(heads, head)
	}
	return key, heads, nil
}

func printHead(cmd *cobra.Command, _ []string, _ app.Settings, st *store.Store) error {
	signed, err := st.Record.SignedHead(cmd.Context())
	if err == nil {
		_, err = cmd.OutOrStdout().Write(signed)
	}
	return err
}

func generateKey(cmd *cobra.Command, _ []string) error {
	private, err := record.GenerateKey()
	if err != nil {
		return err
	}
	key, err := record.ParseKey(private)
	if err != nil {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "Its public key is", key.Public)
	_, err = fmt.Fprintln(cmd.OutOrStdout(), private)
	return err
}
