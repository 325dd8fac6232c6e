package function

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/record"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// Handler is a role. It acts on one event, and says what follows through the Step. If it returns an error,
// what it emitted is dropped and the event comes again, unless the error is from Fail. ctx ends when the run
// is cancelled or overdue.
type Handler func(ctx context.Context, s *Step) error

// CodeTask is the data with which a specialist requests code.
type CodeTask = record.Request

// Step is one role's handling of one event. Only Note, Stream and Output may be called from other goroutines.
type Step struct {
	// Event is the logged event, never the delivered copy.
	Event store.Event
	// Run is as it stood when the step began.
	Run store.Run

	store    *store.Store
	lease    *store.Lease
	progress *progressBuffer
	commit   store.Commit
	after    []func()
	err      error
}

// Emit adds an event to be logged, and published, when the step commits.
func (s *Step) Emit(eventType, subject string, data any) {
	s.emit(fmt.Sprintf("output/%s/%d", s.Event.ID, len(s.commit.Events)), eventType, subject, data)
}

// Join is Emit for an event that several steps may each find due: of those with one key, a run logs the first.
func (s *Step) Join(key, eventType, subject string, data any) {
	s.emit("join/"+key, eventType, subject, data)
}

func (s *Step) emit(key, eventType, subject string, data any) {
	e := store.Event{ID: store.DeriveID(s.Run.ID, key), Type: eventType, Subject: subject}
	e.Role, e.Terminal = route(s.Run.IsChat(), eventType)
	var err error
	if e.Data, err = jsontext.Marshal(data); err != nil {
		s.err = errors.Join(s.err, fmt.Errorf("encode %s: %w", eventType, err))
	}
	s.commit.Events = append(s.commit.Events, e)
}

// Note shows the user an event now, whether or not the step goes on to commit. No role acts on it.
func (s *Step) Note(eventType, subject string, data any) {
	s.progress.add(progressItem{eventType: eventType, subject: subject, data: data})
}

// Once logs an event durably, now, and reports whether this is the first time that the run has done so under key. It guards an
// action that must not be repeated, as a step is if its process dies.
func (s *Step) Once(ctx context.Context, key, eventType, subject string, data any) (first bool, err error) {
	e := store.Event{ID: store.DeriveID(s.Run.ID, "once/"+key), Type: eventType, Subject: subject}
	if e.Data, err = jsontext.Marshal(data); err != nil {
		return false, err
	}
	return s.store.Steps.LogOnce(ctx, s.lease, e)
}

// Stream shows the user the next piece of the draft answer.
func (s *Step) Stream(text string) {
	s.progress.add(progressItem{eventType: event.AnswerDelta, subject: s.Event.Subject, text: []byte(text)})
}

// Spend adds model tokens to this role's usage.
func (s *Step) Spend(t event.Tokens) { s.commit.Spent = s.commit.Spent.Plus(t) }

// Usage returns what the run had used when the step began, and what the step has spent since.
func (s *Step) Usage() event.Usage {
	usage := event.Usage{Roles: map[string]event.Tokens{}}
	maps.Copy(usage.Roles, s.Run.Spent)
	if s.commit.Spent.Calls > 0 {
		usage.Roles[s.Event.Role] = usage.Roles[s.Event.Role].Plus(s.commit.Spent)
	}
	for _, t := range usage.Roles {
		usage.Tokens = usage.Plus(t)
	}
	return usage
}

// Log returns the run's events so far, without the streamed pieces of output and drafts. The first is the request.
func (s *Step) Log(ctx context.Context) ([]store.Event, error) { return s.store.Events.Log(ctx, s.Run) }

// History returns the last n exchanges that came before this question, oldest first.
func (s *Step) History(ctx context.Context, n int) ([]store.Exchange, error) {
	return s.store.Conversations.History(ctx, s.Run, n)
}

// Workspace returns the run's workspace, which is empty if it was deleted.
func (s *Step) Workspace(ctx context.Context) (store.Workspace, error) {
	workspace, err := s.store.Workspaces.Get(ctx, s.Run.Tenant, s.Run.Workspace)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return workspace, err
}

// Tenant returns the settings of the run's tenant, and its secrets, still encrypted.
func (s *Step) Tenant(ctx context.Context) (store.Tenant, []store.Secret, error) {
	tenant, err := s.store.Tenants.Get(ctx, s.Run.Tenant)
	if err != nil {
		return tenant, nil, err
	}
	secrets, err := s.store.Secrets.List(ctx, s.Run.Tenant)
	return tenant, secrets, err
}

// Files lists the run's workspace.
func (s *Step) Files(ctx context.Context) ([]event.File, error) {
	workspace, err := s.Workspace(ctx)
	return record.WorkspaceLinks(s.Run.Workspace, workspace.Files()...), err
}

// Open returns the bytes of one of the tenant's files.
func (s *Step) Open(ctx context.Context, f event.File) (*store.Blob, error) {
	return s.store.Blobs.Open(ctx, s.Run.Tenant, f.SHA256)
}

// Executions returns the results in a log, in the order in which they came.
func Executions(log []store.Event) []event.Result {
	results := []event.Result{}
	for _, e := range log {
		var result event.Result
		if e.Type == event.CodeCompleted && e.Decode(&result) == nil {
			results = append(results, result)
		}
	}
	return results
}

// failure is an error that no retry can fix.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// Fail marks err as the end of the run. Its text is shown to the user.
func Fail(err error) error { return failure{err} }

// ErrBusy postpones the step: its event is published again shortly, and the attempt is not counted.
var ErrBusy = errors.New("busy")
