package service

// This file has what a protocol needs in order to treat a process as one call, which has a time limit and can be cancelled.

import (
	"context"
	"errors"

	"sandchain/internal/record"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// UsualTimeout returns the seconds for which the caller's code may run when it asks for no limit.
func (p *Processes) UsualTimeout(ctx context.Context, caller Caller) (float64, error) {
	tenant, err := p.workspaces.quotas.of(ctx, caller.Tenant)
	seconds := p.workspaces.runs.cfg.Limits.UsualTimeout.Seconds()
	if tenant.TimeoutMS > 0 {
		seconds = min(seconds, float64(tenant.TimeoutMS)/1000)
	}
	return seconds, err
}

// Labelled returns the caller's running processes that were started with a label, in any workspace. It leaves out their copies in forks.
func (p *Processes) Labelled(ctx context.Context, caller Caller, label string) (found []Execution, err error) {
	st := p.workspaces.store
	running, err := st.Executions.List(ctx, caller.Tenant, Filter{Status: event.StatusPending, Action: record.Process, Limit: 1000})
	for _, x := range running {
		process, err := st.Processes.OfAction(ctx, x.ID)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		if process.ID == x.ID && process.Request.Label == label {
			found = append(found, x)
		}
	}
	return found, err
}
