package store

// This file counts what each key of each tenant uses, by the day in UTC.

import (
	"context"
	"math"
	"time"
)

const dayMS = 24 * 60 * 60 * 1000

// Use is an amount of work.
type Use struct{ Executions, SandboxMS, Tokens, Bytes int64 }

// DailyUse is what one key used on one day.
type DailyUse struct {
	Tenant, KeyID, KeyLabel string
	Day                     time.Time
	Use
}

func addUse(t *tx, tenant, keyID string, u Use) error {
	if u == (Use{}) {
		return nil
	}
	return t.exec(`INSERT INTO daily_usage AS u (tenant, day, key_id, executions, sandbox_ms, tokens, bytes) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (tenant, day, key_id) DO UPDATE SET executions = u.executions + $4, sandbox_ms = u.sandbox_ms + $5,
			tokens = u.tokens + $6, bytes = u.bytes + $7`, tenant, t.now/dayMS, keyID, u.Executions, u.SandboxMS, u.Tokens, u.Bytes)
}

// AddUse counts work that no step did, such as an upload.
func (s *Tenants) AddUse(ctx context.Context, tenant, keyID string, u Use) error {
	return s.db.write(ctx, lazy, func(t *tx) error { return addUse(t, tenant, keyID, u) })
}

// DailyUse returns a tenant's use on each day that lies, at least in part, from since and before until. A zero time is no bound.
func (s *Tenants) DailyUse(ctx context.Context, tenant string, since, until time.Time) ([]DailyUse, error) {
	last := int64(math.MaxInt64)
	if !until.IsZero() {
		last = (until.UnixMilli() - 1) / dayMS
	}
	return scanAll(ctx, s.db, func(d *DailyUse) []any {
		return []any{&d.Tenant, &d.KeyID, &d.KeyLabel, millis{&d.Day}, &d.Executions, &d.SandboxMS, &d.Tokens, &d.Bytes}
	}, `SELECT u.tenant, u.key_id, coalesce(k.label, ''), u.day * $4, executions, sandbox_ms, tokens, bytes
		FROM daily_usage u LEFT JOIN api_keys k ON k.id = u.key_id WHERE u.tenant = $1 AND u.day BETWEEN $2 AND $3 ORDER BY u.day, u.key_id`,
		tenant, since.UnixMilli()/dayMS, last, int64(dayMS))
}

// UsedToday adds up what all of a tenant's keys have used today.
func (s *Tenants) UsedToday(ctx context.Context, tenant string) (used Use, err error) {
	today, err := s.DailyUse(ctx, tenant, time.Now(), time.Time{})
	for _, use := range today {
		used.SandboxMS, used.Tokens = used.SandboxMS+use.SandboxMS, used.Tokens+use.Tokens
	}
	return used, err
}
