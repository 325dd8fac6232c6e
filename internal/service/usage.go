package service

import (
	"context"
	"time"

	"sandchain/internal/store"
	"sandchain/pkg/client"
)

// Usage tells what a tenant's keys have used.
type Usage struct{ store *store.Store }

// NewUsage is for a process that has no Service.
func NewUsage(st *store.Store) *Usage { return &Usage{store: st} }

// ByDay returns a row for each key and day, oldest first. A zero time is no bound.
func (u *Usage) ByDay(ctx context.Context, caller Caller, since, until time.Time) ([]client.Usage, error) {
	days, err := u.store.Tenants.DailyUse(ctx, caller.Tenant, since, until)
	rows := make([]client.Usage, len(days))
	for i, d := range days {
		rows[i] = client.Usage{
			Day: d.Day.Format(time.DateOnly), Tenant: d.Tenant, KeyID: d.KeyID, KeyLabel: d.KeyLabel,
			Executions: d.Executions, SandboxSeconds: float64(d.SandboxMS) / 1000, Tokens: d.Tokens, Bytes: d.Bytes,
		}
	}
	return rows, err
}
