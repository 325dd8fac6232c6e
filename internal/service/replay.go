package service

// This file runs a recorded execution again, and compares the two results.

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"sandchain/internal/function"
	"sandchain/internal/record"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// Replay runs x again as a run of the caller's, and waits for that. If the client hangs up, the run is cancelled.
func (r *Runs) Replay(ctx context.Context, caller Caller, x Execution) (event.Replay, error) {
	cells, err := r.cellsToReplay(ctx, x)
	var (
		run      Run
		replayed event.Result
	)
	if err == nil {
		run, err = r.startReplay(ctx, caller, cells[len(cells)-1])
	}
	if err == nil {
		replayed, err = r.WaitForResult(ctx, caller, run, func([]Event) error { return nil })
	}
	if cannot, ok := errors.AsType[record.CannotReplay](err); ok {
		return event.Replay{}, Conflict.Errorf("execution %s: %v", x.ID, cannot)
	}
	if err != nil {
		return event.Replay{}, err
	}
	if slices.Contains([]event.Status{event.StatusNotRun, event.StatusUnknown, event.StatusCancelled}, replayed.Status) {
		return event.Replay{}, Conflict.Errorf("the replay of %s ended as %s, so there is nothing to compare: %s", x.ID, replayed.Status, replayed.Reason)
	}
	return r.compare(ctx, caller, cells, replayed)
}

// cellsToReplay takes a replay for the execution that it replayed.
func (r *Runs) cellsToReplay(ctx context.Context, x Execution) ([]record.Cell, error) {
	if x.Pruned {
		return nil, Pruned.Errorf("execution %s cannot be replayed, because it was pruned by the retention setting", x.ID)
	}
	meta, err := record.ReadMeta(ctx, r.cfg.Store, x)
	if err == nil && meta.ReplayOf != "" {
		x, err = r.cfg.Store.Executions.Get(ctx, x.Tenant, meta.ReplayOf)
	}
	if err != nil {
		return nil, err
	}
	return record.Cells(ctx, r.cfg.Store, x)
}

func (r *Runs) startReplay(ctx context.Context, caller Caller, c record.Cell) (run Run, err error) {
	code, _, err := c.Source(ctx, r.cfg.Store)
	if err != nil {
		return run, err
	}
	request := store.Request{
		Tenant: caller.Tenant, KeyID: caller.KeyID, Source: "/sandchain/replay", ID: rand.Text(), Timeout: r.cfg.Limits.RunTimeout,
		Event: store.Event{Type: event.CodeRequested, Role: function.Interpreter},
	}
	asked := event.CodeRequest{
		Code: string(code), Language: c.Language, Context: c.Meta.Context, Image: c.Meta.Image, MemoryMB: c.Meta.MemoryMB, TimeoutSeconds: c.Meta.TimeoutSeconds,
		Notebook: c.Meta.Notebook,
	}
	if err = setData(&request, record.Request{CodeRequest: asked, ReplayOf: c.ID}); err == nil {
		run, _, err = r.admit(ctx, request)
	}
	return run, err
}

func (r *Runs) compare(ctx context.Context, caller Caller, cells []record.Cell, replayed event.Result) (event.Replay, error) {
	original := cells[len(cells)-1]
	replay := event.Replay{ExecutionID: replayed.ExecutionID, ReplayOf: original.ID, EarlierCells: len(cells) - 1, Notes: []string{}}
	recorded, err := record.ReadResult(ctx, r.cfg.Store, original.Execution)
	if err != nil {
		return replay, err
	}
	x, err := r.cfg.Store.Executions.Get(ctx, caller.Tenant, replayed.ExecutionID)
	if err != nil {
		return replay, err
	}
	now, err := record.ReadMeta(ctx, r.cfg.Store, x)
	if err != nil {
		return replay, err
	}
	note := func(applies bool, format string, args ...any) {
		if applies {
			replay.Notes = append(replay.Notes, fmt.Sprintf(format, args...))
		}
	}
	replay.Differences, replay.ImageDiffers = record.Compare(recorded, replayed), now.RootDigest != original.Meta.RootDigest
	note(replay.ImageDiffers, "The image differs: it was %s, and is now %s.", original.Meta.RootDigest, now.RootDigest)
	note(recorded.Truncated || replayed.Truncated, "The middle of the output was not kept, and so was not compared.")
	if replay.Matches = len(replay.Differences) == 0; replay.Matches {
		return replay, nil
	}
	note(replayed.Reason != "", "The replay ended so: %s", replayed.Reason)
	note(slices.ContainsFunc(cells, func(c record.Cell) bool { return len(c.Meta.Connections) > 0 }), "The code used the network, and a replay has no network or secrets.")
	other, err := record.OtherContext(ctx, r.cfg.Store, cells)
	note(other != "", "It cannot be replayed faithfully, because another context or a process took part: execution %s ran in the same sandbox before it.", other)
	return replay, err
}
