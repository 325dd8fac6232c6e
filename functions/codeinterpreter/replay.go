package codeinterpreter

import (
	"context"
	"errors"
	"time"

	"sandchain/internal/function"
	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// replay runs a recorded execution again, after the earlier cells of its context, in a new sandbox with no network or
// secrets. It is one action on record, which names those cells and has the last one's code, inputs and result.
func (in *interpreter) replay(ctx context.Context, s *function.Step, x *record.Execution, w store.Workspace, tenant store.Tenant) error {
	original, err := in.Store.Executions.Get(ctx, tenant.Name, x.Meta.ReplayOf)
	if err != nil {
		return err
	}
	cells, err := record.Cells(ctx, in.Store, original)
	if errors.As(err, new(record.CannotReplay)) {
		return function.Fail(err)
	} else if err != nil {
		return err
	}
	for _, c := range cells[:len(cells)-1] {
		x.Meta.EarlierCells = append(x.Meta.EarlierCells, c.ID)
	}
	x.Meta.Seed, x.Meta.EnvNames = cells[0].Meta.Seed, cells[len(cells)-1].Meta.EnvNames
	inputs, err := cells[len(cells)-1].Meta.ReadInputs(ctx, in.Store, "")
	if err != nil {
		return err
	}
	x.SetInputs(sandbox.NewFileSet(inputs...))
	box, err := in.claimFor(ctx, x, &w, tenant)
	if err != nil {
		return err
	}
	defer func() { _ = box.Close() }()
	if _, err := s.Begin(ctx, x); err != nil {
		return err
	}
	a, total := attempt{box: box}, time.Duration(0)
	for i, c := range cells {
		a.outcome, a.err = in.runCell(ctx, s, box, c, tenant)
		if total += a.outcome.Duration; i > 0 && errors.Is(a.err, sandbox.ErrNotStarted) {
			a.err = errors.New(a.err.Error()) // The cells before it did run.
		}
		if a.err != nil || a.outcome.Status == event.StatusCancelled {
			break
		}
	}
	a.outcome.Duration = total
	return in.complete(ctx, s, x, w, a)
}

func (in *interpreter) runCell(ctx context.Context, s *function.Step, box sandbox.Sandbox, c record.Cell, tenant store.Tenant) (_ sandbox.Outcome, err error) {
	again := &record.Execution{Meta: c.Meta}
	in.applyLimits(&again.Meta, tenant)
	if again.Code, again.Env, err = c.Source(ctx, in.Store); err == nil {
		var inputs []sandbox.File
		inputs, err = c.Meta.ReadInputs(ctx, in.Store, "")
		again.Inputs = sandbox.NewFileSet(inputs...)
	}
	if err != nil {
		return sandbox.Outcome{}, errors.Join(sandbox.ErrNotStarted, err)
	}
	return runTimed(ctx, box, in.job(ctx, s, again))
}
