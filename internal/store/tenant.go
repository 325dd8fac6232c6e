package store

import "context"

// Tenants keeps what the operator has set for single tenants, and what each has used.
type Tenants Store

// Tenant holds one tenant's own settings. A zero value stands for the server's.
type Tenant struct {
	Name string
	// AllowedDomains is its allowlist, as package egress reads one. An empty list allows nothing.
	AllowedDomains                     *string
	OpenRuns, Sandboxes, RunsPerMinute int
	StorageBytes                       int64
	// TimeoutMS and MemoryBytes bound one execution.
	TimeoutMS, MemoryBytes int64
	// DailySeconds bounds the time for which its code runs in a day, and DailyTokens the model tokens that it spends.
	DailySeconds, DailyTokens int64
}

const tenantColumns = `allowed_domains, open_runs, sandboxes, runs_per_minute, storage_bytes, timeout_ms, memory_bytes, daily_seconds, daily_tokens`

func tenantFields(t *Tenant) []any {
	return []any{&t.AllowedDomains, &t.OpenRuns, &t.Sandboxes, &t.RunsPerMinute, &t.StorageBytes, &t.TimeoutMS, &t.MemoryBytes, &t.DailySeconds, &t.DailyTokens}
}

// read returns a query that fills t in.
func (t *Tenant) read(name string) statement {
	*t = Tenant{Name: name}
	return one(`SELECT `+tenantColumns+` FROM tenants WHERE name = $1`, args{name}, tenantFields(t)...)
}

// Get returns a tenant's settings. One that has none has only a Name.
func (s *Tenants) Get(ctx context.Context, name string) (t Tenant, err error) {
	err = s.db.read(ctx, t.read(name))
	return t, err
}

// Update stores a tenant's settings as change leaves them, and returns them.
func (s *Tenants) Update(ctx context.Context, name string, change func(*Tenant) error) (set Tenant, err error) {
	err = s.db.write(ctx, durable, func(t *tx) error {
		if err := t.lock("admit/" + name); err != nil {
			return err
		}
		if err := t.send(set.read(name)); err != nil {
			return err
		}
		if err := change(&set); err != nil {
			return err
		}
		if err := t.exec(`DELETE FROM tenants WHERE name = $1`, name); err != nil {
			return err
		}
		return t.exec(`INSERT INTO tenants (name, `+tenantColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`, name,
			set.AllowedDomains, set.OpenRuns, set.Sandboxes, set.RunsPerMinute, set.StorageBytes, set.TimeoutMS, set.MemoryBytes, set.DailySeconds, set.DailyTokens)
	})
	return set, err
}

// Names lists the tenants that have settings, keys, usage or executions.
func (s *Tenants) Names(ctx context.Context) ([]string, error) {
	return scanAll(ctx, s.db, column[string], `SELECT name FROM tenants UNION SELECT tenant FROM api_keys
		UNION SELECT tenant FROM daily_usage UNION SELECT tenant FROM executions ORDER BY 1`)
}
