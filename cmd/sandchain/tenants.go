package main

// This file implements `sandchain tenants`, which sets and lists tenants' own allowlists, limits and quotas.

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"sandchain/internal/app"
	"sandchain/internal/sandbox/egress"
	"sandchain/internal/store"
)

// serverValue is what a flag is given to put the server's setting back.
const serverValue = "default"

// tenantSetting is a flag of `tenants set`, and a column of `tenants list`.
type tenantSetting struct {
	flag, usage string
	set         func(value string) error
	// shown is empty for the server's setting.
	shown string
}

func tenantSettings(t *store.Tenant) []tenantSetting {
	whole := func(text string) (int64, error) {
		n, err := strconv.ParseInt(text, 10, 40)
		if err != nil || n < 1 {
			return 0, fmt.Errorf("%q is not a whole number of 1 or more", text)
		}
		return n, nil
	}
	memory := func(text string) (int64, error) {
		bytes, err := app.ParseSize(text)
		if err == nil && bytes < 128<<20 {
			err = errors.New("code needs at least 128MiB")
		}
		return bytes, err
	}
	milliseconds := func(text string) (int64, error) {
		d, err := app.ParseAge(text)
		return max(d.Milliseconds(), 1), err
	}
	size := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
	return []tenantSetting{
		numberSetting("open-runs", "`N` unfinished runs, in the place of SANDCHAIN_MAX_OPEN_RUNS", &t.OpenRuns, whole, humanize.Comma),
		numberSetting("sandboxes", "`N` sandboxes at once, in the place of SANDCHAIN_TENANT_SANDBOXES", &t.Sandboxes, whole, humanize.Comma),
		numberSetting("rate", "`N` runs a minute, in the place of SANDCHAIN_TENANT_RATE", &t.RunsPerMinute, whole, humanize.Comma),
		numberSetting("storage", "the `SIZE` that it may store, in the place of SANDCHAIN_TENANT_STORAGE", &t.StorageBytes, app.ParseSize, size),
		numberSetting("max-timeout", "the longest `DURATION` of one execution, below SANDCHAIN_MAX_TIMEOUT", &t.TimeoutMS, milliseconds,
			func(ms int64) string { return (time.Duration(ms) * time.Millisecond).String() }),
		numberSetting("max-memory", "the largest `SIZE` of one execution's memory, below SANDCHAIN_MAX_MEMORY", &t.MemoryBytes, memory, size),
		numberSetting("daily-seconds", "`N` seconds of running code in a day", &t.DailySeconds, whole, humanize.Comma),
		numberSetting("daily-tokens", "`N` model tokens in a day", &t.DailyTokens, whole, humanize.Comma),
		allowlistSetting(t),
	}
}

func numberSetting[T int | int64](flag, usage string, field *T, parse func(string) (int64, error), format func(int64) string) tenantSetting {
	s := tenantSetting{flag: flag, usage: usage, set: func(value string) (err error) {
		var n int64
		if value != serverValue {
			n, err = parse(value)
		}
		*field = T(n)
		return err
	}}
	if *field != 0 {
		s.shown = format(int64(*field))
	}
	return s
}

func allowlistSetting(t *store.Tenant) tenantSetting {
	s := tenantSetting{flag: "allowed-domains", usage: "its allowlist of `HOSTS`, in the place of SANDCHAIN_ALLOWED_DOMAINS; none allows nothing"}
	s.set = func(value string) error {
		list := strings.Join(strings.Fields(strings.ReplaceAll(value, ",", " ")), ",")
		if t.AllowedDomains = &list; list == "none" {
			list = ""
		} else if list == serverValue {
			t.AllowedDomains = nil
		}
		_, err := egress.Parse(list)
		return err
	}
	if t.AllowedDomains != nil {
		s.shown = cmp.Or(*t.AllowedDomains, "none")
	}
	return s
}

func tenantsCommand() *cobra.Command {
	set := &cobra.Command{
		Use:   "set NAME",
		Short: "Give a tenant its own allowlist, limits or quotas",
		Long: "Give a tenant its own allowlist, limits or quotas. They hold at once, with no restart.\n" +
			"What no flag names stays as it is, and the value " + serverValue + " puts the server's setting back.",
		Example: "  sandchain tenants set research --allowed-domains api.example.com --storage 20GiB --daily-tokens 5000000",
		Args:    cobra.ExactArgs(1),
		RunE:    onStore(setTenant),
	}
	for _, s := range tenantSettings(&store.Tenant{}) {
		set.Flags().String(s.flag, "", s.usage)
	}
	list := &cobra.Command{Use: "list", Short: "List the tenants; a dash stands for the server's setting", Args: cobra.NoArgs, RunE: onStore(listTenants)}
	return withDataFlags(group("tenants", "Set and list tenants' own allowlists, limits and quotas", set, list))
}

func setTenant(cmd *cobra.Command, args []string, _ app.Settings, st *store.Store) error {
	if err := app.CheckTenant(args[0]); err != nil {
		return err
	}
	tenant, err := st.Tenants.Update(cmd.Context(), args[0], func(t *store.Tenant) error {
		for _, s := range tenantSettings(t) {
			if flag := cmd.Flags().Lookup(s.flag); flag.Changed {
				if err := s.set(flag.Value.String()); err != nil {
					return fmt.Errorf("--%s: %w; %s puts the server's setting back", s.flag, err, serverValue)
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return printTenants(cmd, tenant)
}

func listTenants(cmd *cobra.Command, _ []string, _ app.Settings, st *store.Store) error {
	names, err := st.Tenants.Names(cmd.Context())
	tenants := make([]store.Tenant, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		tenants[i], err = st.Tenants.Get(cmd.Context(), names[i])
	}
	if err != nil {
		return err
	}
	return printTenants(cmd, tenants...)
}

func printTenants(cmd *cobra.Command, tenants ...store.Tenant) error {
	headings := "TENANT"
	for _, s := range tenantSettings(&store.Tenant{}) {
		headings += "\t" + strings.ToUpper(s.flag)
	}
	return printTable(cmd.OutOrStdout(), headings, tenants, func(t store.Tenant) []any {
		cells := []any{t.Name}
		for _, s := range tenantSettings(&t) {
			cells = append(cells, s.shown)
		}
		return cells
	})
}
