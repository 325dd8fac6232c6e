package client

// This file manages a tenant's secrets: values that code can send to some hosts, and never see.

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Secret describes a secret. Its value cannot be read back.
type Secret struct {
	Name  string   `json:"name"`
	Hosts []string `json:"hosts"`
	// Placeholder is what code finds in the environment variable Name.
	Placeholder string    `json:"placeholder"`
	UpdatedAt   time.Time `json:"updated_at"`
}

// PutSecret stores a value with the hosts that may receive it, in the place of any of that name.
func (c *Client) PutSecret(ctx context.Context, name, value string, hosts []string) (Secret, error) {
	return exchange[Secret](ctx, c, http.MethodPut, "/v1/secrets/"+url.PathEscape(name), map[string]any{"value": value, "hosts": hosts})
}

// Secrets lists the secrets, in order of name.
func (c *Client) Secrets(ctx context.Context) ([]Secret, error) {
	var reply struct{ Secrets []Secret }
	err := c.call(ctx, http.MethodGet, "/v1/secrets", &reply)
	return reply.Secrets, err
}

// DeleteSecret removes a secret.
func (c *Client) DeleteSecret(ctx context.Context, name string) error {
	return c.call(ctx, http.MethodDelete, "/v1/secrets/"+url.PathEscape(name), nil)
}
