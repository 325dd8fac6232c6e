package main

// This file implements `sandchain history`, which lists past executions.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sandchain/pkg/client"
)

type historyOptions struct {
	remote
	filter       client.Filter
	since, until string
	limit        int
}

func historyCommand() *cobra.Command {
	var o historyOptions
	cmd := &cobra.Command{
		Use:   "history [ID]",
		Short: "List the executions on record, or show one",
		Long: "List the executions on record, newest first, or show one with its code and its result.\n" +
			"A key is taken from SANDCHAIN_API_KEY.",
		Example: `  sandchain history --since 2h --status error
  sandchain history 20261225T101500_1a2b3c4d`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.since, "since", "", "only from this `TIME` on: an age (2h, 7d), a local date or time, or RFC 3339")
	flags.StringVar(&o.until, "until", "", "only before this `TIME`; a date means its start")
	flags.StringVar((*string)(&o.filter.Status), "status", "", "only with this `STATUS`, such as ok, error or timeout")
	flags.StringVarP(&o.filter.Workspace, "workspace", "w", "", "only in the workspace or conversation with this `NAME`")
	flags.StringVar(&o.filter.Run, "run", "", "only of the run with this `ID`")
	flags.StringVar(&o.filter.Action, "action", "", "only this `KIND` of action, such as process, write, pause or fork, or all (default: code and processes)")
	flags.IntVarP(&o.limit, "limit", "n", 20, "list at most `N` executions; 0 lists all")
	return o.attach(cmd, func(ctx context.Context, args []string) error {
		if len(args) == 1 {
			return o.show(ctx, args[0])
		}
		return o.list(ctx, time.Now())
	})
}

func (o *historyOptions) list(ctx context.Context, now time.Time) (err error) {
	if o.filter.Since, err = parseTimeOrAge(o.since, now); err != nil {
		return fmt.Errorf("--since %w", err)
	}
	if o.filter.Until, err = parseTimeOrAge(o.until, now); err != nil {
		return fmt.Errorf("--until %w", err)
	}
	executions, more, err := take(o.Executions(ctx, o.filter), o.limit)
	if err != nil {
		return err
	}
	if more {
		defer o.notef("There are more; --limit 0 lists all.")
	}
	headings := "ID\tSTATUS\tSTARTED\tDURATION\tWORKSPACE"
	hasActions := slices.ContainsFunc(executions, func(e client.Execution) bool { return e.Action != "" })
	if hasActions {
		headings += "\tACTION"
	}
	return printList(&o.remote, "executions", headings, executions, func(e client.Execution) []any {
		cells := []any{e.ID, e.Status, e.StartedAt.In(now.Location()).Format(time.DateTime + " MST"), time.Duration(e.DurationMS) * time.Millisecond, e.Workspace}
		if hasActions {
			cells = append(cells, cmp.Or(e.Action, "code"))
		}
		return cells
	})
}

// parseTimeOrAge reads a time, or an age counted back from now. Empty text gives the zero time.
func parseTimeOrAge(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		return now.AddDate(0, 0, -int(days)), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q: give an age such as 2h or 7d, a date such as 2026-12-25, or a time such as 2026-12-25T10:15:00Z", text)
}
