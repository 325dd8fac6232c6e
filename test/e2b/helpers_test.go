package e2b

import (
	"encoding/binary"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sandchain/test/servertest"
)

const (
	get  = http.MethodGet
	post = http.MethodPost
)

// serve starts a server whose record must verify when the test ends.
func serve(t *testing.T, env ...string) *servertest.Server {
	s := servertest.Start(t, env...)
	t.Cleanup(s.Verify)
	return s
}

// newKey makes a tenant's key, in the shape that every SDK takes.
func newKey(t *testing.T, s *servertest.Server, tenant string) string {
	t.Helper()
	out := s.Run("keys", "create", "--e2b", "--tenant", tenant)
	if out.Code != 0 {
		t.Fatal(out.Stderr)
	}
	return strings.TrimSpace(out.Stdout)
}

// sandbox makes requests as an SDK does, for one sandbox.
type sandbox struct {
	t              *testing.T
	server         *servertest.User
	key, id, token string
}

func create(t *testing.T, s *servertest.Server, key, body string) sandbox {
	t.Helper()
	reply := sandbox{t: t, server: s.User, key: key}.do(post, "/v2/sandboxes", body)
	if reply.Status != http.StatusCreated {
		t.Fatalf("%+v", reply)
	}
	return sandbox{t, s.User, key, gjson.Get(reply.Body, "sandboxID").Str, gjson.Get(reply.Body, "envdAccessToken").Str}
}

func (b sandbox) headers(more ...string) []string {
	return append([]string{"X-API-Key: " + b.key, "E2b-Sandbox-Id: " + b.id, "X-Access-Token: " + b.token, "Content-Type: application/json"}, more...)
}

// do sends a request. In its path, ID stands for the sandbox's.
func (b sandbox) do(method, path, body string, headers ...string) servertest.Reply {
	b.t.Helper()
	return b.server.Do(method, strings.ReplaceAll(path, "ID", b.id), body, b.headers(headers...)...)
}

// expect sends a request whose reply must have a status, and hold a text.
func (b sandbox) expect(status int, text, method, path, body string, headers ...string) string {
	b.t.Helper()
	reply := b.do(method, path, body, headers...)
	if reply.Status != status || !strings.Contains(reply.Body, text) {
		b.t.Errorf("%s %s %.100q: want %d and %q, got %d %.500q", method, path, body, status, text, reply.Status, reply.Body)
	}
	return reply.Body
}

// open begins a stream, which the caller closes.
func (b sandbox) open(path, body string, headers ...string) *http.Response {
	b.t.Helper()
	response, err := b.server.Open(post, path, strings.NewReader(body), b.headers(headers...)...)
	if err != nil || response.StatusCode != http.StatusOK {
		b.t.Fatalf("%s: %+v, %v", path, response, err)
	}
	return response
}

// stream is the header of a streaming RPC, and frame one of its messages.
const stream = "Content-Type: application/connect+json"

func frame(message string) string {
	return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message)))) + message
}
