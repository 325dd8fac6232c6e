package store

import (
	"context"
	"encoding/json"

	"sandchain/pkg/event"
)

// SaveConnection keeps, or replaces, the nth network connection of the leased event's execution until that ends.
func (s *Executions) SaveConnection(ctx context.Context, l *Lease, n int, c event.Connection) error {
	return s.db.write(ctx, lazy, func(t *tx) error {
		if err := requireLease(t.assume(l.renewal(t))); err != nil {
			return err
		}
		return saveConnection(t, l.Run.Tenant, l.Event.ID, n, c)
	})
}

func saveConnection(t *tx, tenant, eventID string, n int, c event.Connection) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return t.exec(`INSERT INTO connections (event_id, n, tenant, data) VALUES ($1, $2, $3, $4)
		ON CONFLICT (event_id, n) DO UPDATE SET data = $4`, eventID, n, tenant, string(data))
}

// Connections returns what SaveConnection has kept for a code.requested event, in order.
func (s *Executions) Connections(ctx context.Context, request Event) ([]event.Connection, error) {
	return scanAll(ctx, s.db, func(c *event.Connection) []any { return []any{jsonColumn{c}} },
		`SELECT data FROM connections WHERE event_id = $1 ORDER BY n`, request.ID)
}
