package mcpclient

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// These limits are on a whole session.
const (
	maxReplyBytes = 4 << 20
	// maxReplyObjects bounds memory, since the SDK decodes a "{}" to hundreds of bytes. Braces in strings count too.
	maxReplyObjects = 100_000
	// maxRequests bounds the answers to a server that sends requests of its own without end.
	maxRequests  = maxPages + 100
	maxRedirects = 3
)

var errTooLarge = errors.New("the reply is too large")

// transport is the HTTP layer under the SDK, for one session. It adds the server's headers, bounds what is read, and
// notes whether the call was sent. It also keeps the latest result as the server wrote it, because the SDK's decoding
// rounds large integers, such as ids, and loses the order of a schema's properties.
type transport struct {
	server *remote
	// lifetime ends the requests that the SDK makes with contexts of its own.
	lifetime context.Context

	// redirected is where the server has moved its endpoint to, if it has.
	redirected                   atomic.Pointer[url.URL]
	requests, bytesRead, objects atomic.Int64
	// status is that of the latest reply.
	status             atomic.Int64
	callSent, tooLarge atomic.Bool
	latest             atomic.Pointer[replyBody]
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if t.requests.Add(1) > maxRequests {
		return nil, errors.New("it made too many requests of its own")
	}
	var message []byte
	if req.Body != nil {
		message, _ = io.ReadAll(req.Body) // The SDK's bodies are in memory.
		_ = req.Body.Close()
	}
	method := gjson.GetBytes(message, "method").Str

	ctx, cancel := context.WithCancel(req.Context())
	context.AfterFunc(t.lifetime, cancel)
	if method == "tools/call" {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { t.callSent.Store(true) }})
	}
	req = req.Clone(ctx)
	if len(message) > 0 {
		// Without GetBody, net/http cannot send the request again.
		req.Body, req.GetBody = io.NopCloser(bytes.NewReader(message)), nil
	}
	if moved := t.redirected.Load(); moved != nil {
		req.URL = moved
	}
	maps.Copy(req.Header, t.server.headers)

	resp, err := t.server.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if method != "" {
		t.status.Store(int64(resp.StatusCode))
	}
	body := &replyBody{ReadCloser: resp.Body, session: t}
	if strings.HasPrefix(method, "tools/") {
		t.latest.Store(body)
	}
	resp.Body = body
	return resp, nil
}

// checkRedirect follows a redirect such as /mcp to /mcp/ while the session is set up, and sends later requests straight
// there. It follows none to another origin, which would get the headers, and none of a call, which would be sent twice.
func (t *transport) checkRedirect(req *http.Request, via []*http.Request) error {
	first := via[0]
	if t.callSent.Load() || len(via) > maxRedirects || req.Method != first.Method || req.URL.Scheme != first.URL.Scheme || req.URL.Host != first.URL.Host {
		return errors.New("it answered with a redirect that is not followed; the operator must put its final address in the url of its entry")
	}
	t.redirected.Store(req.URL)
	return nil
}

// rawResult returns the result of the latest tools/list or tools/call. Call it only after the SDK has returned one.
func (t *transport) rawResult() gjson.Result {
	body := t.latest.Load()
	if body == nil {
		return gjson.Result{}
	}
	body.mu.Lock()
	text := body.read.String()
	body.mu.Unlock()
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		return gjson.Get(text, "result")
	}
	// It is an event stream, in which an empty line ends each message.
	var data strings.Builder
	for line := range strings.Lines(text) {
		if part, ok := strings.CutPrefix(line, "data:"); ok {
			data.WriteString(part)
		} else if strings.TrimSpace(line) == "" {
			if gjson.Get(data.String(), "result").Exists() {
				break
			}
			data.Reset()
		}
	}
	return gjson.Get(data.String(), "result")
}

// replyBody is a response's body. It keeps what is read, and fails once the session has read too much.
type replyBody struct {
	io.ReadCloser
	session *transport
	mu      sync.Mutex
	read    strings.Builder
}

func (b *replyBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	t := b.session
	if t.bytesRead.Add(int64(n)) > maxReplyBytes || t.objects.Add(int64(bytes.Count(p[:n], []byte("{")))) > maxReplyObjects {
		t.tooLarge.Store(true)
		return 0, errTooLarge
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.read.Write(p[:n])
	return n, err
}
