package client

// This file starts and cancels runs, and retries the requests that are safe to repeat.

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/url"
	"path"
	"time"

	cloudevent "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/pkg/event"
)

const (
	startTries = 4
	maxPause   = 5 * time.Second
)

// Run is the work that one request started.
type Run struct {
	ID string `json:"id"`
	// Status is "running" or "done".
	Status string `json:"status"`
	// Type and Result are the type and data of the terminal event, once the run is done.
	Type   string          `json:"type,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
}

// Ask sends a question and returns the id of its run.
func (c *Client) Ask(ctx context.Context, question event.ChatRequest) (string, error) {
	if question.Collections != nil && *question.Collections == nil {
		question.Collections = &[]string{} // A nil slice would be sent as null, which means the usual collections.
	}
	return c.start(ctx, event.ChatRequested, question)
}

// Exec sends code and returns the id of its run. The code runs at most once, even if Exec has to try again.
func (c *Client) Exec(ctx context.Context, code event.CodeRequest) (string, error) {
	return c.start(ctx, event.CodeRequested, code)
}

// Cancel stops a run and its code. The run still ends with a terminal event.
func (c *Client) Cancel(ctx context.Context, id string) error {
	return c.call(ctx, http.MethodPost, runPath(id)+"/cancel", nil)
}

// DeleteConversation removes a conversation and its workspace. Its executions stay on record.
func (c *Client) DeleteConversation(ctx context.Context, name string) error {
	return c.call(ctx, http.MethodDelete, "/v1/conversations/"+url.PathEscape(name), nil)
}

func runPath(id string) string { return "/v1/runs/" + url.PathEscape(id) }

// start posts a request's event. Every retry has the same event id, so the server starts only one run.
func (c *Client) start(ctx context.Context, eventType string, data any) (string, error) {
	e := cloudevent.New()
	e.SetID(rand.Text())
	e.SetSource("/sandchain/client")
	e.SetType(eventType)
	if err := e.SetData(cloudevent.ApplicationJSON, data); err != nil {
		return "", err
	}
	body, err := e.MarshalJSON()
	if err != nil {
		return "", err
	}
	for try := 1; ; try++ {
		id, err := c.post(ctx, body)
		// If the server was never reached, it is probably down: report that at once, without retries.
		op, failed := errors.AsType[*net.OpError](err)
		if err == nil || try == startTries || try == 1 && failed && op.Op == "dial" || !c.waitToRetry(ctx, err, try) {
			return id, err
		}
	}
}

func (c *Client) post(ctx context.Context, body []byte) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, c.idleTimeout)
	defer cancel()
	resp, err := c.send(ctx, http.MethodPost, "/v1/events", bytes.NewReader(body), func(r *http.Request) {
		r.Header.Set("Content-Type", cloudevent.ApplicationCloudEventsJSON)
	})
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if location, err := resp.Location(); err == nil && path.Base(path.Dir(location.Path)) == "runs" {
		return path.Base(location.Path), nil
	}
	return "", &Error{StatusCode: resp.StatusCode, Detail: "the reply names no run, so it is not from a Sandchain server"}
}

// waitToRetry waits, and reports whether the request that failed with err is worth another try.
func (c *Client) waitToRetry(ctx context.Context, err error, failures int) bool {
	wait := min(c.pause<<min(failures, 8)/2, maxPause)
	if refusal, ok := errors.AsType[*Error](err); ok {
		if refusal.StatusCode != http.StatusTooManyRequests && refusal.StatusCode < http.StatusBadGateway || refusal.RetryAfter > time.Minute {
			return false
		}
		wait = max(wait, refusal.RetryAfter)
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
