package main

// This file implements `sandchain usage`.

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"sandchain/internal/app"
	"sandchain/internal/service"
	"sandchain/internal/store"
	"sandchain/pkg/client"
)

func usageCommand() *cobra.Command {
	var (
		r     remote
		dates period
		all   bool
	)
	cmd := withDataFlags(&cobra.Command{
		Use:   "usage",
		Short: "Show executions, sandbox seconds, tokens and bytes, by day and key",
		Long: "Show executions, sandbox seconds, tokens and bytes, by day in UTC and key.\n" +
			"It asks the server about the tenant of SANDCHAIN_API_KEY. With --all-tenants, --data-dir or --database-url, it reads\n" +
			"the server's data instead, and shows every tenant.",
		Example: "  sandchain usage --since 30d",
		Args:    cobra.NoArgs,
	})
	dates.addFlags(cmd)
	cmd.Flags().BoolVar(&all, "all-tenants", false, "read the server's data, and show every tenant")
	return r.attach(cmd, func(ctx context.Context, _ []string) error {
		since, until, err := dates.parse()
		if err != nil {
			return err
		}
		var rows []client.Usage
		if all || cmd.Flags().Changed("data-dir") || cmd.Flags().Changed("database-url") {
			rows, err = usageOfAll(cmd, since, until)
		} else {
			rows, err = r.Usage(ctx, since, until)
		}
		if err != nil {
			return err
		}
		return printList(&r, "usage", "DAY\tTENANT\tKEY\tLABEL\tEXECUTIONS\tSANDBOX SECONDS\tTOKENS\tBYTES", rows, func(u client.Usage) []any {
			return []any{u.Day, u.Tenant, u.KeyID, u.KeyLabel, u.Executions, fmt.Sprintf("%.1f", u.SandboxSeconds), u.Tokens, humanize.IBytes(uint64(u.Bytes))}
		})
	})
}

func usageOfAll(cmd *cobra.Command, since, until time.Time) (rows []client.Usage, err error) {
	err = onStore(func(cmd *cobra.Command, _ []string, _ app.Settings, st *store.Store) error {
		tenants, err := st.Tenants.Names(cmd.Context())
		for _, tenant := range tenants {
			own, err := service.NewUsage(st).ByDay(cmd.Context(), service.Caller{Tenant: tenant}, since, until)
			if rows = append(rows, own...); err != nil {
				return err
			}
		}
		return err
	})(cmd, nil)
	return rows, err
}
