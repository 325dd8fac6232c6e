package storetest

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

// Proxy stands between a test's PostgreSQL and its clients, as a network does.
type Proxy struct {
	// URL reaches the database through the proxy, and DirectURL without it.
	URL, DirectURL string
	// RoundTrips counts what clients have sent, each of which they then wait to have answered.
	RoundTrips atomic.Int64
	// DropAt, if set, breaks the next connection that sends this text, and is then cleared.
	DropAt atomic.Pointer[string]
	// OnRequest, if set, is called before each request is passed on.
	OnRequest atomic.Pointer[func()]
}

// NewProxy makes an empty database whose every request is held up for delay.
func (p *Postgres) NewProxy(t testing.TB, delay time.Duration) *Proxy {
	t.Helper()
	proxy := &Proxy{DirectURL: p.NewDatabase(t)}
	direct, err := url.Parse(proxy.DirectURL)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	direct.Host, direct.RawQuery = listener.Addr().String(), "sslmode=disable"
	proxy.URL = direct.String()
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go proxy.relay(client, filepath.Join(p.dir, ".s.PGSQL.5432"), delay)
		}
	}()
	return proxy
}

func (p *Proxy) relay(client net.Conn, socket string, delay time.Duration) {
	defer client.Close()
	server, err := net.Dial("unix", socket)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	for buffer := make([]byte, 1<<20); ; {
		n, err := client.Read(buffer)
		if text := p.DropAt.Load(); err != nil || text != nil && bytes.Contains(buffer[:n], []byte(*text)) && p.DropAt.CompareAndSwap(text, nil) {
			return
		}
		p.RoundTrips.Add(1)
		if observe := p.OnRequest.Load(); observe != nil {
			(*observe)()
		}
		time.Sleep(delay)
		if _, err := server.Write(buffer[:n]); err != nil {
			return
		}
	}
}
