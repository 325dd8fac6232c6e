package store

import (
	"errors"
	"time"

	"sandchain/pkg/event"
)

// Code in one workspace runs in the order in which it was requested, and so do the questions of one conversation. The column turn
// is that sequence number. A step that must wait has no due_at, and is made ready when the one before it ends.

// redeliverAfter is how long a published event may go without a lease before it is taken for lost.
const redeliverAfter = 10 * time.Second

// WorkspaceRequested is the type of the event that asks for a workspace to be paused, resumed or forked. Its subject says which.
const WorkspaceRequested = event.Prefix + "workspace.requested"

// Resume is the one such subject whose step needs a slot.
const Resume = "resume"

// isOrdered reports whether an event's step has its workspace to itself, after the steps that came before it.
func isOrdered(run Run, e Event) bool {
	return (e.Type == event.CodeRequested || e.Type == WorkspaceRequested) && run.WorkspaceID != ""
}

// lastTurn gives the turn of the last step of the workspace whose id follows, or 0 if it has none.
const lastTurn = `SELECT coalesce(max(turn), 0) FROM steps WHERE workspace_id = `

// addStep notes that e's role has work to do. It returns e if it can be published, and nothing if it must wait: because waits
// says so, or behind earlier code in the same workspace. ahead is the workspace's lastTurn if e is ordered, and otherwise 0.
func addStep(t *tx, run Run, e Event, waits bool, ahead int64) ([]Event, error) {
	var (
		workspace string
		due       any
		ready     []Event
	)
	if isOrdered(run, e) {
		workspace = run.WorkspaceID
	}
	if !waits && ahead == 0 {
		due, ready = t.after(redeliverAfter), []Event{e}
	}
	return ready, t.exec(`INSERT INTO steps (event_id, tenant, run_id, workspace_id, turn, due_at) VALUES ($1, $2, $3, $4, $5, $6)`,
		e.ID, run.Tenant, run.ID, orNull(workspace), ahead+1, due)
}

// readyNextExecution lets the workspace's earliest unfinished code run, if it was waiting, and queues a read of its event.
func readyNextExecution(t *tx, run Run, next *[]Event) error {
	const waiting = `event_id = (SELECT event_id FROM steps WHERE workspace_id = $1 ORDER BY turn LIMIT 1) AND due_at IS NULL`
	return t.queue(
		all(next, eventFields, selectEvent+`WHERE id = (SELECT event_id FROM steps WHERE `+waiting+`)`, run.WorkspaceID),
		change(`UPDATE steps SET due_at = $2 WHERE `+waiting, run.WorkspaceID, t.after(redeliverAfter)))
}

// readyNextQuestion does the same for the conversation's earliest unanswered question.
func readyNextQuestion(t *tx, run Run) ([]Event, error) {
	var id string
	err := t.scan(`SELECT id FROM runs WHERE conversation_id = $1 AND ended_at IS NULL ORDER BY turn LIMIT 1`, args{run.conversationID}, &id)
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	return makeReady(t, DeriveID(id, "request"))
}

func makeReady(t *tx, eventID string) ([]Event, error) {
	woken, err := t.changes(`UPDATE steps SET due_at = $1 WHERE event_id = $2 AND due_at IS NULL`, t.after(redeliverAfter), eventID)
	if !woken {
		return nil, err
	}
	e, err := readEvent(t.ctx, t.conn, eventID)
	return []Event{e}, err
}

func ignoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
