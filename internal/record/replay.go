package record

// This file reads from the record what a replay must run. A cell is one execution, seen as a part of its context's series.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"sandchain/internal/sandbox/language"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// maxCells bounds the executions that one replay runs.
const maxCells = 1000

// CannotReplay says why an execution cannot be run again as it was.
type CannotReplay string

func (c CannotReplay) Error() string { return "it cannot be replayed, because " + string(c) }

// Cell is a finished execution.
type Cell struct {
	store.Execution
	Meta Meta
}

// Cells returns the executions that made the interpreter in which x ran, from its first, with x as the last.
func Cells(ctx context.Context, st *store.Store, x store.Execution) (cells []Cell, err error) {
	for subject := "it"; ; subject = "an earlier cell of its context, " + x.ID + "," {
		refuse := func(why string) ([]Cell, error) { return nil, CannotReplay(subject + " " + why) }
		if x.Pruned {
			return refuse("was pruned by the retention setting")
		}
		if x.Action != "" {
			return refuse("is not a cell, but the action " + x.Action)
		}
		if why := unrepeatable[x.Status]; why != "" {
			return refuse(why)
		}
		meta, err := ReadMeta(ctx, st, x)
		if err != nil {
			return nil, err
		}
		cells = append(cells, Cell{x, meta})
		switch {
		case meta.Seed == "":
			return refuse("ran under an earlier release, which kept no inputs or seeds")
		case meta.NewInterpreter:
			slices.Reverse(cells)
			return cells, nil
		case meta.Follows == "":
			return refuse("found no interpreter that could start, or one that an earlier release had used")
		case len(cells) == maxCells:
			return nil, CannotReplay(fmt.Sprintf("more than %d cells ran in its interpreter", maxCells))
		}
		if x, err = st.Executions.Get(ctx, x.Tenant, meta.Follows); err != nil {
			return nil, err
		}
	}
}

var unrepeatable = map[event.Status]string{
	event.StatusPending:   "has not ended",
	event.StatusUnknown:   "has the status unknown: how far it got is not on record",
	event.StatusCancelled: "was cancelled: how far it got is not on record",
	event.StatusNotRun:    "never ran",
}

// Source returns the cell's code, and the environment variables of its request.
func (c Cell) Source(ctx context.Context, st *store.Store) (code []byte, env map[string]string, err error) {
	if len(c.Meta.EnvNames) > 0 {
		var request Request
		e, err := st.Executions.Request(ctx, c.Execution)
		if errors.Is(err, store.ErrNotFound) {
			return nil, nil, CannotReplay("the request of " + c.ID + ", which held its env, was pruned")
		}
		if err == nil {
			err = e.Decode(&request)
		}
		if err == nil {
			env, err = c.env(ctx, st, request)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	blob, _, err := st.Executions.Artifact(ctx, c.Tenant, c.ID, language.Extension(c.Language))
	if err == nil {
		code, err = io.ReadAll(blob)
	}
	return code, env, err
}

// env takes the values that were not in the request from the workspace, as it is now.
func (c Cell) env(ctx context.Context, st *store.Store, request Request) (map[string]string, error) {
	workspace, err := st.Workspaces.State(ctx, c.Tenant, c.Workspace)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	env := map[string]string{}
	maps.Copy(env, workspace.Env)
	if request.Env != nil {
		maps.Copy(env, *request.Env)
	}
	maps.DeleteFunc(env, func(name, _ string) bool { return !slices.Contains(c.Meta.EnvNames, name) })
	if len(env) < len(c.Meta.EnvNames) {
		return nil, CannotReplay(c.ID + " had variables from its workspace's env, which no longer has them")
	}
	return env, nil
}

// OtherContext returns the id of a process, or of an execution of another context, that ran in the same sandbox before the last of the
// cells, if there was one. Its processes, and its files outside the working folder, are not in a replay.
func OtherContext(ctx context.Context, st *store.Store, cells []Cell) (string, error) {
	last := cells[len(cells)-1]
	if last.Workspace == "" {
		return "", nil
	}
	earlier, err := st.Executions.List(ctx, last.Tenant, store.Filter{Workspace: last.Workspace, After: last.ID, Limit: 2 * maxCells})
	if err != nil {
		return "", err
	}
	for _, x := range earlier {
		if x.Pruned || slices.ContainsFunc(cells, func(c Cell) bool { return c.ID == x.ID }) {
			continue
		}
		switch meta, err := ReadMeta(ctx, st, x); {
		case err != nil || meta.SandboxID != "" && meta.SandboxID != last.Meta.SandboxID:
			return "", err
		case meta.SandboxID != "" && (x.Action != "" || meta.Language != last.Meta.Language || meta.Context != last.Meta.Context):
			return x.ID, nil
		}
	}
	return "", nil
}
