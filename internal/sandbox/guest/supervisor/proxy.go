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
	"time"

	"sandchain/internal/sandbox/wire"
)

// proxy is the HTTP proxy on the sandbox's loopback, and the code's only way out. It applies no policy: it forwards
// each connection as a tunnel (a stream of frames) to the host, which checks the allowlist and dials.
type proxy struct {
	listener net.Listener
	slots    chan struct{}

	mu      sync.Mutex
	tunnels *wire.Tunnels
	opened  int
	lastID  uint32 // never reused, so that a late frame cannot reach a later execution's tunnel
}

func startProxy() (*proxy, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the proxy: %w", err)
	}
	p := &proxy{listener: listener, slots: make(chan struct{}, wire.MaxOpenTunnels)}
	go p.accept()
	return p, nil
}

func (p *proxy) url() string { return "http://" + p.listener.Addr().String() }

func (p *proxy) route(tunnels *wire.Tunnels) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tunnels, p.opened = tunnels, 0
}

func (p *proxy) accept() {
	for {
		p.slots <- struct{}{}
		client, err := p.listener.Accept()
		if err != nil {
			<-p.slots
			time.Sleep(100 * time.Millisecond)
			continue
		}
		go func() {
			p.serve(client)
			_ = client.Close()
			<-p.slots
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
	upstream, err := p.dial(request.URL.Hostname(), cmp.Or(request.URL.Port(), "80"))
	if err != nil {
		writeError(client, http.StatusForbidden, err)
		// Closing with the body unread would reset the connection, and lose the reason.
		_ = client.SetReadDeadline(time.Now().Add(time.Second))
		_, _ = io.Copy(io.Discard, request.Body)
		return
	}
	defer func() { _ = upstream.Close() }()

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
// host's loopback from an operator who allows it.
func (p *proxy) dial(host, port string) (io.ReadWriteCloser, error) {
	local := host
	if host == "localhost" || host == "0.0.0.0" {
		local = "127.0.0.1"
	}
	if ip, err := netip.ParseAddr(local); err == nil && ip.IsLoopback() {
		if conn, err := net.Dial("tcp", net.JoinHostPort(local, port)); err == nil {
			return conn, nil
		}
	}
	if len(host)+len(port) > 300 {
		return nil, errors.New("the host's name is too long")
	}
	p.mu.Lock()
	p.opened++
	p.lastID++
	tunnels, opened, id := p.tunnels, p.opened, p.lastID
	p.mu.Unlock()
	if tunnels == nil || opened > wire.MaxTunnels {
		return nil, fmt.Errorf("an execution may open %d connections", wire.MaxTunnels)
	}
	tunnel := tunnels.Add(id)
	err := tunnel.Open(net.JoinHostPort(host, port))
	if errors.Is(err, net.ErrClosed) {
		err = errors.New("the network is open only while an execution is running")
	}
	if err != nil {
		_ = tunnel.Close()
		return nil, err
	}
	return tunnel, nil
}

// writeError puts the reason in the status line too, since that is all that most clients show of a failed CONNECT.
func writeError(client io.Writer, status int, reason error) {
	text := strings.Join(strings.Fields(reason.Error()), " ")
	_, _ = fmt.Fprintf(client, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		status, text, len(text)+1, text)
}
