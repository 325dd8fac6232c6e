package store

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"strings"
	"time"

	"sandchain/pkg/event"
)

// Admission turns an event from outside into a run, exactly once: the same event sent again finds the run that it began.

var (
	// ErrConflict means that an event with the same identity, but other data, was accepted before.
	ErrConflict = errors.New("the identity is taken by another event")
	// ErrOverloaded means that the tenant has as many unfinished runs as it may.
	ErrOverloaded = errors.New("too many runs are unfinished")
	// ErrSettingsChanged means that a request was checked against settings that its tenant no longer has.
	ErrSettingsChanged = errors.New("the tenant's settings have changed")
)

// Request is an event from outside that has passed its checks.
type Request struct {
	Tenant, KeyID string
	Source, ID    string
	// Undecoded lists other identities to look for. Sandchain's first release stored an event's id and source as they stood in
	// its HTTP headers, still percent-encoded, and a retry of such an event must find its run.
	Undecoded []Identity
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
	// Refusal, if set, is a reason already found to refuse the event, such as a quota. It is returned only if the event is new:
	// a retry of one that was accepted still finds its run.
	Refusal error
	// Settings, if set, is the tenant's settings as they were when MaxOpen and Refusal were worked out. If they are out of date,
	// Admit puts the new ones there, and fails with ErrSettingsChanged.
	Settings *Tenant
}

// Identity names an event within its tenant.
type Identity struct{ Source, ID string }

// decodedMark ends the stored digest of a run whose identity looks encoded but is not, such as the id "a%20b" of a
// structured event. It tells that run from one that an earlier release stored for the header of the id "a b".
const decodedMark = "+decoded"

func (r Request) storedDigest() string {
	if strings.ContainsAny(r.Source+r.ID, `%"`) {
		return r.Digest + decodedMark
	}
	return r.Digest
}

// Admission is the answer to a Request.
type Admission struct {
	Run      Run
	Replayed bool
	// Ready holds the run's first event, unless it must wait behind earlier work or was accepted before.
	Ready []Event
}

// Admit starts a run, or finds the one that the same event started. Before telling anyone that the run is
// stored, call Flush or wait for its end: a quick run then costs one flush to disk fewer.
func (s *Runs) Admit(ctx context.Context, r Request) (a Admission, err error) {
	err = s.db.write(ctx, lazy, func(t *tx) error {
		state, err := readAdmissionState(t, r)
		if err != nil {
			return err
		}
		run, err := findAdmitted(r, state.earlier)
		switch {
		case !errors.Is(err, ErrNotFound):
			a = Admission{Run: run, Replayed: err == nil}
		case r.Settings != nil && !reflect.DeepEqual(*r.Settings, state.settings):
			*r.Settings = state.settings
			return ErrSettingsChanged
		case r.Refusal != nil:
			return r.Refusal
		case state.open >= r.MaxOpen:
			return ErrOverloaded
		default:
			a, err = admit(t, r, state)
		}
		return err
	})
	return a, err
}

// admissionState is what the store holds that bears on a request.
type admissionState struct {
	// earlier has a run for the request's identity, and for each of its Undecoded ones. The ID is empty where there is none.
	earlier  []Run
	settings Tenant
	// open counts the tenant's unfinished runs.
	open int
	// workspaceID is empty if the workspace is new. ahead is its lastTurn.
	workspaceID string
	ahead       int64
}

// readAdmissionState takes the tenant's admission lock and the workspace's, and reads all in the same round trip.
func readAdmissionState(t *tx, r Request) (s admissionState, err error) {
	err = t.lock("admit/" + r.Tenant)
	if r.Workspace != "" {
		err = cmp.Or(err, findWorkspace(t, r.Tenant, r.Workspace, &s.workspaceID), t.queue(one(lastTurn+workspaceNamed, args{r.Tenant, r.Workspace}, &s.ahead)))
	}
	queries := []statement{s.settings.read(r.Tenant), one(`SELECT count(*) FROM runs WHERE tenant = $1 AND ended_at IS NULL`, args{r.Tenant}, &s.open)}
	s.earlier = make([]Run, 1+len(r.Undecoded))
	for i, identity := range append([]Identity{{r.Source, r.ID}}, r.Undecoded...) {
		queries = append(queries, one(selectRun+`WHERE tenant = $1 AND request_source = $2 AND request_id = $3`,
			args{r.Tenant, identity.Source, identity.ID}, runFields(&s.earlier[i])...))
	}
	err = cmp.Or(err, t.send(queries...))
	return s, err
}

// findAdmitted returns the run that the same event started, or else ErrConflict or ErrNotFound.
func findAdmitted(r Request, earlier []Run) (Run, error) {
	failure := ErrNotFound
	for i, run := range earlier {
		digest, decoded := strings.CutSuffix(run.requestDigest, decodedMark)
		if run.ID == "" || decoded && i > 0 {
			continue
		}
		if digest == r.Digest {
			return run, nil
		}
		failure = ErrConflict
	}
	return Run{}, failure
}

// Unfinished returns a tenant's open runs whose event has the given source, and an id that begins with idPrefix.
func (s *Runs) Unfinished(ctx context.Context, tenant, source, idPrefix string) ([]Run, error) {
	// The subquery keeps the search to the index of open runs, however many have ended.
	return scanAll(ctx, s.db, runFields, selectRun+`WHERE id IN (SELECT id FROM runs WHERE tenant = $1 AND ended_at IS NULL)
		AND request_source = $2 AND substr(request_id, 1, length($3)) = $3`, tenant, source, idPrefix)
}

// Flush returns once the run's admission is on disk.
func (s *Runs) Flush(ctx context.Context, run Run) error {
	if _, ok := s.db.(*sqlite); !ok {
		return nil
	}
	return s.db.write(ctx, durable, func(t *tx) error {
		// SQLite flushes only after a change, and skips an update that changes nothing.
		return t.exec(`UPDATE runs SET deadline = deadline + 1 WHERE id = $1`, run.ID)
	})
}

func admit(t *tx, r Request, state admissionState) (Admission, error) {
	run := Run{
		ID: newID(), Tenant: r.Tenant, KeyID: r.KeyID, Workspace: r.Workspace, WorkspaceID: state.workspaceID,
		RequestType: r.Event.Type, RequestSource: r.Source, RequestID: r.ID,
		CreatedAt: time.UnixMilli(t.now).UTC(), Deadline: time.UnixMilli(t.after(r.Timeout)).UTC(),
	}
	var (
		waits bool
		err   error
	)
	if r.Workspace != "" && run.WorkspaceID == "" {
		if run.WorkspaceID, err = createWorkspace(t, r.Tenant, r.Workspace); err != nil {
			return Admission{}, err
		}
	}
	if r.Event.Type == event.ChatRequested {
		if waits, err = joinConversation(t, &run, r.Title); err != nil {
			return Admission{}, err
		}
	}
	first := r.Event
	first.ID = DeriveID(run.ID, "request")
	if err := t.queue(insertEvent(t, run, &first)); err != nil {
		return Admission{}, err
	}
	run.count(first)
	if !isOrdered(run, first) {
		state.ahead = 0
	}
	ready, err := addStep(t, run, first, waits, state.ahead)
	if err != nil {
		return Admission{}, err
	}
	return Admission{Run: run, Ready: ready}, t.exec(`INSERT INTO runs (id, tenant, key_id, request_type, request_source,
		request_id, request_digest, workspace, workspace_id, conversation_id, turn, created_at, deadline, last_seq, bytes)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)`,
		run.ID, run.Tenant, run.KeyID, run.RequestType, run.RequestSource, run.RequestID, r.storedDigest(), run.Workspace,
		run.WorkspaceID, orNull(run.conversationID), run.position, t.now, run.Deadline.UnixMilli(), run.lastSeq, run.appendedBytes)
}
