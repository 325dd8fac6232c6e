//go:build linux

package supervisor

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// proxy is an HTTP proxy on the sandbox's loopback, and the code's only way out. Cells share one, and each job has its
// own. It applies no policy: it forwards each connection as a tunnel to the host, which checks the allowlist and dials.
type proxy struct {
	listener net.Listener
	close    func()
	// patience is how long a connection waits for a host to serve it.
	patience time.Duration
	current  atomic.Pointer[route]
}

// route is the host that makes a proxy's connections, and the id of the execution or job that they belong to.
type route struct {
	session *wire.Session
	owner   string
	clients sync.Map // the code's connections that it carries
}

func (s *Supervisor) startProxy(patience time.Duration) (*proxy, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the proxy: %w", err)
	}
	p := &proxy{listener: listener, close: s.reservePort(listener), patience: patience}
	go p.accept(s.tunnels)
	return p, nil
}

func (p *proxy) url() string { return "http://" + p.listener.Addr().String() }

// route sends new connections to a session, until another call or until undo.
func (p *proxy) route(session *wire.Session, owner string) (undo func()) {
	r := &route{session: session, owner: owner}
	p.current.Store(r)
	return func() { p.current.CompareAndSwap(r, nil) }
}

// disconnect ends the connections of the latest route. The host does so too, once their execution has ended, but word of
// that may come after the next execution has begun, and has sent a request on one that it kept alive.
func (p *proxy) disconnect() {
	if r := p.current.Load(); r != nil {
		for client := range r.clients.Range {
			sendEOF(client)
		}
	}
}

// sendEOF acts at once, whereas Close waits for any goroutine that is reading.
func sendEOF(client any) { _ = client.(*net.TCPConn).CloseWrite() }

// accept puts a token in open for each connection.
func (p *proxy) accept(open chan struct{}) {
	for {
		client, err := p.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(100 * time.Millisecond) // Out of descriptors, most likely.
			continue
		}
		open <- struct{}{}
		go func() {
			p.serve(client)
			_ = client.Close()
			<-open
		}()
	}
}

func (p *proxy) serve(client net.Conn) {
	_ = client.SetReadDeadline(time.Now().Add(30 * time.Second))
	in := bufio.NewReader(client)
	request, err := http.ReadRequest(in)
	if err != nil || request.URL.Host == "" || (request.Method != http.MethodConnect && request.URL.Scheme != "http") {
		writeError(client, http.StatusBadRequest, errors.New("this proxy takes CONNECT, and requests for http:// URLs"))
		return
	}
	_ = client.SetReadDeadline(time.Time{})
	upstream, via, err := p.dial(request.URL.Hostname(), cmp.Or(request.URL.Port(), "80"))
	if err != nil {
		writeError(client, http.StatusForbidden, err)
		// Closing with the body unread would reset the connection, and lose the reason.
		_ = client.SetReadDeadline(time.Now().Add(time.Second))
		_, _ = io.Copy(io.Discard, request.Body)
		return
	}
	defer func() { _ = upstream.Close() }()
	if via != nil {
		via.clients.Store(client, nil)
		defer via.clients.Delete(client)
		defer sendEOF(client)
	}

	if request.Method == http.MethodConnect {
		_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n")
		go func() {
			_, _ = io.Copy(upstream, in)
			_ = upstream.Close()
		}()
		_, _ = io.Copy(client, upstream)
		return
	}
	go func() {
		request.Close = true // The client's next request may be for another host.
		request.Header.Del("Connection")
		request.Header.Del("Proxy-Connection")
		request.Header.Del("Proxy-Authorization")
		request.Header.Del("Expect")
		if request.Write(upstream) == nil {
			_, _ = io.Copy(io.Discard, in)
			_ = upstream.Close()
		}
	}()
	_, _ = io.Copy(client, upstream)
}

// dial prefers a server that the code itself runs on the loopback. Setting no_proxy instead would hide the
// host's loopback from an operator who allows it. Otherwise it also returns the route that it took.
func (p *proxy) dial(host, port string) (io.ReadWriteCloser, *route, error) {
	local := host
	if host == "localhost" || host == "0.0.0.0" {
		local = "127.0.0.1"
	}
	if ip, err := netip.ParseAddr(local); err == nil && ip.IsLoopback() {
		if conn, err := net.Dial("tcp", net.JoinHostPort(local, port)); err == nil {
			return conn, nil, nil
		}
	}
	if len(host)+len(port) > 300 {
		return nil, nil, errors.New("the host's name is too long")
	}
	r := p.current.Load()
	for end := time.Now().Add(p.patience); r == nil && time.Now().Before(end); r = p.current.Load() {
		time.Sleep(checkEvery)
	}
	if r == nil {
		return nil, nil, errNoHost
	}
	tunnel, err := r.open(net.JoinHostPort(host, port))
	return tunnel, r, err
}

var errNoHost = errors.New("the network is open only while an execution or a process is running, and a server is connected")

func (r *route) open(address string) (net.Conn, error) {
	tunnel, err := r.session.Open(wire.MaxReplyBytes)
	if err != nil {
		return nil, errNoHost
	}
	var answer wire.Frame
	if tunnel.SendJSON(wire.KindTunnel, wire.Tunnel{Owner: r.owner, Address: address}) == nil {
		answer, _ = tunnel.Read()
	}
	if answer.Kind == wire.KindReply {
		return tunnel.Raw(), nil
	}
	defer func() { _ = tunnel.Close() }()
	if refusal := new(sandbox.Refusal); answer.Decode(refusal) == nil {
		return nil, refusal
	}
	return nil, errNoHost
}

// writeError puts the reason in the status line too, since that is all that most clients show of a failed CONNECT.
func writeError(client io.Writer, status int, reason error) {
	text := strings.Join(strings.Fields(reason.Error()), " ")
	_, _ = fmt.Fprintf(client, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		status, text, len(text)+1, text)
}
