package client

// This file lists a tenant's runs, workspaces and usage.

import (
	"context"
	"encoding/json"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"time"
)

// RunSummary is a run's row in a list.
type RunSummary struct {
	ID string `json:"id"`
	// Status is "running" or "done".
	Status string `json:"status"`
	// RequestType is the type of the event that began it.
	RequestType string    `json:"request_type"`
	Workspace   string    `json:"workspace"`
	KeyID       string    `json:"key_id"`
	CreatedAt   time.Time `json:"created_at"`
	EndedAt     time.Time `json:"ended_at,omitzero"`
}

// Usage is what one key used on one day, in UTC.
type Usage struct {
	Day        string `json:"day"`
	Tenant     string `json:"tenant"`
	KeyID      string `json:"key_id"`
	KeyLabel   string `json:"key_label"`
	Executions int64  `json:"executions"`
	// SandboxSeconds is the time for which its code ran.
	SandboxSeconds float64 `json:"sandbox_seconds"`
	Tokens         int64   `json:"tokens"`
	// Bytes counts its uploads, and its executions' results and files.
	Bytes int64 `json:"bytes"`
}

// Runs lists the runs, newest first, fetching pages as they are needed. An error ends the list.
func (c *Client) Runs(ctx context.Context) iter.Seq2[RunSummary, error] {
	return list[RunSummary](ctx, c, "runs", url.Values{})
}

// Workspaces lists the workspaces, in order of name, as Runs does.
func (c *Client) Workspaces(ctx context.Context) iter.Seq2[Workspace, error] {
	return list[Workspace](ctx, c, "workspaces", url.Values{})
}

// Usage returns a row for each key and day from since and before until, oldest first. A zero time is no bound.
func (c *Client) Usage(ctx context.Context, since, until time.Time) ([]Usage, error) {
	var reply struct{ Usage []Usage }
	err := c.call(ctx, http.MethodGet, "/v1/usage?"+Filter{Since: since, Until: until}.query().Encode(), &reply)
	return reply.Usage, err
}

// list pages through /v1/NAME, whose replies hold their items under the same name.
func list[T any](ctx context.Context, c *Client, name string, filter url.Values) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for query := maps.Clone(filter); ; {
			var (
				page  map[string]json.RawMessage
				items []T
				next  string
			)
			err := c.call(ctx, http.MethodGet, "/v1/"+name+"?"+query.Encode(), &page)
			if err == nil && page[name] != nil {
				err = json.Unmarshal(page[name], &items)
			}
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if json.Unmarshal(page["next_cursor"], &next) != nil || next == "" || next == query.Get("cursor") {
				return
			}
			query.Set("cursor", next)
		}
	}
}
