package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"sandchain/internal/function"
	"sandchain/internal/workspace"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/store"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

// Runs starts runs, reads them, waits for them and cancels them.
type Runs struct {
	cfg    Config
	quotas *quotas
	keys   *Keys
}

// Submit starts a submission's run, or finds the one that it started before. Call Flush, or wait for the run to end,
// before telling the user that it is stored: a quick run then costs one flush to disk fewer.
func (r *Runs) Submit(ctx context.Context, caller Caller, s Submission) (run Run, replayed bool, err error) {
	request, err := r.cfg.Limits.request(caller, s)
	if err != nil {
		return run, false, err
	}
	return r.admit(ctx, request)
}

// admit starts a request's run if its tenant's limits allow.
func (r *Runs) admit(ctx context.Context, request store.Request) (run Run, replayed bool, err error) {
	admitted, err := r.accept(ctx, request)
	if err == nil {
		r.publish(ctx, admitted)
	}
	return admitted.Run, admitted.Replayed, err
}

// accept stores a request's run, for publish to start.
func (r *Runs) accept(ctx context.Context, request store.Request) (admitted store.Admission, err error) {
	if r.cfg.Draining.Err() != nil {
		return admitted, errClosing
	}
	// The settings are those that this process saw last. The store says if they are out of date, which saves reading them first.
	seen := &r.quotas.usage(request.Tenant).settings
	settings := *seen.Load()
	for request.Settings = &settings; ; seen.Store(new(settings)) {
		if admitted, err = r.acceptWithin(ctx, request, r.quotas.withDefaults(settings)); !errors.Is(err, store.ErrSettingsChanged) {
			return admitted, err
		}
	}
}

func (r *Runs) acceptWithin(ctx context.Context, request store.Request, tenant store.Tenant) (store.Admission, error) {
	refund, tooFast := r.quotas.spendRate(tenant)
	request.MaxOpen, request.Refusal = tenant.OpenRuns, cmp.Or(request.Refusal, checkOwnLimits(tenant, request.Event), tooFast)
	// A pause takes none of the day's quotas, and a stop no storage.
	if subject := workspaceStep(request.Event); request.Refusal == nil && subject != workspace.Stop {
		if request.Refusal = r.quotas.checkStorage(ctx, tenant); request.Refusal == nil && subject != workspace.Pause {
			request.Refusal = r.quotas.checkDailyUse(ctx, tenant, request.Event.Type == event.ChatRequested)
		}
	}
	admitted, err := r.cfg.Store.Runs.Admit(ctx, request)
	if err != nil || admitted.Replayed {
		refund()
	}
	switch {
	case errors.Is(err, store.ErrConflict):
		err = Conflict.Errorf(`an event with "source" %.100q and "id" %.100q was accepted before, with other data: give this one a new id`, request.Source, request.ID)
	case errors.Is(err, store.ErrOverloaded):
		err = Overloaded.Errorf("%d runs are waiting or under way, which is the limit (SANDCHAIN_MAX_OPEN_RUNS, or the tenant's own --open-runs): send the event again shortly", tenant.OpenRuns)
	case err == nil:
		return admitted, nil
	}
	return store.Admission{}, err
}

func (r *Runs) publish(ctx context.Context, admitted store.Admission) {
	if r.cfg.OnQuestion != nil && admitted.Run.IsChat() && !admitted.Replayed {
		r.cfg.OnQuestion()
	}
	r.cfg.Runtime.Publish(context.WithoutCancel(ctx), admitted.Run, admitted.Ready)
}

// workspaceStep returns the subject of an event that asks for a pause, a stop, a resume or a fork, and otherwise "".
func workspaceStep(e store.Event) string {
	if e.Type != function.WorkspaceRequested {
		return ""
	}
	return e.Subject
}

// Start is Submit for a protocol that has no events of its own. data is an event.ChatRequest or an event.CodeRequest.
func (r *Runs) Start(ctx context.Context, caller Caller, identity Identity, eventType string, data any) (run Run, err error) {
	encoded, err := jsontext.Marshal(data)
	if err == nil {
		run, _, err = r.Submit(ctx, caller, Submission{Identity: identity, Type: eventType, Data: encoded})
	}
	return run, err
}

// Flush returns once a submitted run is on disk.
func (r *Runs) Flush(ctx context.Context, run Run) error { return r.cfg.Store.Runs.Flush(ctx, run) }

// Get returns one of the caller's runs.
func (r *Runs) Get(ctx context.Context, caller Caller, id string) (Run, error) {
	run, err := r.cfg.Store.Runs.Get(ctx, caller.Tenant, id)
	return run, notFound(err, "run", id)
}

// RunList is one page of runs, newest first.
type RunList struct {
	Runs       []client.RunSummary `json:"runs"`
	NextCursor string              `json:"next_cursor"`
}

// List returns the caller's runs.
func (r *Runs) List(ctx context.Context, caller Caller, page Page) (RunList, error) {
	found, next, err := readPage(page, func(last Run) string { return last.ID }, func(cursor string, limit int) ([]Run, error) {
		if strings.Trim(cursor, "0123456789abcdef") != "" {
			return nil, store.ErrNotFound
		}
		return r.cfg.Store.Runs.List(ctx, caller.Tenant, cursor, limit)
	})
	list := RunList{Runs: make([]client.RunSummary, len(found)), NextCursor: next}
	for i, run := range found {
		list.Runs[i] = client.RunSummary{
			ID: run.ID, Status: "running", RequestType: run.RequestType, Workspace: run.Workspace, KeyID: run.KeyID, CreatedAt: run.CreatedAt, EndedAt: run.EndedAt,
		}
		if run.Done() {
			list.Runs[i].Status = "done"
		}
	}
	return list, err
}

// Unfinished returns the caller's open runs whose event has the given source, and an id that begins with idPrefix.
func (r *Runs) Unfinished(ctx context.Context, caller Caller, source, idPrefix string) ([]Run, error) {
	return r.cfg.Store.Runs.Unfinished(ctx, caller.Tenant, source, idPrefix)
}

// Result returns the event that ended a run. done is false while it has none.
func (r *Runs) Result(ctx context.Context, run Run) (result Event, done bool, err error) {
	result, err = r.cfg.Store.Events.ResultHead(ctx, run)
	if errors.Is(err, store.ErrNotFound) {
		return result, false, nil
	}
	return result, err == nil, err
}

// Event returns one event of one of the caller's runs.
func (r *Runs) Event(ctx context.Context, caller Caller, runID, id string) (e Event, err error) {
	run, err := r.cfg.Store.Runs.Get(ctx, caller.Tenant, runID)
	if err == nil {
		e, err = r.cfg.Store.Events.Head(ctx, run, id)
	}
	return e, notFound(err, "event", id)
}

// WriteData writes an event's data to w, holding little of it in memory at a time.
func (r *Runs) WriteData(ctx context.Context, w io.Writer, e Event) error {
	return r.cfg.Store.Events.WriteData(ctx, w, e)
}

// Decode reads an event's data into v.
func (r *Runs) Decode(ctx context.Context, e Event, v any) error {
	whole, err := r.cfg.Store.Events.Load(ctx, e)
	if err != nil {
		return err
	}
	return whole.Decode(v)
}

// Cancel stops a run. It goes through even if ctx ends.
func (r *Runs) Cancel(ctx context.Context, run Run) error {
	return r.cfg.Runtime.Cancel(context.WithoutCancel(ctx), run)
}

// Abandon ends the run of an event that could not be delivered to its role, whatever the tenant.
func (r *Runs) Abandon(ctx context.Context, eventID string, cause error) error {
	return r.cfg.Runtime.Abandon(ctx, eventID, cause)
}
