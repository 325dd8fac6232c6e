package store

import (
	"cmp"
	"context"
	"time"

	"sandchain/pkg/event"
)

// Runs keeps the runs: one for each event that was accepted from outside.
type Runs Store

// Run is the work that one accepted request set off.
type Run struct {
	ID     string
	Tenant string
	KeyID  string
	// RequestType, RequestSource and RequestID are the attributes of the event that was accepted.
	RequestType   string
	RequestSource string
	RequestID     string
	// Workspace is its name, which for a question is also the conversation's.
	Workspace   string
	WorkspaceID string
	CreatedAt   time.Time
	Deadline    time.Time
	EndedAt     time.Time
	Cancelled   bool
	// Steps counts the steps that have committed.
	Steps int
	// Spent holds the model tokens that each role has used.
	Spent map[string]event.Tokens

	requestDigest  string
	conversationID string
	position       int64
	lastSeq        int64
	// appendedBytes counts the bytes of events that this write has added.
	appendedBytes int64
}

// Done reports whether the run has its terminal event.
func (r Run) Done() bool { return !r.EndedAt.IsZero() }

// LastSeq returns the number of the run's latest event.
func (r Run) LastSeq() int64 { return r.lastSeq }

// IsChat tells a question from a request to run code.
func (r Run) IsChat() bool { return r.RequestType == event.ChatRequested }

const selectRun = `SELECT id, tenant, key_id, request_type, request_source, request_id, workspace, workspace_id,
	created_at, deadline, ended_at, cancelled, hops, usage, request_digest, coalesce(conversation_id, ''), turn, last_seq FROM runs `

func runFields(r *Run) []any {
	return []any{
		&r.ID, &r.Tenant, &r.KeyID, &r.RequestType, &r.RequestSource, &r.RequestID, &r.Workspace, &r.WorkspaceID,
		millis{&r.CreatedAt}, millis{&r.Deadline}, millis{&r.EndedAt}, &r.Cancelled, &r.Steps, jsonColumn{&r.Spent},
		&r.requestDigest, &r.conversationID, &r.position, &r.lastSeq,
	}
}

func readRun(ctx context.Context, q querier, id string) (run Run, err error) {
	err = scanOne(ctx, q, selectRun+`WHERE id = $1`, args{id}, runFields(&run)...)
	return run, err
}

// Get returns one of a tenant's runs.
func (s *Runs) Get(ctx context.Context, tenant, id string) (run Run, err error) {
	err = scanOne(ctx, s.db, selectRun+`WHERE id = $1 AND tenant = $2`, args{id, tenant}, runFields(&run)...)
	return run, err
}

// List lists a tenant's runs, newest first. after, if set, names the last of the page before. Reads of files are left out.
func (s *Runs) List(ctx context.Context, tenant, after string, limit int) ([]Run, error) {
	// An id is hex, and begins with the time of admission.
	return scanAll(ctx, s.db, runFields, selectRun+`WHERE tenant = $1 AND id < $2 AND request_type NOT IN ($3, $4) ORDER BY id DESC LIMIT $5`,
		tenant, cmp.Or(after, "g"), ReadRequested, WorkspaceRequested, limit)
}

// Cancel sets a run's cancel flag, unless it has ended.
func (s *Runs) Cancel(ctx context.Context, run Run) error {
	return s.db.write(ctx, durable, func(t *tx) error {
		if err := t.lockRun(run); err != nil {
			return err
		}
		t.topics = append(t.topics, stopTopic(run.ID))
		return t.exec(`UPDATE runs SET cancelled = 1 WHERE id = $1 AND ended_at IS NULL`, run.ID)
	})
}

// Delete deletes a run that Sandchain made for its own ends, such as a read, once that has ended.
func (s *Runs) Delete(ctx context.Context, run Run) error {
	return s.db.write(ctx, lazy, func(t *tx) error {
		if err := t.lockRun(run); err != nil {
			return err
		}
		return pruneRun(t, pruneRow{id: run.ID})
	})
}
