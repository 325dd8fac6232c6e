package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"

	"sandchain/internal/sandbox/wire"
)

type dialFunc = func(ctx context.Context, host string, port int) (net.Conn, error)

// dialer serves an execution's tunnels: the network connections that sandboxed code asks for, carried as frames on the
// sandbox's stream. It opens the real connection for each with dial, and copies bytes both ways. The number of tunnels
// is bounded, dial sees only well-formed addresses, and all are closed when close returns.
type dialer struct {
	ctx     context.Context
	cancel  context.CancelFunc
	dial    dialFunc
	tunnels *wire.Tunnels

	mu      sync.Mutex
	used    map[uint32]bool
	serving sync.WaitGroup
}

func newDialer(ctx context.Context, conn *wire.Conn, dial dialFunc) *dialer {
	d := &dialer{dial: dial, tunnels: wire.NewTunnels(conn), used: map[uint32]bool{}}
	d.ctx, d.cancel = context.WithCancel(ctx)
	return d
}

func (d *dialer) handle(frame wire.Frame) error {
	if d.dial == nil {
		return errors.New("the runner asked for the network, which is off")
	}
	if frame.Kind != wire.KindTunnelOpen {
		return d.tunnels.Deliver(frame)
	}
	id, data, err := wire.SplitTunnel(frame)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.used[id] || len(d.used) == wire.MaxTunnels {
		return errors.New("the runner opened too many tunnels, or one twice")
	}
	// A correct sandbox stays within half of this; the rest is for tunnels that it has ended and we are still closing.
	if d.tunnels.Len() >= 2*wire.MaxOpenTunnels {
		return errors.New("the runner holds too many tunnels open")
	}
	if err := d.ctx.Err(); err != nil {
		return err
	}
	d.used[id] = true
	tunnel, address := d.tunnels.Add(id), string(data)
	d.serving.Go(func() { d.serve(tunnel, address) })
	return nil
}

func (d *dialer) serve(tunnel *wire.Tunnel, address string) {
	defer func() { _ = tunnel.Close() }()
	host, port, err := splitAddress(address)
	var conn net.Conn
	if err == nil {
		conn, err = d.dial(d.ctx, host, port)
	}
	if err != nil {
		_ = tunnel.Answer(err)
		return
	}
	closeConn := sync.OnceFunc(func() { _ = conn.Close() })
	defer closeConn()
	defer context.AfterFunc(d.ctx, closeConn)()
	if tunnel.Answer(nil) != nil {
		return
	}
	d.serving.Go(func() {
		_, _ = io.Copy(tunnel, conn)
		_ = tunnel.Close()
	})
	_, _ = io.Copy(conn, tunnel)
}

func (d *dialer) close() {
	d.mu.Lock()
	d.cancel()
	d.mu.Unlock()
	d.tunnels.Close()
	d.serving.Wait()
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
