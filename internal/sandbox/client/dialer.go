package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// This file serves tunnels: the streams on which the runner (the untrusted process in the sandbox) asks for a network
// connection, on behalf of an execution or a process.

const (
	// tunnelFrameBytes bounds the frame that opens a tunnel.
	tunnelFrameBytes = 1 << 10
	// maxSessionStreams leaves a correct runner a margin, for streams that one side has closed and the other is about to.
	maxSessionStreams = 2 * (sandbox.MaxStreams + wire.MaxOpenTunnels)
)

// dialer makes the connections of one execution or process. dial sees only well-formed addresses.
type dialer struct {
	ctx  context.Context
	dial sandbox.DialFunc

	mu      sync.Mutex
	opened  int
	serving sync.WaitGroup
}

// serveTunnels has dial make the connections of the execution or process with an id. All are closed when stop returns.
func (c *Client) serveTunnels(ctx context.Context, owner string, dial sandbox.DialFunc) (stop func()) {
	if dial == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	d := &dialer{ctx: ctx, dial: dial}
	c.dialers.Store(owner, d)
	return func() {
		c.dialers.CompareAndDelete(owner, d)
		d.mu.Lock()
		cancel()
		d.mu.Unlock()
		d.serving.Wait()
	}
}

func (c *Client) acceptTunnels() {
	context.AfterFunc(c.connCtx, func() { _ = c.session.Close() })
	for {
		stream, err := c.session.Accept(tunnelFrameBytes)
		if err == nil && c.session.Len() > maxSessionStreams {
			err = errors.New("the runner holds too many tunnels open")
		}
		if err != nil {
			_ = c.fail(err)
			return
		}
		go func() {
			defer func() { _ = stream.Close() }()
			if err := c.serveTunnel(stream); err != nil {
				_ = stream.Refuse(err)
			}
		}()
	}
}

func (c *Client) serveTunnel(stream *wire.Stream) error {
	var request wire.Tunnel
	if err := receive(stream.Conn, wire.KindTunnel, &request); err != nil {
		return err
	}
	host, port, err := splitAddress(request.Address)
	if err != nil {
		return err
	}
	found, ok := c.dialers.Load(request.Owner)
	if !ok {
		return errNoNetwork
	}
	d := found.(*dialer)
	if err := d.admit(); err != nil {
		return err
	}
	defer d.serving.Done()
	conn, err := d.dial(d.ctx, host, port)
	if err != nil {
		return err
	}
	defer context.AfterFunc(d.ctx, func() { _, _ = conn.Close(), stream.Close() })()
	_ = stream.Reply(nil, nil) // Join finds a broken stream too.
	wire.Join(conn, stream.Raw())
	return nil
}

var errNoNetwork = errors.New("the network is open only to an execution or a process that is running, and that was given it")

func (d *dialer) admit() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.ctx.Err() != nil:
		return errNoNetwork
	case d.opened == wire.MaxTunnels:
		return fmt.Errorf("an execution or a process may open %d connections", wire.MaxTunnels)
	}
	d.opened++
	d.serving.Add(1)
	return nil
}

func splitAddress(address string) (string, int, error) {
	host, digits, err := net.SplitHostPort(address)
	port, _ := strconv.Atoi(digits)
	invalid := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(".-_:", r)
	}
	if err != nil || port < 1 || port > 65535 || host == "" || len(host) > 253 || strings.ContainsFunc(host, invalid) {
		return "", 0, fmt.Errorf("%.100q is not a host and a port", address)
	}
	return host, port, nil
}
