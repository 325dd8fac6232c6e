// Package client calls a Sandchain server. Make a Client with New, start a run (the work on one request) with Ask or
// Exec, and wait for its result with Follow. Other methods move files, pause and fork workspaces, start processes,
// manage documents and list past executions.
//
// Text that comes back may have been written by a model or by code. Escape it before you show it.
//
//	c, err := client.New("http://127.0.0.1:30080", key)
//	id, err := c.Exec(ctx, event.CodeRequest{Code: "6 * 7"})
//	run, err := c.Follow(ctx, id, nil)
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Client talks to one server, and sends its key to no other. It may be used from many goroutines.
type Client struct {
	server, key string
	http        *http.Client
	// pause is the first delay before a retry. idleTimeout is how long to wait for a server that sends nothing.
	pause, idleTimeout time.Duration
}

// New returns a Client for the server at an http or https URL. The key may be empty.
func New(server, key string) (*Client, error) {
	u, err := url.Parse(server)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, fmt.Errorf("the server %q is not a URL such as http://127.0.0.1:30080", server)
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{strings.TrimRight(server, "/"), key, &http.Client{CheckRedirect: stay}, 250 * time.Millisecond, 2 * time.Minute}, nil
}

// Error is a server's refusal of a request.
type Error struct {
	StatusCode int
	// Detail names the cause and the remedy.
	Detail string
	// RetryAfter is how long an overloaded server asks the client to wait before it retries.
	RetryAfter time.Duration
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s (HTTP %d)", e.Detail, e.StatusCode)
}

func readError(resp *http.Response) *Error {
	var problem struct{ Title, Detail string }
	_ = json.NewDecoder(io.LimitReader(resp.Body, 64<<10)).Decode(&problem) // a proxy's page leaves it empty
	if to := resp.Header.Get("Location"); to != "" && problem.Detail == "" {
		problem.Detail = "the server redirects to " + to + "; use that server's URL"
	}
	seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
	detail := cmp.Or(problem.Detail, problem.Title, http.StatusText(resp.StatusCode)+", with no word from a Sandchain server")
	return &Error{resp.StatusCode, detail, time.Duration(seconds) * time.Second}
}

// send makes one request. Prepare, if set, may add to it. Any status but 2xx is an *Error.
func (c *Client) send(ctx context.Context, method, path string, body io.Reader, prepare func(*http.Request)) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.server+path, body)
	if err != nil {
		return nil, err
	}
	if c.key != "" {
		req.Header.Set("Authorization", "Bearer "+c.key)
	}
	if prepare != nil {
		prepare(req)
	}
	resp, err := c.http.Do(req)
	if err != nil || resp.StatusCode/100 == 2 {
		return resp, err
	}
	defer resp.Body.Close()
	return nil, readError(resp)
}

// call makes a request with no body, and decodes the reply unless into is nil.
func (c *Client) call(ctx context.Context, method, path string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, c.idleTimeout)
	defer cancel()
	resp, err := c.send(ctx, method, path, nil, nil)
	if err != nil {
		return err
	}
	return decode(resp, into)
}

// exchange sends body as JSON unless it is nil, and returns the decoded reply. Only ctx limits its time, because a request to a
// workspace may wait for a sandbox, or behind the workspace's code.
func exchange[T any](ctx context.Context, c *Client, method, path string, body any) (reply T, err error) {
	var encoded []byte
	if body != nil {
		if encoded, err = json.Marshal(body); err != nil {
			return reply, err
		}
	}
	resp, err := c.send(ctx, method, path, bytes.NewReader(encoded), func(r *http.Request) { r.Header.Set("Content-Type", "application/json") })
	if err == nil {
		err = decode(resp, &reply)
	}
	return reply, err
}

// perform is exchange for a request whose reply says nothing.
func (c *Client) perform(ctx context.Context, method, path string, body any) error {
	_, err := exchange[struct{}](ctx, c, method, path, body)
	return err
}

func decode(resp *http.Response, into any) error {
	defer resp.Body.Close()
	if into == nil || resp.StatusCode == http.StatusNoContent {
		return nil
	}
	if err := json.NewDecoder(resp.Body).Decode(into); err != nil {
		return fmt.Errorf("read the reply of %s as Sandchain's JSON: %w", resp.Request.URL.Redacted(), err)
	}
	return nil
}
