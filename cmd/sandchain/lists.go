package main

// This file implements `sandchain runs`, and what it shares with the other commands that print a list.

import (
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

func runsCommand() *cobra.Command {
	return listCommand("runs", "List runs, newest first", (*client.Client).Runs, "ID\tSTATUS\tREQUEST\tCREATED\tKEY\tWORKSPACE", func(r client.RunSummary) []any {
		return []any{r.ID, r.Status, strings.TrimPrefix(r.RequestType, event.Prefix), r.CreatedAt, r.KeyID, r.Workspace}
	})
}

func listCommand[T any](name, short string, list func(*client.Client, context.Context) iter.Seq2[T, error], headings string, cells func(T) []any) *cobra.Command {
	var (
		r     remote
		limit int
	)
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}
	cmd.Flags().IntVarP(&limit, "limit", "n", 50, "list at most `N`; 0 lists all")
	return r.attach(cmd, func(ctx context.Context, _ []string) error {
		items, more, err := take(list(r.Client, ctx), limit)
		if err != nil {
			return err
		}
		if more {
			defer r.notef("There are more; --limit 0 lists all.")
		}
		return printList(&r, name, headings, items, cells)
	})
}

// take returns a list's first items, or all of them if limit is 0, and whether there are more.
func take[T any](list iter.Seq2[T, error], limit int) (items []T, more bool, err error) {
	if limit < 0 {
		return nil, false, errors.New("--limit must be a count, or 0 for all")
	}
	for item, err := range list {
		if err != nil || limit > 0 && len(items) == limit {
			return items, true, err
		}
		items = append(items, item)
	}
	return items, false, nil
}

// printList prints items as a table, or as JSON under their name.
func printList[T any](r *remote, name, headings string, items []T, cells func(T) []any) error {
	if r.json {
		return printSafeJSON(r.stdout, map[string][]T{name: append([]T{}, items...)})
	}
	if len(items) == 0 {
		r.notef("No %s found.", name)
		return nil
	}
	return printTable(r.stdout, headings, items, cells)
}
