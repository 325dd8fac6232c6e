package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

// Events keeps each run's log of events, in order.
type Events Store

// Event is an entry in a run's log.
type Event struct {
	ID    string
	RunID string
	// Seq numbers a run's events from 1, with no gaps.
	Seq int64
	// ParentID names the event whose step made this one.
	ParentID string
	Type     string
	Subject  string
	// Role is the role that must act on it, if any.
	Role     string
	Terminal bool
	Time     time.Time
	Data     []byte
}

// Decode reads the event's data into v.
func (e Event) Decode(v any) error {
	if err := json.Unmarshal(e.Data, v); err != nil {
		return fmt.Errorf("decode %s: %w", e.Type, err)
	}
	return nil
}

// RunOf returns the id of the run that an event's id derives from.
func RunOf(eventID string) string {
	runID, _, _ := strings.Cut(eventID, "-")
	return runID
}

// DeriveID returns the id of the event that key stands for in a run. It is fit for use in a DNS label.
func DeriveID(runID, key string) string {
	return runID + "-" + audit.Digest([]byte(key))[:16]
}

const (
	eventColumns  = `e.id, e.run_id, e.seq, e.parent_id, e.type, e.subject, e.role, e.terminal, e.created_at`
	selectEvent   = `SELECT ` + eventColumns + `, e.data FROM events e `
	whereTerminal = `JOIN runs r ON r.id = e.run_id AND r.last_seq = e.seq WHERE r.id = $1 AND r.ended_at IS NOT NULL`
)

func eventFields(e *Event) []any {
	return []any{&e.ID, &e.RunID, &e.Seq, &e.ParentID, &e.Type, &e.Subject, &e.Role, &e.Terminal, millis{&e.Time}, &e.Data}
}

func readEvent(ctx context.Context, q querier, id string) (e Event, err error) {
	err = scanOne(ctx, q, selectEvent+`WHERE id = $1`, args{id}, eventFields(&e)...)
	return e, err
}

// Get returns a logged event, and its run, whatever the tenant.
func (s *Events) Get(ctx context.Context, id string) (e Event, run Run, err error) {
	if err = s.db.read(ctx, readEventAndRun(id, &e, &run)...); err == nil && run.ID == "" {
		err = ErrNotFound
	}
	return e, run, err
}

func readEventAndRun(id string, e *Event, run *Run) []statement {
	return []statement{
		one(selectEvent+`WHERE id = $1`, args{id}, eventFields(e)...),
		one(selectRun+`WHERE id = (SELECT run_id FROM events WHERE id = $1)`, args{id}, runFields(run)...),
	}
}

// List returns at most limit of the run's events that come after seq.
func (s *Events) List(ctx context.Context, run Run, seq int64, limit int) ([]Event, error) {
	return scanAll(ctx, s.db, eventFields, selectEvent+`WHERE run_id = $1 AND seq > $2 ORDER BY seq LIMIT $3`, run.ID, seq, limit)
}

// Log returns all of the run's events but the streamed pieces of output and of drafts.
func (s *Events) Log(ctx context.Context, run Run) ([]Event, error) {
	return scanAll(ctx, s.db, eventFields, selectEvent+`WHERE run_id = $1 AND type NOT IN ($2, $3) ORDER BY seq`,
		run.ID, event.CodeOutput, event.AnswerDelta)
}

// Request returns the event that began the run.
func (s *Events) Request(ctx context.Context, run Run) (Event, error) {
	return readEvent(ctx, s.db, DeriveID(run.ID, "request"))
}

// Result returns the run's terminal event, or ErrNotFound while it has none.
func (s *Events) Result(ctx context.Context, run Run) (e Event, err error) {
	err = scanOne(ctx, s.db, selectEvent+whereTerminal, args{run.ID}, eventFields(&e)...)
	return e, err
}

// appendEvent adds e to the log unless its id is there. The caller saves run.lastSeq and run.appendedBytes.
func appendEvent(t *tx, run *Run, e *Event) (bool, error) {
	added, err := t.assume(insertEvent(t, *run, e))
	if added {
		run.count(*e)
	}
	return added, err
}

// insertEvent makes e the run's next event, and returns the statement that logs it unless its id is there.
func insertEvent(t *tx, run Run, e *Event) statement {
	e.RunID, e.Seq, e.Time = run.ID, run.lastSeq+1, time.UnixMilli(t.now).UTC()
	return change(`INSERT INTO events (id, tenant, run_id, seq, parent_id, type, subject, role, terminal, created_at, digest, data)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT (id) DO NOTHING`,
		e.ID, run.Tenant, run.ID, e.Seq, e.ParentID, e.Type, e.Subject, e.Role, boolToInt(e.Terminal), t.now, audit.Digest(e.Data), e.Data)
}

// count notes that e has been logged.
func (r *Run) count(e Event) { r.lastSeq, r.appendedBytes = e.Seq, r.appendedBytes+int64(len(e.Data)) }
