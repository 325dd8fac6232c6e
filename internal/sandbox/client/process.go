package client

import (
	"context"
	"errors"
	"math"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// StartProcess implements sandbox.Live.
func (c *Client) StartProcess(ctx context.Context, p sandbox.Process) (int, error) {
	pid, err := ask[int32](ctx, c, wire.Call{Op: wire.OpStart, Process: &p})
	return int(pid), err
}

// ServeProcess implements sandbox.Live.
func (c *Client) ServeProcess(ctx context.Context, id string, dial sandbox.DialFunc) error {
	defer c.serveTunnels(ctx, id, dial)()
	x, err := c.begin(ctx, wire.Call{Op: wire.OpServe, ID: id}, new(null))
	if err != nil {
		return err
	}
	defer x.close()
	x.timer.Stop()
	return x.next(new(null))
}

// FollowProcess implements sandbox.Live.
func (c *Client) FollowProcess(ctx context.Context, id string, offset int64, each func(sandbox.Output) error) error {
	x, err := c.begin(ctx, wire.Call{Op: wire.OpFollow, ID: id, Offset: offset}, new(null))
	if err != nil {
		return err
	}
	defer x.close()
	for x.timer.Stop(); ; {
		var piece sandbox.Output
		if err := x.next(&piece); err != nil || len(piece.Data) == 0 {
			return err
		}
		if piece.Stream != "stdout" && piece.Stream != "stderr" || piece.Offset < offset {
			return errors.New("the runner sent output of an unknown stream, or out of order")
		}
		offset = piece.Offset + int64(len(piece.Data))
		if err := each(piece); err != nil {
			return err
		}
	}
}

// ControlProcess implements sandbox.Live.
func (c *Client) ControlProcess(ctx context.Context, id string, control sandbox.Control) error {
	_, err := ask[null](ctx, c, wire.Call{Op: wire.OpControl, ID: id, Control: control})
	return err
}

// ProcessOutcome implements sandbox.Live.
func (c *Client) ProcessOutcome(ctx context.Context, id string) (sandbox.Outcome, error) {
	x, err := c.begin(ctx, wire.Call{Op: wire.OpOutcome, ID: id}, nil)
	if err != nil {
		return sandbox.Outcome{}, err
	}
	defer x.close()
	r := newReply(ctx, x.Conn, c.cfg.Limits, sandbox.Execution{ID: id, Timeout: math.MaxInt64 - replyTimeout}, nil)
	r.stdin = newOutputBuffer("stdin", c.cfg.Limits.OutputBytes, nil)
	err = x.explain(r.read())
	return r.outcome, err
}
