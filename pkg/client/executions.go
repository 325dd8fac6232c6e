package client

// This file reads the server's record of past executions of code.

import (
	"context"
	"io"
	"iter"
	"net/http"
	"net/url"
	"time"

	"sandchain/pkg/event"
)

// Execution is one line of the record. Its URLs are relative to the server.
type Execution struct {
	ID         string       `json:"execution_id"`
	Language   string       `json:"language,omitempty"`
	Status     event.Status `json:"status"`
	Run        string       `json:"run"`
	Workspace  string       `json:"workspace"`
	StartedAt  time.Time    `json:"started_at"`
	DurationMS int64        `json:"duration_ms"`
	// Pruned is set once its code, inputs and result have been deleted for their age.
	Pruned    bool   `json:"pruned,omitempty"`
	CodeURL   string `json:"code_url"`
	MetaURL   string `json:"meta_url"`
	ResultURL string `json:"result_url"`
	// Action is empty for code. Otherwise it says what was done to the sandbox, such as process, write or pause.
	Action string `json:"action,omitempty"`
}

// Filter narrows a list of executions. A zero field lets all through.
type Filter struct {
	Since, Until   time.Time
	Status         event.Status
	Workspace, Run string
	// Action chooses one kind of action, or with "all" every kind. Without it, the list has code and processes.
	Action string
}

func (f Filter) query() url.Values {
	q := url.Values{}
	for name, value := range map[string]string{"status": string(f.Status), "workspace": f.Workspace, "run": f.Run, "action": f.Action} {
		if value != "" {
			q.Set(name, value)
		}
	}
	for name, t := range map[string]time.Time{"since": f.Since, "until": f.Until} {
		if !t.IsZero() {
			q.Set(name, t.UTC().Format(time.RFC3339Nano))
		}
	}
	return q
}

// Executions lists the record, newest first, fetching pages as they are needed. An error ends the list.
func (c *Client) Executions(ctx context.Context, filter Filter) iter.Seq2[Execution, error] {
	return list[Execution](ctx, c, "executions", filter.query())
}

// Inputs lists the files that an execution found in its working folder. Download gives each as it was then.
func (c *Client) Inputs(ctx context.Context, id string) ([]event.File, error) {
	var reply struct{ Files []event.File }
	err := c.call(ctx, http.MethodGet, "/v1/executions/"+url.PathEscape(id)+"/inputs", &reply)
	return reply.Files, err
}

// Replay runs an execution again in a new sandbox, and waits for the comparison of the two results.
func (c *Client) Replay(ctx context.Context, id string) (event.Replay, error) {
	return exchange[event.Replay](ctx, c, http.MethodPost, "/v1/executions/"+url.PathEscape(id)+"/replay", nil)
}

// Export writes the tenant's part of the record, from since and before until, as a bundle that package audit verifies. A
// zero time is no bound.
func (c *Client) Export(ctx context.Context, w io.Writer, since, until time.Time) error {
	resp, err := c.send(ctx, http.MethodGet, "/v1/record/export?"+Filter{Since: since, Until: until}.query().Encode(), nil, nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.Copy(w, resp.Body)
	return err
}

// Artifact returns ID.py, ID.meta.json or ID.result.json, byte for byte as it is on record. Only the metadata of an
// execution with more than 64 inputs differs: it lists them, where the record has the digest of their tree.
// Code in another language has its own extension, and answers to ID.py too.
func (c *Client) Artifact(ctx context.Context, name string) ([]byte, error) {
	resp, err := c.send(ctx, http.MethodGet, "/v1/executions/"+url.PathEscape(name), nil, nil)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(resp.Body)
}
