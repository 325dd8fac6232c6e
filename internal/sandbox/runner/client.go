// Package runner is the host's side of the protocol that the supervisor inside a sandbox speaks.
package runner

import (
	"context"
	"errors"
	"io"

	"sandchain/internal/sandbox"
)

// ReadyLine is what a runner writes to its standard error once it is warm and may be checkpointed.
const ReadyLine = "ready\n"

// Config is what a sandbox learns, and is known by, once it is connected.
type Config struct {
	ID         string
	RootDigest string
	Limits     sandbox.Limits
}

// Client is a connection to one runner.
type Client struct{ sandbox.Sandbox }

// Connect makes the handshake over stream, which it owns from then on.
func Connect(ctx context.Context, stream io.ReadWriteCloser, cfg Config) (*Client, error) {
	return nil, errors.ErrUnsupported
}

// Done is closed when the stream dies.
func (c *Client) Done() <-chan struct{} { return nil }
