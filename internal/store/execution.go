package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/language"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

// Executions puts executions on the record, and keeps the index by which they are listed and read.
type Executions Store

// Execution is the index's row for one execution.
type Execution struct {
	ID         string
	Tenant     string
	RunID      string
	Workspace  string
	Language   string
	Status     event.Status
	StartedAt  time.Time
	DurationMS int64
	// Pruned is set once its bodies (code, metadata, result and files) have been deleted by retention.
	Pruned bool
	// Action is empty for code, and otherwise names what else was done to a sandbox.
	Action string

	entry   int64
	eventID string
}

// Start is what goes on record (the signed, append-only log of executions) before code is sent to a sandbox.
type Start struct {
	ID   string
	Time time.Time
	// Its Language names the body that holds Code. Empty means Python.
	audit.Details
	Code []byte
	Meta []byte
	// Inputs is nil if the working folder was empty.
	Inputs *InputNode
}

// Finish is what goes on record after.
type Finish struct {
	ID string
	// Start is set if the execution ended before it was on record, so that its code was never sent.
	Start      *Start
	Status     event.Status
	DurationMS int64
	Meta       []byte
	Result     []byte
	// SandboxID is set if the code may have run.
	SandboxID string
	// Context is set with it. The execution becomes that context's latest.
	Context *Context
	Details audit.Details
	// The blobs of Changed are already saved.
	Changed []sandbox.File
	Removed []sandbox.File
	// Touched is as in sandbox.Outcome.
	Touched []sandbox.File
	// Connected is set if the code used the network. What SaveConnection kept is then deleted, as Result holds it.
	Connected bool
}

const selectExecution = `SELECT id, tenant, run_id, workspace, language, status, started_at, duration_ms, pruned, action, entry, event_id FROM executions `

func executionFields(x *Execution) []any {
	return []any{&x.ID, &x.Tenant, &x.RunID, &x.Workspace, &x.Language, &x.Status, millis{&x.StartedAt}, &x.DurationMS, &x.Pruned, &x.Action, &x.entry, &x.eventID}
}

// Begin puts the leased event's execution on record as pending, durably, and logs the given progress.
// It succeeds at most once for an event, and only the caller for whom it does may send the code.
func (s *Executions) Begin(ctx context.Context, l *Lease, start Start, progress ...Event) error {
	return s.db.write(ctx, durable, func(t *tx) error {
		run, err := logProgress(t, l, progress)
		if err != nil {
			return err
		}
		return recordStart(t, s.signer, run, l.Event, start, Finish{Status: event.StatusPending})
	})
}

// storeStart saves the bodies of an execution's start, and returns its entry.
func storeStart(t *tx, run Run, start Start) (audit.Entry, error) {
	entry := audit.Entry{
		Kind: audit.Start, Execution: start.ID, Tenant: run.Tenant, Status: string(event.StatusPending), Bodies: map[string]string{}, Details: start.Details,
	}
	if start.Inputs != nil {
		root, err := putInputs(t, run.Tenant, start.Inputs)
		if err == nil {
			err = addArtifact(t, &entry, audit.Inputs, root)
		}
		if err != nil {
			return entry, err
		}
	}
	return entry, addBodies(t, &entry, map[string][]byte{language.Extension(start.Language): start.Code, audit.PendingMeta: start.Meta})
}

// recordStart puts an execution's start on record, and lists it with the status and the duration of state.
func recordStart(t *tx, signer *recordSigner, run Run, request Event, start Start, state Finish) error {
	entry, err := storeStart(t, run, start)
	if err != nil {
		return err
	}
	var action string
	if run.ID == "" {
		action = start.Action
	}
	return appendEntry(t, signer, entry, func(n int64) statement {
		return change(`INSERT INTO executions (id, tenant, entry, event_id, run_id, workspace, status, duration_ms, started_at, language, action)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`, start.ID, run.Tenant, n, request.ID, run.ID, run.Workspace,
			string(state.Status), state.DurationMS, start.Time.UnixMilli(), cmp.Or(start.Language, language.Python), action)
	})
}

func finishExecution(t *tx, signer *recordSigner, cache *fileCache, run Run, request Event, f Finish) error {
	entry, err := storeFinish(t, cache, run, request, f)
	if err != nil {
		return err
	}
	pending := true
	if f.Start != nil {
		err = recordStart(t, signer, run, request, *f.Start, f)
	} else {
		pending, err = t.assume(change(`UPDATE executions SET status = $1, duration_ms = $2 WHERE id = $3 AND event_id = $4 AND status = $5`,
			string(f.Status), f.DurationMS, f.ID, request.ID, string(event.StatusPending)))
	}
	if err != nil {
		return err
	}
	if !pending {
		return fmt.Errorf("execution %s is not pending for this event", f.ID)
	}
	return appendEntry(t, signer, entry, nil)
}

// storeFinish saves the bodies of an execution's end, updates its workspace, and returns its entry.
func storeFinish(t *tx, cache *fileCache, run Run, request Event, f Finish) (audit.Entry, error) {
	entry := audit.Entry{Kind: audit.Finish, Execution: f.ID, Tenant: run.Tenant, Status: string(f.Status), Bodies: map[string]string{}, Details: f.Details}
	if err := addBodies(t, &entry, map[string][]byte{audit.Meta: f.Meta, audit.Result: f.Result}); err != nil {
		return entry, err
	}
	for _, file := range f.Changed {
		entry.Bodies[audit.FilePrefix+file.Name] = file.SHA256
	}
	err := t.execFiles(f.Changed, `INSERT INTO artifacts (execution_id, name, tenant, sha256) SELECT $2, $3 || name, $4, sha256 FROM given`,
		f.ID, audit.FilePrefix, run.Tenant)
	if err == nil && f.Connected {
		err = t.exec(`DELETE FROM connections WHERE event_id = $1`, request.ID)
	}
	if err == nil && run.WorkspaceID != "" {
		err = applyFiles(t, cache, run, f)
	}
	return entry, err
}

func addBodies(t *tx, entry *audit.Entry, bodies map[string][]byte) error {
	for name, data := range bodies {
		digest, err := putBlob(t, entry.Tenant, data)
		if err == nil {
			err = addArtifact(t, entry, name, digest)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func addArtifact(t *tx, entry *audit.Entry, name, digest string) error {
	entry.Bodies[name] = digest
	return t.exec(`INSERT INTO artifacts (execution_id, name, tenant, sha256) VALUES ($1, $2, $3, $4)`, entry.Execution, name, entry.Tenant, digest)
}

// size is how many bytes the execution has added to the store.
func (f Finish) size() int64 {
	size := int64(len(f.Meta) + len(f.Result))
	for _, file := range f.Changed {
		size += file.Size
	}
	return size
}

// Request returns the code.requested event that began an execution.
func (s *Executions) Request(ctx context.Context, x Execution) (Event, error) {
	return readEvent(ctx, s.db, x.eventID)
}

// Get returns one of a tenant's executions.
func (s *Executions) Get(ctx context.Context, tenant, id string) (x Execution, err error) {
	err = scanOne(ctx, s.db, selectExecution+`WHERE id = $1 AND tenant = $2`, args{id, tenant}, executionFields(&x)...)
	return x, err
}

// OfEvent returns the execution that a code.requested event began.
func (s *Executions) OfEvent(ctx context.Context, request Event) (x Execution, err error) {
	err = scanOne(ctx, s.db, selectExecution+`WHERE event_id = $1`, args{request.ID}, executionFields(&x)...)
	return x, err
}

// Artifact returns one of an execution's bodies, by the name that package audit gives it, and its digest.
func (s *Executions) Artifact(ctx context.Context, tenant, executionID, name string) (blob *Blob, digest string, err error) {
	if digest, err = artifactDigest(ctx, s.db, tenant, executionID, name); err == nil {
		blob, err = s.Blobs.Open(ctx, tenant, digest)
	}
	return blob, digest, err
}

func artifactDigest(ctx context.Context, q querier, tenant, executionID, name string) (digest string, err error) {
	err = scanOne(ctx, q, `SELECT sha256 FROM artifacts WHERE execution_id = $1 AND name = $2 AND tenant = $3`, args{executionID, name, tenant}, &digest)
	return digest, err
}

// AllActions is the Filter.Action that leaves nothing out.
const AllActions = "all"

// Filter narrows a list of executions. Zero fields do not, but for Action.
type Filter struct {
	// Since is included and Until is not.
	Since, Until time.Time
	Status       event.Status
	Workspace    string
	RunID        string
	// Action chooses one kind of action, or AllActions. Without it, the list has what ran: code and processes.
	Action string
	// After names the last execution of the page before.
	After string
	Limit int
}

// List lists a tenant's executions, newest first.
func (s *Executions) List(ctx context.Context, tenant string, f Filter) ([]Execution, error) {
	statement, values := selectExecution+`WHERE tenant = $1`, args{tenant}
	where := func(applies bool, condition string, value any) {
		if applies {
			values = append(values, value)
			statement += fmt.Sprintf(" AND %s $%d", condition, len(values))
		}
	}
	if f.After != "" {
		last, err := s.Executions.Get(ctx, tenant, f.After)
		if err != nil {
			return nil, err
		}
		where(true, "entry <", last.entry)
	}
	where(!f.Since.IsZero(), "started_at >=", f.Since.UnixMilli())
	where(!f.Until.IsZero(), "started_at <", f.Until.UnixMilli())
	where(f.Status != "", "status =", string(f.Status))
	where(f.Workspace != "", "workspace <> '' AND workspace =", f.Workspace)
	where(f.RunID != "", "run_id =", f.RunID)
	where(f.Action != "" && f.Action != AllActions, "action =", f.Action)
	if f.Action == "" {
		statement += ` AND action IN ('', '` + ProcessAction + `')`
	}
	return scanAll(ctx, s.db, executionFields, fmt.Sprintf("%s ORDER BY entry DESC LIMIT $%d", statement, len(values)+1), append(values, f.Limit)...)
}
