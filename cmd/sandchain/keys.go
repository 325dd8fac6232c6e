package main

// This file implements `sandchain keys`, which creates, lists and revokes API keys.

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sandchain/internal/app"
	"sandchain/internal/service"
	"sandchain/internal/store"
)

func keysCommand() *cobra.Command {
	return withDataFlags(group("keys", "Make, list and revoke API keys",
		createKeyCommand(),
		&cobra.Command{Use: "list", Short: "List the keys, without their secrets", Args: cobra.NoArgs, RunE: onStore(listKeys)},
		&cobra.Command{Use: "revoke ID|KEY", Short: "Stop a key from working, even for requests that are under way", Args: cobra.ExactArgs(1), RunE: onStore(revokeKey)},
	))
}

func createKeyCommand() *cobra.Command {
	var (
		tenant, label, expires string
		forE2B                 bool
	)
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Print a new key. From then on, every request needs one",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := loadSettings(cmd)
			if err = errors.Join(err, app.CheckTenant(tenant)); err != nil {
				return err
			}
			if len(label) > 200 || !service.IsPrintable(label) {
				return errors.New("--label takes up to 200 bytes of text, on one line")
			}
			var lifetime time.Duration
			if cmd.Flags().Changed("expires") {
				if lifetime, err = app.ParseAge(expires); err != nil {
					return fmt.Errorf("--expires: %w", err)
				}
			}
			if s.LacksStore() {
				fmt.Fprintf(cmd.ErrOrStderr(), "Note: %s holds no database, so one is made. If the server's data is elsewhere, "+
					"this key will not protect it: name its folder with --data-dir.\n", s.DataDir)
			}
			st, err := s.OpenStore(cmd.Context())
			if err != nil {
				return err
			}
			defer st.Close()
			secret := store.NewSecret()
			if forE2B {
				secret = strings.Replace(secret, "sc_", "e2b_", 1)
			}
			key, err := st.Keys.AddLabelled(cmd.Context(), tenant, secret, label, lifetime)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Made %s for the tenant %q. Its secret is not stored, so keep it now.\n", key.ID, tenant)
			_, err = fmt.Fprintln(cmd.OutOrStdout(), secret)
			return err
		},
	}
	cmd.Flags().StringVar(&tenant, "tenant", service.DefaultTenant, "the `name` of the tenant that the key belongs to")
	cmd.Flags().StringVar(&label, "label", "", "a `TEXT` that says whose it is, shown in lists and in usage")
	cmd.Flags().StringVar(&expires, "expires", "", "how long it works, as a `DURATION` such as 12h or 90d (default: until it is revoked)")
	cmd.Flags().BoolVar(&forE2B, "e2b", false, "begin the key with e2b_, as some of E2B's SDKs insist; it works on every route")
	return cmd
}

func listKeys(cmd *cobra.Command, _ []string, _ app.Settings, st *store.Store) error {
	keys, err := st.Keys.List(cmd.Context())
	if err != nil {
		return err
	}
	return printTable(cmd.OutOrStdout(), "ID\tTENANT\tCREATED\tREVOKED\tEXPIRES\tLABEL", keys, func(k store.Key) []any {
		return []any{k.ID, k.Tenant, k.CreatedAt, k.RevokedAt, k.ExpiresAt, k.Label}
	})
}

func revokeKey(cmd *cobra.Command, args []string, _ app.Settings, st *store.Store) error {
	err := st.Keys.Revoke(cmd.Context(), args[0])
	if errors.Is(err, store.ErrNotFound) {
		return errors.New("there is no such key: `sandchain keys list` shows their ids")
	}
	if err == nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "Revoked.")
	}
	return err
}
