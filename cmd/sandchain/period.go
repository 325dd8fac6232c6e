package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
)

// period is the flags --since and --until of the commands whose days are those of UTC.
type period struct{ since, until string }

func (p *period) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&p.since, "since", "", "only from this `TIME` on: an age (2h, 7d), a date or time in UTC, or RFC 3339")
	cmd.Flags().StringVar(&p.until, "until", "", "only before this `TIME`; a date means its start")
}

func (p *period) parse() (since, until time.Time, err error) {
	now := time.Now().UTC()
	if since, err = parseTimeOrAge(p.since, now); err != nil {
		return since, until, fmt.Errorf("--since %w", err)
	}
	if until, err = parseTimeOrAge(p.until, now); err != nil {
		return since, until, fmt.Errorf("--until %w", err)
	}
	if !until.IsZero() && !since.Before(until) {
		err = errors.New("--since must be before --until; a date means its start")
	}
	return since, until, err
}
