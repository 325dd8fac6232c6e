package client

// This file reaches servers that run inside a workspace.

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// Link opens one port of one workspace, with no key.
type Link struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

// PortLink returns a short-lived link to a port. It stops working when the client's key is revoked.
func (c *Client) PortLink(ctx context.Context, workspace string, port int) (Link, error) {
	return exchange[Link](ctx, c, http.MethodPost, workspacePath(workspace)+"/links", map[string]int{"port": port})
}

// Port returns an HTTP client whose every request goes to a port, whatever host its URL names. It follows no redirect.
//
//	resp, err := c.Port("demo", 8000).Get("http://localhost/status")
func (c *Client) Port(workspace string, port int) *http.Client {
	base := c.server + workspacePath(workspace) + "/ports/" + strconv.Itoa(port)
	return &http.Client{Transport: portTransport{base, bearer(c.key)}, CheckRedirect: c.http.CheckRedirect}
}

type portTransport struct {
	base string
	key  bearer
}

func (t portTransport) RoundTrip(r *http.Request) (_ *http.Response, err error) {
	inner := url.URL{Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: r.URL.RawQuery}
	r = r.Clone(r.Context())
	if r.URL, err = url.Parse(t.base + inner.RequestURI()); err != nil {
		return nil, err
	}
	r.Host = ""
	return t.key.RoundTrip(r)
}
