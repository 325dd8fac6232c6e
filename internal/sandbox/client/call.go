// This file makes the calls of sandbox.Live, each on a stream of its own.

package client

import (
	"context"
	"fmt"
	"net"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// call is one request under way. It ends when it is closed or its context ends, and harms no other.
type call struct {
	*wire.Stream
	ctx context.Context
	// timer ends the call unless it is stopped or reset.
	timer *time.Timer
	// detach has the call outlive its context.
	detach func() bool
	close  func()
}

// begin sends a request, and decodes the first reply into first unless that is nil. The runner has replyTimeout for the
// whole call, unless the caller changes the timer.
func (c *Client) begin(ctx context.Context, request wire.Call, first any) (*call, error) {
	tooMany := sandbox.TooMany.Errorf("the workspace has %d streams open, which is the limit: close some, or wait for them to end", sandbox.MaxStreams)
	if c.session.Len() >= maxSessionStreams {
		return nil, tooMany
	}
	select {
	case c.calls <- struct{}{}:
	default:
		return nil, tooMany
	}
	x := &call{}
	var cancel context.CancelCauseFunc
	x.ctx, cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	x.detach = context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
	x.timer = time.AfterFunc(replyTimeout, func() { cancel(errTimeout) })
	x.close = func() {
		x.detach()
		x.timer.Stop()
		cancel(net.ErrClosed)
	}
	sent := make(chan error, 1)
	go func() { // A runner that reads nothing would block this, whatever the context.
		stream, err := c.session.Open(wire.MaxReplyBytes)
		context.AfterFunc(x.ctx, func() {
			if <-c.calls; stream != nil {
				_ = stream.Close()
			}
		})
		if x.Stream = stream; err == nil {
			err = stream.SendJSON(wire.KindCall, request)
		}
		sent <- err
	}()
	var err error
	select {
	case err = <-sent:
		if err = x.explain(err); err == nil && first != nil {
			err = x.next(first)
		}
	case <-x.ctx.Done():
		err = context.Cause(x.ctx)
	}
	if err != nil {
		x.close()
		return nil, err
	}
	return x, nil
}

func (x *call) next(into any) error { return x.explain(receive(x.Conn, wire.KindReply, into)) }

// explain replaces a broken stream's error with what broke it.
func (x *call) explain(err error) error {
	switch {
	case err == nil || sandbox.CauseOf(err) != "":
		return err
	case x.ctx.Err() != nil:
		return context.Cause(x.ctx)
	}
	return fmt.Errorf("%w: %v", sandbox.ErrDisconnected, err)
}

// null takes a reply that says only that the request was met.
type null *struct{}

// ask makes a call that has one reply.
func ask[Reply any](ctx context.Context, c *Client, request wire.Call) (reply Reply, err error) {
	x, err := c.begin(ctx, request, &reply)
	if err == nil {
		x.close()
	}
	return reply, err
}

// Status implements sandbox.Live.
func (c *Client) Status(ctx context.Context) (sandbox.Status, error) {
	return ask[sandbox.Status](ctx, c, wire.Call{Op: wire.OpStatus})
}

// WarmUp has a Python that has run no code use its preloaded libraries once, which maps their pages in.
func (c *Client) WarmUp(ctx context.Context) error {
	_, err := ask[null](ctx, c, wire.Call{Op: wire.OpWarmUp})
	return err
}

// EndContext implements sandbox.Live.
func (c *Client) EndContext(ctx context.Context, language, name string) error {
	_, err := ask[null](ctx, c, wire.Call{Op: wire.OpEndContext, Language: language, ID: name})
	return err
}

// DialPort implements sandbox.Live.
func (c *Client) DialPort(ctx context.Context, port int) (net.Conn, error) {
	x, err := c.begin(ctx, wire.Call{Op: wire.OpDial, Port: port}, new(null))
	if err != nil {
		return nil, err
	}
	x.timer.Stop()
	x.detach()
	return portConn{x.Raw(), x.close}, nil
}

type portConn struct {
	net.Conn
	close func()
}

func (p portConn) Close() error {
	p.close()
	return nil
}
