package store

import (
	"cmp"
	"context"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

// Processes keeps the list of each workspace's processes. Each is also an action on record.
type Processes Store

// Process is one row of that list.
type Process struct {
	ExecutionID, WorkspaceID string
	// ID names it in the sandbox. It is the id of the action that started it, which in a fork is not its own.
	ID string
	// PID is 0 until it has started.
	PID     int
	Request event.ProcessRequest
	// Status and StartedAt are its action's. ExitCode is nil while it runs.
	Status    event.Status
	StartedAt time.Time
	ExitCode  *int
}

const selectProcess = `SELECT execution_id, workspace_id, p.id, pid, request, status, started_at, exit_code
	FROM processes p JOIN executions x ON x.id = execution_id `

func processFields(p *Process) []any {
	return []any{&p.ExecutionID, &p.WorkspaceID, &p.ID, &p.PID, jsonColumn{&p.Request}, &p.Status, millis{&p.StartedAt}, &p.ExitCode}
}

// AddProcess returns an Effect that lists a process, with what it has done so far.
func AddProcess(tenant string, p Process, outcome sandbox.Outcome) Effect {
	return func(t *tx) error {
		return t.exec(`INSERT INTO processes (execution_id, tenant, workspace_id, id, pid, request, outcome) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			p.ExecutionID, tenant, p.WorkspaceID, p.ID, p.PID, jsonText(p.Request), jsonText(outcome))
	}
}

// EndProcess returns an Effect that marks a process as ended. Its environment is not kept, and its output is then on record.
func EndProcess(p Process, exitCode int) Effect {
	return func(t *tx) error {
		p.Request.Env = nil
		return cmp.Or(
			t.exec(`UPDATE processes SET exit_code = $1, request = $2, outcome = '{}' WHERE execution_id = $3`, exitCode, jsonText(p.Request), p.ExecutionID),
			t.exec(`DELETE FROM processes WHERE execution_id = $1 AND NOT EXISTS (SELECT 1 FROM workspaces WHERE id = $2)`, p.ExecutionID, p.WorkspaceID))
	}
}

// SetPID stores the pid of a process that has started.
func (s *Processes) SetPID(ctx context.Context, p Process) error {
	return s.db.write(ctx, lazy, func(t *tx) error {
		return t.exec(`UPDATE processes SET pid = $1 WHERE execution_id = $2`, p.PID, p.ExecutionID)
	})
}

// SetOutcome stores what is to go on record for a running process if its sandbox is lost.
func (s *Processes) SetOutcome(ctx context.Context, p Process, outcome sandbox.Outcome) error {
	text := jsonText(outcome)
	return s.db.write(ctx, lazy, func(t *tx) error {
		return t.exec(`UPDATE processes SET outcome = $1 WHERE execution_id = $2 AND exit_code IS NULL`, text, p.ExecutionID)
	})
}

// Outcome returns what SetOutcome stored last.
func (s *Processes) Outcome(ctx context.Context, p Process) (outcome sandbox.Outcome, err error) {
	err = scanOne(ctx, s.db, `SELECT outcome FROM processes WHERE execution_id = $1`, args{p.ExecutionID}, jsonColumn{&outcome})
	return outcome, err
}

// Get returns one of a workspace's processes.
func (s *Processes) Get(ctx context.Context, workspaceID, id string) (p Process, err error) {
	err = scanOne(ctx, s.db, selectProcess+`WHERE workspace_id = $1 AND p.id = $2`, args{workspaceID, id}, processFields(&p)...)
	return p, err
}

// OfAction returns the process that an action stands for.
func (s *Processes) OfAction(ctx context.Context, executionID string) (p Process, err error) {
	err = scanOne(ctx, s.db, selectProcess+`WHERE execution_id = $1`, args{executionID}, processFields(&p)...)
	return p, err
}

// Running lists a workspace's processes that have not ended, oldest first.
func (s *Processes) Running(ctx context.Context, workspaceID string) ([]Process, error) {
	return scanAll(ctx, s.db, processFields, selectProcess+`WHERE workspace_id = $1 AND exit_code IS NULL ORDER BY entry`, workspaceID)
}
