package function

import (
	"context"
	"time"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/record"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// These methods are for the code interpreter's steps, which put an execution on the signed record before and after it runs.

// Setup returns the tenant's settings and secrets, and the workspace, as they stood when the step of a code.requested event began.
func (s *Step) Setup() *store.Setup { return s.lease.Setup }

// Execution returns the step's pending execution, or else a new one that is not yet on record.
func (s *Step) Execution(ctx context.Context) (*record.Execution, error) {
	if s.Setup().Begun {
		return record.Load(ctx, s.store, s.Run, s.Event)
	}
	return record.New(ctx, s.store, s.Run, s.Event)
}

// Begin puts the step's execution on record as pending. Code may be sent only after it has returned nil,
// which it does at most once for an event, however often that is delivered.
func (s *Step) Begin(ctx context.Context, x *record.Execution) (store.Start, error) {
	start, err := x.Start(time.Now())
	if err != nil {
		return start, err
	}
	started, err := jsontext.Marshal(event.Start{ExecutionID: start.ID, Code: string(start.Code), Language: start.Language})
	if err != nil {
		return start, err
	}
	err = s.store.Executions.Begin(ctx, s.lease, start, store.Event{Type: event.CodeStarted, Subject: s.Event.Subject, Data: started})
	x.Pending = err == nil
	return start, err
}

// Output shows the user the next piece of what the code is printing.
func (s *Step) Output(executionID, stream, text string) {
	s.progress.add(progressItem{eventType: event.CodeOutput, subject: s.Event.Subject, execution: executionID, stream: stream, text: []byte(text)})
}

// Show shows the user a display or a value of code that asked for notebook form.
func (s *Step) Show(executionID string, o event.CellOutput) {
	s.progress.add(progressItem{eventType: event.CodeShown, subject: s.Event.Subject, data: event.Shown{ExecutionID: executionID, Output: o}})
}

// SaveConnection keeps the execution's nth attempt to use the network, in case this process dies before the commit.
// It may be called from other goroutines.
func (s *Step) SaveConnection(ctx context.Context, n int, c event.Connection) error {
	return s.store.Executions.SaveConnection(context.WithoutCancel(ctx), s.lease, n, c)
}

// Complete has the commit record the execution's end and emit its code.completed.
func (s *Step) Complete(end record.Ending) {
	s.commit.Finish = &end.Finish
	s.Emit(event.CodeCompleted, s.Event.Subject, end.Data)
}

// AfterCommit runs fn once the step has committed and its events are published.
func (s *Step) AfterCommit(fn func()) { s.after = append(s.after, fn) }
