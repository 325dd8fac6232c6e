package egress

// This file stands between code and a host that may receive secrets. If the code begins TLS for that very host, the
// connection is opened, and its requests are forwarded one by one. Any other bytes pass through unread.

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
)

// tlsHandshake is the first byte that a TLS client sends.
const tlsHandshake = 0x16

var silent = log.New(io.Discard, "", 0)

// interception is one connection from code to such a host.
type interception struct {
	session *Session
	attempt *attempt
	host    string
	port    int
	secrets []Secret
	// unused is the connection to the host that the attempt made, until a request takes it.
	unused atomic.Pointer[peekedConn]
}

// start returns the code's end of the connection.
func (i *interception) start() net.Conn {
	theirs, ours := net.Pipe()
	go func() {
		end := func() { _, _ = ours.Close(), i.attempt.conn.Close() }
		defer end()
		defer context.AfterFunc(i.session.closed, end)()
		i.serve(peek(ours), peek(i.attempt.conn))
	}()
	return theirs
}

func (i *interception) serve(code, host *peekedConn) {
	var sent bytes.Buffer
	select {
	case <-host.arrived: // In TLS the client speaks first.
	case <-code.arrived:
		if first, _ := code.buffered.Peek(1); len(first) == 1 && first[0] == tlsHandshake && i.isGreeted(io.TeeReader(code, &sent), code) {
			i.unused.Store(host)
			i.serveRequests(streamConn{code, io.MultiReader(&sent, code), code})
			return
		}
	}
	go func() {
		_, _ = io.Copy(code, host)
		_ = code.Close()
	}()
	_, _ = io.Copy(host, io.MultiReader(&sent, code))
}

// isGreeted reads a TLS client's first message, and reports whether it names the host. An IP address is named by no name.
func (i *interception) isGreeted(from io.Reader, conn net.Conn) (greeted bool) {
	_ = tls.Server(streamConn{conn, from, io.Discard}, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		greeted = canonicalHost(hello.ServerName) == i.host || hello.ServerName == "" && net.ParseIP(i.host) != nil
		return nil, errors.ErrUnsupported
	}}).Handshake()
	return greeted
}

func (i *interception) serveRequests(code net.Conn) {
	transport := &http.Transport{DialTLSContext: i.dialTLS, DisableCompression: true}
	defer transport.CloseIdleConnections()
	closed := make(chan struct{})
	conn := tls.Server(closeNotifier{code, sync.OnceFunc(func() { close(closed) })}, &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return i.session.Authority.issue(i.host) },
		NextProtos:     []string{"http/1.1"},
	})
	_ = (&http.Server{Handler: i.forwarder(transport), ErrorLog: silent, MaxHeaderBytes: 256 << 10}).Serve(&singleListener{conn: conn})
	<-closed
}

// dialTLS returns a verified connection to the host. Any after the first is an attempt of its own.
func (i *interception) dialTLS(ctx context.Context, _, _ string) (net.Conn, error) {
	var plain net.Conn
	if first := i.unused.Swap(nil); first != nil {
		plain = first
	} else if a, err := i.session.dialUpstream(ctx, i.host, i.port); err != nil {
		return nil, err
	} else {
		plain = a.conn
	}
	conn := tls.Client(plain, &tls.Config{ServerName: i.host, RootCAs: i.session.roots})
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = plain.Close()
		i.session.update(i.attempt, func() { i.attempt.Error = "no secret was sent: " + err.Error() })
		return nil, err
	}
	return conn, nil
}

// peekedConn tells when its first byte has come, or its end, without taking it.
type peekedConn struct {
	net.Conn
	buffered *bufio.Reader
	arrived  chan struct{}
}

func peek(conn net.Conn) *peekedConn {
	c := &peekedConn{conn, bufio.NewReader(conn), make(chan struct{})}
	go func() {
		_, _ = c.buffered.Peek(1)
		close(c.arrived)
	}()
	return c
}

func (c *peekedConn) Read(p []byte) (int, error) {
	<-c.arrived
	return c.buffered.Read(p)
}

// streamConn is a connection that reads and writes elsewhere.
type streamConn struct {
	net.Conn
	from io.Reader
	to   io.Writer
}

func (c streamConn) Read(p []byte) (int, error)  { return c.from.Read(p) }
func (c streamConn) Write(p []byte) (int, error) { return c.to.Write(p) }

type closeNotifier struct {
	net.Conn
	closed func()
}

func (c closeNotifier) Close() error {
	defer c.closed()
	return c.Conn.Close()
}

// singleListener accepts one connection.
type singleListener struct {
	conn     net.Conn
	accepted bool
}

func (l *singleListener) Accept() (net.Conn, error) {
	if l.accepted {
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *singleListener) Close() error   { return nil }
func (l *singleListener) Addr() net.Addr { return l.conn.LocalAddr() }
