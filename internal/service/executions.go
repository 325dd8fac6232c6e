package service

import (
	"context"
	"io"
	"slices"
	"time"

	"sandchain/internal/sandbox/language"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

var statuses = []event.Status{
	event.StatusPending, event.StatusOK, event.StatusError, event.StatusTimeout, event.StatusOutOfMemory,
	event.StatusCancelled, event.StatusUnknown, event.StatusNotRun,
}

// Executions reads the history of what ran.
type Executions struct{ store *store.Store }

// Filter narrows a list of executions. Its zero fields do not.
type Filter = store.Filter

// Summary is an execution as every protocol lists it.
type Summary struct {
	ID         string       `json:"execution_id"`
	Language   string       `json:"language"`
	Status     event.Status `json:"status"`
	Run        string       `json:"run"`
	Workspace  string       `json:"workspace"`
	StartedAt  time.Time    `json:"started_at"`
	DurationMS int64        `json:"duration_ms"`
	Pruned     bool         `json:"pruned,omitempty"`
	CodeURL    string       `json:"code_url"`
	MetaURL    string       `json:"meta_url"`
	ResultURL  string       `json:"result_url"`
}

// Summarize returns an execution's row in a list.
func Summarize(x Execution) Summary {
	base := "/v1/executions/" + x.ID + "."
	return Summary{
		ID: x.ID, Language: x.Language, Status: x.Status, Run: x.RunID, Workspace: x.Workspace, StartedAt: x.StartedAt, DurationMS: x.DurationMS,
		Pruned: x.Pruned, CodeURL: base + language.Extension(x.Language), MetaURL: base + audit.Meta, ResultURL: base + audit.Result,
	}
}

// History is one page of executions, newest first.
type History struct {
	Executions []Summary `json:"executions"`
	NextCursor string    `json:"next_cursor"`
}

// List returns the caller's executions.
func (e *Executions) List(ctx context.Context, caller Caller, filter Filter, page Page) (History, error) {
	if filter.Status != "" && !slices.Contains(statuses, filter.Status) {
		return History{}, Invalid.Errorf(`the parameter "status" must be one of %v`, statuses)
	}
	found, next, err := readPage(page, func(last Execution) string { return last.ID }, func(cursor string, limit int) ([]Execution, error) {
		filter.After, filter.Limit = cursor, limit
		return e.store.Executions.List(ctx, caller.Tenant, filter)
	})
	history := History{Executions: make([]Summary, len(found)), NextCursor: next}
	for i, x := range found {
		history.Executions[i] = Summarize(x)
	}
	return history, err
}

// Get returns one of the caller's executions.
func (e *Executions) Get(ctx context.Context, caller Caller, id string) (Execution, error) {
	x, err := e.store.Executions.Get(ctx, caller.Tenant, id)
	return x, notFound(err, "execution", id)
}

// OpenArtifact returns an execution's code, metadata or result, named as in package audit, and its digest.
// Code in any language answers to audit.Code as well as to its own extension, for clients that know only Python.
func (e *Executions) OpenArtifact(ctx context.Context, x Execution, name string) (content io.ReadSeeker, digest string, err error) {
	switch pending := x.Status == event.StatusPending; {
	case name == audit.Code:
		return e.open(ctx, x, language.Extension(x.Language), x.ID+"."+name)
	case pending && name == audit.Meta:
		return e.open(ctx, x, audit.PendingMeta, x.ID+"."+name)
	case pending && name == audit.Result:
		return nil, "", NotFound.Errorf("execution %s has no result yet: follow it at /v1/runs/%s/events", x.ID, x.RunID)
	}
	return e.open(ctx, x, name, x.ID+"."+name)
}

// OpenFile returns a file as an execution left it, and its digest.
func (e *Executions) OpenFile(ctx context.Context, x Execution, name string) (content io.ReadSeeker, digest string, err error) {
	return e.open(ctx, x, audit.FilePrefix+name, name)
}

func (e *Executions) open(ctx context.Context, x Execution, body, shownName string) (io.ReadSeeker, string, error) {
	if x.Pruned {
		return nil, "", Pruned.Errorf("the bodies of execution %s were pruned by the retention setting; their digests are still on record", x.ID)
	}
	blob, digest, err := e.store.Executions.Artifact(ctx, x.Tenant, x.ID, body)
	return blob, digest, notFound(err, "file", shownName)
}
