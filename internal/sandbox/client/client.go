// Package client is the host's side of the protocol in package wire. The other side is the runner: process 1 of a
// sandbox, which executes the code. A back end passes a byte stream to Connect, and gets a sandbox.Sandbox.
//
// The code in a sandbox can subvert the runner, so nothing that it sends is trusted: every reply is checked against
// the request and the limits, and every wait is bounded. The first fault ends the connection.
package client

import (
	"cmp"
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

// ReadyLine is what a runner writes to its standard error once Python is ready and it may be checkpointed.
const ReadyLine = "ready\n"

const (
	// replyTimeout is how long a runner may take over its own part of a request, such as starting Python again.
	replyTimeout = 60 * time.Second
	// stopTimeout is how long it may take to stop code that has been cancelled.
	stopTimeout = 20 * time.Second
	// maxTimePerByte is the pace below which a file's transfer counts as stalled: 2 MB a second.
	maxTimePerByte = 500 * time.Nanosecond
)

var errTimeout = errors.New("the sandbox did not answer in time")

// Config gives a sandbox its identity and limits.
type Config struct {
	ID         string
	RootDigest string
	Limits     sandbox.Limits
	// SkipWarmUp is set if code is already waiting for this sandbox, so that a warm-up run would only delay it.
	SkipWarmUp bool
	// Fork is set if the sandbox was restored as a copy of another.
	Fork bool
	// ArchiveDelay holds back the copies for the history folder, unless more code comes first. On a shared
	// machine, writing them at once slows the commit that the user is waiting for. Close drops any that are held.
	ArchiveDelay time.Duration
}

// Client is a connection to one runner.
type Client struct {
	cfg     Config
	stream  io.ReadWriteCloser
	session *wire.Session
	conn    *wire.Conn // the stream for cells

	callMu      sync.Mutex
	remoteFiles *sandbox.FileSet // what the runner has, or nil until it has been asked
	copies      [][]byte         // Archive frames that are yet to be sent

	calls   chan struct{} // holds a token for each call of sandbox.Live that is under way
	dialers sync.Map      // the id of an execution or a process, to its *dialer

	expected chan exchange
	connCtx  context.Context // ends, with the cause, when the connection does
	end      context.CancelCauseFunc
	closing  sync.Once
}

var _ sandbox.Sandbox = (*Client)(nil)

// exchange is the reading of one reply, done on the readLoop goroutine.
type exchange struct {
	read func() error
	done chan error
}

// Connect makes the handshake over stream, and returns once Python is ready. It owns stream from then on, even
// if it fails. Closing stream must unblock its Read and Write.
func Connect(ctx context.Context, stream io.ReadWriteCloser, cfg Config) (*Client, error) {
	c := &Client{cfg: cfg, stream: stream, expected: make(chan exchange, 1), calls: make(chan struct{}, sandbox.MaxStreams)}
	c.connCtx, c.end = context.WithCancelCause(context.Background())
	stop := context.AfterFunc(ctx, func() { _ = c.fail(context.Cause(ctx)) })
	err := c.handshake()
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("connect to the runner: %w", c.fail(err))
	}
	go c.readLoop()
	go c.acceptTunnels()
	return c, nil
}

// Suspend stops all traffic until proceed is called, so that a snapshot of the sandbox can be taken.
func (c *Client) Suspend(ctx context.Context) (proceed func(), err error) {
	c.callMu.Lock()
	defer c.callMu.Unlock()
	if err = c.sendCopies(); err == nil {
		proceed, err = c.session.Suspend(ctx)
	}
	if err != nil {
		return nil, c.fail(err)
	}
	return proceed, nil
}

// ID implements sandbox.Sandbox.
func (c *Client) ID() string { return c.cfg.ID }

// RootDigest implements sandbox.Sandbox.
func (c *Client) RootDigest() string { return c.cfg.RootDigest }

// Done is closed when the stream dies, is closed, or carries something that it should not.
func (c *Client) Done() <-chan struct{} { return c.connCtx.Done() }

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
	return context.Cause(c.connCtx)
}

// readLoop reads each expected reply. It also notices at once when an idle stream closes or sends unrequested data.
func (c *Client) readLoop() {
	for {
		err := c.conn.Wait()
		if err != nil {
			_ = c.fail(cmp.Or(c.session.Err(), err))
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

// roundTrip calls send, then waits until readLoop has called read on the reply.
func (c *Client) roundTrip(send, read func() error) error {
	x := exchange{read: read, done: make(chan error, 1)}
	select {
	case c.expected <- x:
	case <-c.Done():
		return context.Cause(c.connCtx)
	}
	err := send()
	if err != nil {
		err = cmp.Or(c.session.Err(), err)
	} else {
		select {
		case err = <-x.done:
		case <-c.Done():
			select {
			case err = <-x.done: // A whole reply stands, though the stream died after it.
			default:
				err = context.Cause(c.connCtx)
			}
		}
	}
	if err != nil {
		return c.fail(err)
	}
	return nil
}

// unexpected returns the error for a frame that is not the reply: a *sandbox.Refusal if it is one.
func unexpected(frame wire.Frame) error {
	if frame.Kind != wire.KindRefused {
		return fmt.Errorf("the runner sent frame %q out of place", frame.Kind)
	}
	var r sandbox.Refusal
	if err := frame.Decode(&r); err != nil {
		return err
	}
	if r.Cause == "" {
		return fmt.Errorf("the runner refused: %s", sanitize(r.Reason))
	}
	return &sandbox.Refusal{Cause: r.Cause, Reason: sanitize(r.Reason)}
}
