package store

import (
	"context"
	"errors"
	"time"

	"sandchain/pkg/event"
)

var (
	// ErrConflict means that an event with the same identity, but other data, was accepted before.
	ErrConflict = errors.New("the identity is taken by another event")
	// ErrOverloaded means that the tenant has as many unfinished runs as it may.
	ErrOverloaded = errors.New("too many runs are unfinished")
)

// Request is an event from outside that has passed its checks.
type Request struct {
	Tenant, KeyID string
	Source, ID    string
	// Digest covers the type and the data as they were sent.
	Digest string
	// Event needs Type, Role and Data.
	Event Event
	// Workspace is made if it is new, and for a question so is the conversation, with Title.
	Workspace string
	Title     string
	Timeout   time.Duration
	// MaxOpen is how many unfinished runs the tenant may have.
	MaxOpen int
	// Refusal, if set, is the answer unless the event was accepted before.
	Refusal error
}

// Admission is the answer to a Request.
type Admission struct {
	Run      Run
	Replayed bool
	// Ready holds the run's first event, unless it must wait for its turn or was accepted before.
	Ready []Event
}

// Admit starts a run, or finds the one that the same event started. Before telling anyone that the run is
// stored, call Flush or wait for its end: a quick run then costs one flush to disk fewer.
func (s *Store) Admit(ctx context.Context, r Request) (a Admission, err error) {
	err = s.db.write(ctx, lazy, func(t *tx) error {
		if err := t.conn.lock(t.ctx, "admit/"+r.Tenant); err != nil {
			return err
		}
		err := t.scan(selectRun+`WHERE tenant = $1 AND request_source = $2 AND request_id = $3`,
			args{r.Tenant, r.Source, r.ID}, runFields(&a.Run)...)
		switch {
		case errors.Is(err, ErrNotFound) && r.Refusal != nil:
			return r.Refusal
		case errors.Is(err, ErrNotFound):
			a, err = t.admit(r)
			return err
		case err == nil && a.Run.requestDigest != r.Digest:
			return ErrConflict
		}
		a.Replayed = true
		return err
	})
	return a, err
}

// Flush returns once the run's admission is on disk.
func (s *Store) Flush(ctx context.Context, run Run) error {
	if _, ok := s.db.(*sqlite); !ok {
		return nil
	}
	return s.db.write(ctx, durable, func(t *tx) error {
		// SQLite flushes only after a change, and skips an update that changes nothing.
		return t.exec(`UPDATE runs SET deadline = deadline + 1 WHERE id = $1`, run.ID)
	})
}

func (t *tx) admit(r Request) (Admission, error) {
	var open int
	if err := t.scan(`SELECT count(*) FROM runs WHERE tenant = $1 AND ended_at IS NULL`, args{r.Tenant}, &open); err != nil {
		return Admission{}, err
	}
	if open >= r.MaxOpen {
		return Admission{}, ErrOverloaded
	}
	run := Run{
		ID: newID(), Tenant: r.Tenant, KeyID: r.KeyID, Workspace: r.Workspace,
		RequestType: r.Event.Type, RequestSource: r.Source, RequestID: r.ID,
		CreatedAt: time.UnixMilli(t.now).UTC(), Deadline: time.UnixMilli(t.after(r.Timeout)).UTC(),
	}
	var (
		waits bool
		err   error
	)
	if r.Workspace != "" {
		if run.WorkspaceID, err = t.openWorkspace(r.Tenant, r.Workspace); err != nil {
			return Admission{}, err
		}
	}
	if r.Event.Type == event.ChatRequested {
		if waits, err = t.joinConversation(&run, r.Title); err != nil {
			return Admission{}, err
		}
	}
	first := r.Event
	first.ID = DeriveID(run.ID, "request")
	if _, err := t.appendEvent(&run, &first); err != nil {
		return Admission{}, err
	}
	ready, err := t.addStep(run, first, waits)
	if err != nil {
		return Admission{}, err
	}
	return Admission{Run: run, Ready: ready}, t.exec(`INSERT INTO runs (id, tenant, key_id, request_type, request_source,
		request_id, request_digest, workspace, workspace_id, conversation_id, turn, created_at, deadline, last_seq, bytes)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)`,
		run.ID, run.Tenant, run.KeyID, run.RequestType, run.RequestSource, run.RequestID, r.Digest, run.Workspace,
		run.WorkspaceID, orNull(run.conversationID), run.turn, t.now, run.Deadline.UnixMilli(), run.lastSeq, run.appended)
}
