package main

// This file implements `sandchain replay`.

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sandchain/pkg/event"
)

func replayCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:   "replay ID",
		Short: "Run an execution again, and exit 0 only if it gives the same result",
		Long: "Run an execution again in a new sandbox, with its recorded inputs and seed, after the earlier cells of its context.\n" +
			"Exit 0 only if the output and the files are the same. A key is taken from SANDCHAIN_API_KEY.",
		Example: "  sandchain replay 20261225T101500_1a2b3c4d",
		Args:    cobra.ExactArgs(1),
	}
	return r.attach(cmd, func(ctx context.Context, args []string) error {
		replay, err := r.Replay(ctx, executionID(args[0]))
		switch {
		case err != nil:
			return err
		case r.json:
			err = printSafeJSON(r.stdout, replay)
		default:
			_, err = fmt.Fprint(r.stdout, safeText(describeReplay(replay)))
		}
		if err == nil && !replay.Matches {
			return exitCode(1)
		}
		return err
	})
}

func describeReplay(replay event.Replay) string {
	var b strings.Builder
	verdict := "differs from"
	if replay.Matches {
		verdict = "matches"
	}
	fmt.Fprintf(&b, "The replay %s %s. It is on record as %s. Earlier cells run first: %d.\n", verdict, replay.ReplayOf, replay.ExecutionID, replay.EarlierCells)
	indent := func(text string) string {
		return strings.ReplaceAll(cmp.Or(strings.TrimRight(text, "\n"), "(nothing)"), "\n", "\n            ")
	}
	for _, d := range replay.Differences {
		fmt.Fprintf(&b, "\n%s\n  recorded: %s\n  replayed: %s\n", safeLine(d.What), indent(d.Recorded), indent(d.Replayed))
	}
	for _, note := range replay.Notes {
		fmt.Fprintf(&b, "\n%s\n", safeLine(note))
	}
	return b.String()
}
