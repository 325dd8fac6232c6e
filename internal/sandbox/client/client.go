// Package client is the host's side of the protocol that the supervisor inside a sandbox speaks.
//
// The code in a sandbox can subvert its supervisor, so nothing here believes it: every reply is checked against
// the request and the limits, and every wait is bounded. The first fault ends the connection.
package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// ReadyLine is what a runner writes to its standard error once it is warm and may be checkpointed.
const ReadyLine = "ready\n"

const (
	// patience is how long a runner may take over its own part of a request, such as starting Python again.
	patience = 60 * time.Second
	// stopPatience is how long it may take to stop code that has been cancelled.
	stopPatience = 20 * time.Second
	// slowestByte is the pace below which a file's transfer counts as stalled: 2 MB a second.
	slowestByte = 500 * time.Nanosecond
)

var errSilent = errors.New("the sandbox did not answer in time")

// Config is what a sandbox learns, and is known by, once it is connected.
type Config struct {
	ID         string
	RootDigest string
	Limits     sandbox.Limits
	// Hurry is set if a claim is waiting for this sandbox.
	Hurry bool
	// ArchiveDelay holds back the copies for the history folder, unless more code comes first. On a shared
	// machine, writing them at once slows the commit that the user is waiting for. Close drops any that are held.
	ArchiveDelay time.Duration
}

// Client is a connection to one runner. Its calls take turns.
type Client struct {
	cfg    Config
	stream io.Closer
	conn   *wire.Conn

	turn   sync.Mutex
	held   map[string]string // the digest of each file that the runner has
	copies [][]byte          // Archive frames that are yet to be sent

	expected chan exchange
	life     context.Context // ends, with the cause, when the connection does
	end      context.CancelCauseFunc
	closing  sync.Once
}

var _ sandbox.Sandbox = (*Client)(nil)

// exchange is the reading of one reply, done on the goroutine that watches the stream.
type exchange struct {
	read func() error
	done chan error
}

// Connect makes the handshake over stream, and returns once Python is ready. It owns stream from then on, even
// if it fails. Closing stream must unblock its Read and Write.
func Connect(ctx context.Context, stream io.ReadWriteCloser, cfg Config) (*Client, error) {
	c := &Client{
		cfg: cfg, stream: stream, conn: wire.NewConn(stream, wire.MaxReplyBytes),
		held: map[string]string{}, expected: make(chan exchange, 1),
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	stop := context.AfterFunc(ctx, func() { _ = c.fail(context.Cause(ctx)) })
	err := c.handshake()
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("connect to the runner: %w", c.fail(err))
	}
	go c.watch()
	return c, nil
}

// ID implements sandbox.Sandbox.
func (c *Client) ID() string { return c.cfg.ID }

// RootDigest implements sandbox.Sandbox.
func (c *Client) RootDigest() string { return c.cfg.RootDigest }

// Done is closed when the stream dies, is closed, or carries something that it should not.
func (c *Client) Done() <-chan struct{} { return c.life.Done() }

// Close implements sandbox.Sandbox.
func (c *Client) Close() error {
	_ = c.fail(net.ErrClosed)
	return nil
}

// fail ends the connection, and returns the first reason given for doing so.
func (c *Client) fail(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the sandbox closed the connection: %w", err)
	}
	c.end(err)
	c.closing.Do(func() { _ = c.stream.Close() })
	return context.Cause(c.life)
}

// watch reads each expected reply, and notices at once when an idle stream dies or speaks.
func (c *Client) watch() {
	for {
		err := c.conn.Wait()
		if err != nil {
			_ = c.fail(err)
			return
		}
		select {
		case x := <-c.expected:
			err = x.read()
			x.done <- err
		default:
			err = errors.New("the runner spoke unasked")
		}
		if err != nil {
			_ = c.fail(err)
			return
		}
	}
}

// ask sends a request and has read take in the reply.
func (c *Client) ask(send, read func() error) error {
	x := exchange{read: read, done: make(chan error, 1)}
	select {
	case c.expected <- x:
	case <-c.Done():
		return context.Cause(c.life)
	}
	err := send()
	if err == nil {
		select {
		case err = <-x.done:
		case <-c.Done():
			select {
			case err = <-x.done: // A whole reply stands, though the stream died after it.
			default:
				err = context.Cause(c.life)
			}
		}
	}
	if err != nil {
		return c.fail(err)
	}
	return nil
}

// refusal turns a Refused frame into an error.
func refusal(frame wire.Frame) (gone bool, err error) {
	var r wire.Refusal
	if err := frame.Decode(&r); err != nil {
		return false, err
	}
	return r.Gone, fmt.Errorf("the runner refused: %s", sentence(r.Reason))
}

func unexpected(frame wire.Frame) error {
	if frame.Kind == wire.KindRefused {
		_, err := refusal(frame)
		return err
	}
	return fmt.Errorf("the runner sent frame %q out of place", frame.Kind)
}
