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
	CodeURL    string       `json:"code_url"`
	MetaURL    string       `json:"meta_url"`
	ResultURL  string       `json:"result_url"`
}

// Filter narrows a list of executions. A zero field lets all through.
type Filter struct {
	Since, Until   time.Time
	Status         event.Status
	Workspace, Run string
}

func (f Filter) query() url.Values {
	q := url.Values{}
	for name, value := range map[string]string{"status": string(f.Status), "workspace": f.Workspace, "run": f.Run} {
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
	return func(yield func(Execution, error) bool) {
		for query := filter.query(); ; {
			var page struct {
				Executions []Execution `json:"executions"`
				Next       string      `json:"next_cursor"`
			}
			if err := c.call(ctx, http.MethodGet, "/v1/executions?"+query.Encode(), &page); err != nil {
				yield(Execution{}, err)
				return
			}
			for _, e := range page.Executions {
				if !yield(e, nil) {
					return
				}
			}
			if page.Next == "" || page.Next == query.Get("cursor") {
				return
			}
			query.Set("cursor", page.Next)
		}
	}
}

// Artifact returns ID.py, ID.meta.json or ID.result.json, byte for byte as it is on record.
// Code in another language has its own extension, and answers to ID.py too.
func (c *Client) Artifact(ctx context.Context, name string) ([]byte, error) {
	resp, err := c.send(ctx, http.MethodGet, "/v1/executions/"+url.PathEscape(name), nil, nil)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(resp.Body)
}
