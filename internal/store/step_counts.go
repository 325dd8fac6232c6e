package store

import "context"

// StepCounts counts all tenants' unfinished work.
type StepCounts struct {
	// A step waits behind earlier work, or is queued for a sandbox, or is ready for a role, or is leased by one.
	Waiting, Queued, Ready, Leased int
	OpenRuns                       int
}

// Count returns the counts at this moment.
func (s *Steps) Count(ctx context.Context) (q StepCounts, err error) {
	now, err := s.db.now(ctx)
	if err != nil {
		return q, err
	}
	err = scanOne(ctx, s.db, `SELECT count(*) FILTER (WHERE lease_until <= $1 AND due_at IS NULL AND seat <> 1),
		count(*) FILTER (WHERE lease_until <= $1 AND due_at IS NULL AND seat = 1),
		count(*) FILTER (WHERE lease_until <= $1 AND due_at IS NOT NULL), count(*) FILTER (WHERE lease_until > $1),
		(SELECT count(*) FROM runs WHERE ended_at IS NULL) FROM steps`, args{now}, &q.Waiting, &q.Queued, &q.Ready, &q.Leased, &q.OpenRuns)
	return q, err
}
