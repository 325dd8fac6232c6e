package egress

// This file forwards the requests of an opened connection: with secrets on the way out, and masked on the way back.

import (
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
)

func (i *interception) forwarder(transport http.RoundTripper) http.Handler {
	hidden := newMask(i.secrets)
	proxy := &httputil.ReverseProxy{
		Rewrite: i.rewrite, Transport: transport, FlushInterval: -1, ErrorLog: silent,
		ModifyResponse: func(r *http.Response) error { return maskResponse(r, hidden) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, hidden.text(fmt.Sprintf("Sandchain's proxy could not get a reply from %s: %v", i.host, err)), http.StatusBadGateway)
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer hidden.headers(w.Header()) // Trailers are set last.
		proxy.ServeHTTP(maskedWriter{w, hidden}, r)
	})
}

func (i *interception) rewrite(r *httputil.ProxyRequest) {
	r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "https", net.JoinHostPort(i.host, strconv.Itoa(i.port)), r.In.URL.RawQuery
	// Ask only for what can be read: gzip at most, and no compression of a WebSocket's messages.
	r.Out.Header.Del("Sec-WebSocket-Extensions")
	if strings.Contains(r.In.Header.Get("Accept-Encoding"), "gzip") {
		r.Out.Header.Set("Accept-Encoding", "gzip")
	} else {
		r.Out.Header.Set("Accept-Encoding", "identity")
	}
	// One address can serve many sites, which the Host header chooses among.
	if canonicalHost((&url.URL{Host: r.In.Host}).Hostname()) != i.host {
		return
	}
	filled := r.Out.Header.Clone()
	if used := fill(filled, i.secrets); len(used) > 0 && i.recordUse(used) {
		r.Out.Header = filled
	}
}

// recordUse puts the secrets' names on record, and reports whether they are. That comes before any value is sent.
func (i *interception) recordUse(names []string) bool {
	a := i.attempt
	a.mu.Lock()
	before := a.Secrets
	a.mu.Unlock()
	add := func(to string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(append(strings.Fields(to), names...)))), " ")
	}
	return add(before) == before || i.session.update(a, func() { a.Secrets = add(a.Secrets) })
}

func maskResponse(r *http.Response, hidden mask) error {
	hidden.headers(r.Header)
	if upgraded, ok := r.Body.(io.ReadWriteCloser); ok && r.StatusCode == http.StatusSwitchingProtocols {
		if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
			return fmt.Errorf("it switched to %.40q, in which secrets cannot be masked", r.Header.Get("Upgrade"))
		}
		r.Body = struct {
			io.Reader
			io.WriteCloser
		}{&maskedFrames{source: upgraded, mask: hidden}, upgraded}
		return nil
	}
	if r.Body == http.NoBody {
		return nil
	}
	plain, err := decompress(r)
	r.Body = struct {
		io.Reader
		io.Closer
	}{&maskedReader{source: plain, mask: hidden}, r.Body}
	return err
}

// decompress returns a reply's plain body, and corrects its headers to match.
func decompress(r *http.Response) (io.Reader, error) {
	encoding := strings.ToLower(strings.Join(r.Header.Values("Content-Encoding"), ","))
	if encoding == "" || encoding == "identity" {
		return r.Body, nil
	}
	r.Header.Del("Content-Encoding")
	r.Header.Del("Content-Length")
	r.ContentLength = -1
	switch encoding {
	case "gzip", "x-gzip":
		return gzip.NewReader(r.Body)
	case "deflate":
		return zlib.NewReader(r.Body)
	case "zstd":
		// With one decoder it starts no goroutine, and so needs no closing.
		return zstd.NewReader(r.Body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
	}
	return nil, fmt.Errorf("it is compressed with %.40q, which was not asked for, and in which secrets cannot be masked", encoding)
}
