package service

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/language"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
	"sandchain/pkg/client"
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
type Summary = client.Execution

// Summarize returns an execution's row in a list.
func Summarize(x Execution) Summary {
	base := "/v1/executions/" + x.ID + "."
	return Summary{
		ID: x.ID, Language: x.Language, Status: x.Status, Run: x.RunID, Workspace: x.Workspace, StartedAt: x.StartedAt, DurationMS: x.DurationMS,
		Pruned: x.Pruned, Action: x.Action, CodeURL: base + language.Extension(x.Language), MetaURL: base + audit.Meta, ResultURL: base + audit.Result,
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
	if filter.Action != "" && filter.Action != store.AllActions && !slices.Contains(record.Kinds, filter.Action) {
		return History{}, Invalid.Errorf(`the parameter "action" must be %s, or one of %v`, store.AllActions, record.Kinds)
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
	case name == audit.Meta:
		return e.openMeta(ctx, x)
	case pending && name == audit.Result && x.Action != "":
		return nil, "", NotFound.Errorf("the %s %s has no result yet: ask again once it has ended", x.Action, x.ID)
	case pending && name == audit.Result:
		return nil, "", NotFound.Errorf("execution %s has no result yet: follow it at /v1/runs/%s/events", x.ID, x.RunID)
	}
	return e.open(ctx, x, name, x.ID+"."+name)
}

// openMeta returns the very bytes on record, unless those leave a long list of inputs to the tree that holds them.
func (e *Executions) openMeta(ctx context.Context, x Execution) (io.ReadSeeker, string, error) {
	meta, err := e.meta(ctx, x)
	switch {
	case err != nil:
		return nil, "", err
	case meta.ListsInputs() && x.Status == event.StatusPending:
		return e.open(ctx, x, audit.PendingMeta, x.ID+"."+audit.Meta)
	case meta.ListsInputs():
		return e.open(ctx, x, audit.Meta, x.ID+"."+audit.Meta)
	}
	whole, err := meta.WithInputs(ctx, e.store)
	return bytes.NewReader(whole), audit.Digest(whole), err
}

func (e *Executions) meta(ctx context.Context, x Execution) (record.Meta, error) {
	if x.Pruned {
		return record.Meta{}, prunedError(x)
	}
	return record.ReadMeta(ctx, e.store, x)
}

func prunedError(x Execution) error {
	return Pruned.Errorf("the bodies of execution %s were pruned by the retention setting; their digests are still on record", x.ID)
}

// Inputs lists the files that were in the working folder as an execution began.
func (e *Executions) Inputs(ctx context.Context, x Execution) ([]event.File, error) {
	return e.inputs(ctx, x, "")
}

func (e *Executions) inputs(ctx context.Context, x Execution, only string) ([]event.File, error) {
	meta, err := e.meta(ctx, x)
	if err != nil {
		return nil, err
	}
	files, err := meta.ReadInputs(ctx, e.store, only)
	links := []event.File{}
	for _, f := range sandbox.RegularFiles(files) {
		links = append(links, record.Link("/v1/executions/"+x.ID+"/inputs", f))
	}
	return links, err
}

// OpenInput returns a file as an execution found it, and its digest.
func (e *Executions) OpenInput(ctx context.Context, x Execution, name string) (content io.ReadSeeker, digest string, err error) {
	found, err := e.inputs(ctx, x, name)
	if err != nil || len(found) == 0 {
		return nil, "", cmp.Or(err, notFound(store.ErrNotFound, "input", name))
	}
	blob, err := e.store.Blobs.Open(ctx, x.Tenant, found[0].SHA256)
	if errors.Is(err, store.ErrNotFound) {
		err = Pruned.Errorf("execution %s ran under an earlier release, which kept only the digests of inputs: they are in its meta.json", x.ID)
	}
	return blob, found[0].SHA256, err
}

// OpenFile returns a file as an execution left it, and its digest.
func (e *Executions) OpenFile(ctx context.Context, x Execution, name string) (content io.ReadSeeker, digest string, err error) {
	return e.open(ctx, x, audit.FilePrefix+name, name)
}

func (e *Executions) open(ctx context.Context, x Execution, body, shownName string) (io.ReadSeeker, string, error) {
	if x.Pruned {
		return nil, "", prunedError(x)
	}
	blob, digest, err := e.store.Executions.Artifact(ctx, x.Tenant, x.ID, body)
	return blob, digest, notFound(err, "file", shownName)
}
