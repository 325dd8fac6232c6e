package client

// This file covers the client's API key: checking it, and using it with the server's MCP endpoint.

import (
	"context"
	"net/http"
)

// Caller is the identity that the server associates with the client's key.
type Caller struct {
	Tenant string `json:"tenant"`
	// KeyID is empty if the server needs no key.
	KeyID string `json:"key_id"`
}

// Caller fails if the server is down or refuses the key.
func (c *Client) Caller(ctx context.Context) (caller Caller, err error) {
	err = c.call(ctx, http.MethodGet, "/v1/me", &caller)
	return caller, err
}

// HasKey reports whether the client was given a key.
func (c *Client) HasKey() bool { return c.key != "" }

// MCP returns what an MCP SDK needs to reach the server: its endpoint, and an HTTP client that sends the key.
func (c *Client) MCP() (endpoint string, client *http.Client) {
	return c.server + "/mcp", &http.Client{Transport: bearer(c.key), CheckRedirect: c.http.CheckRedirect}
}

type bearer string

func (key bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if key != "" {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+string(key))
	}
	return http.DefaultTransport.RoundTrip(r)
}
