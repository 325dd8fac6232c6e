package workspaces

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"sandchain/pkg/client"
	"sandchain/test/servertest"
)

// mirror answers with the request that it got, and with headers that must not reach a browser. It echoes one WebSocket message.
const mirror = `exec python3 -c "
import base64, hashlib, http.server as h
class Mirror(h.BaseHTTPRequestHandler):
    protocol_version = 'HTTP/1.1'
    def do_GET(self):
        if key := self.headers['Sec-WebSocket-Key']:
            accept = base64.b64encode(hashlib.sha1((key + '258EAFA5-E914-47DA-95CA-C5AB0DC85B11').encode()).digest())
            self.wfile.write(b'HTTP/1.1 101 \r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSet-Cookie: a=b\r\nSec-WebSocket-Accept: ' + accept + b'\r\n\r\n')
            size, mask = self.rfile.read(2)[1] & 127, self.rfile.read(4)
            self.wfile.write(bytes([129, size, *(b ^ mask[i % 4] for i, b in enumerate(self.rfile.read(size)))]))
            return self.rfile.read()
        body = f'{self.command} {self.path}\n{self.headers}'.encode() + self.rfile.read(int(self.headers['Content-Length'] or 0))
        self.wfile.write(b'HTTP/1.1 103 \r\nSet-Cookie: early=1\r\n\r\n')
        self.send_response(200)
        for name in 'Set-Cookie', 'Content-Security-Policy', 'Access-Control-Allow-Origin', 'Clear-Site-Data', 'Service-Worker-Allowed', 'X-Own':
            self.send_header(name, '*')
        self.send_header('Location', '/next'); self.send_header('Content-Length', len(body)); self.end_headers(); self.wfile.write(body)
    do_PATCH = do_GET
h.ThreadingHTTPServer(('127.0.0.1', 8000), Mirror).serve_forever()"`

func link(t *testing.T, u *servertest.User, workspace string) string {
	made, err := url.Parse(servertest.As[client.Link](t, u.Workspace(http.StatusCreated, post, workspace+"/links", `{"port": 8000}`)).URL)
	if err != nil {
		t.Fatal(err)
	}
	return made.Path
}

func TestAPortGetsNoCredentialAndItsRepliesNoOrigin(t *testing.T) {
	s := serve(t)
	u := s.Tenant("a")
	u.Serve("w", 8000, mirror)
	byLink := link(t, u, "w")
	for prefix, caller := range map[string]*servertest.User{"/v1/workspaces/w/ports/8000/": u, byLink: s.User} {
		reply := caller.Do(http.MethodPatch, prefix+"a%2Fb//c?token=own&x=%zz", "sent", "Cookie: c=1", "X-Kept: 1", "Referer: "+s.URL+byLink)
		holds(t, reply.Body, "PATCH /a%2Fb//c?token=own&x=%zz\n", "Host: localhost:8000", "X-Kept", "sent")
		for _, secret := range []string{u.Key, "Cookie", "Authorization", byLink} {
			if strings.Contains(reply.Body, secret) {
				t.Errorf("the server was shown %s: %s", secret, reply.Body)
			}
		}
		equal(t, "the policy", fmt.Sprint(reply.Header["Content-Security-Policy"]), "[sandbox allow-scripts allow-forms]")
		equal(t, "the redirect", reply.Header.Get("Location"), prefix+"next")
		for name := range reply.Header {
			equal(t, name+" as the server set it", reply.Header.Get(name) == "*" || name == "Set-Cookie", name == "X-Own")
		}

		socket, opened, err := websocket.Dial(t.Context(), s.URL+prefix, &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + caller.Key}}}) //nolint:bodyclose // Dial closes it.
		if err != nil {
			t.Fatal(err)
		}
		_ = socket.Write(t.Context(), websocket.MessageText, []byte("ping"))
		if _, echoed, err := socket.Read(t.Context()); string(echoed) != "ping" || opened.Header.Get("Set-Cookie") != "" {
			t.Errorf("the WebSocket gave %q, %v, with %v", echoed, err, opened.Header)
		}
		_ = socket.CloseNow()
	}
	equal(t, "Origin: null, by a link", s.Do(get, byLink, "", "Origin: null").Header.Get("Access-Control-Allow-Origin"), "null")
	u.Workspace(http.StatusForbidden, get, "w/ports/8000/", "", "Origin: null")
	holds(t, u.Workspace(http.StatusBadGateway, get, "w/ports/8001/", ""), "port 8001")
	holds(t, u.Workspace(http.StatusBadRequest, get, "w/ports/http/", ""), "65535")
	equal(t, "the record", kinds(t, u, "w"), "resume process open_port open_port")
}

func TestALinkOpensOnePortOfOneWorkspaceWhileItsKeyLives(t *testing.T) {
	s := serve(t)
	s.Serve("w", 8000, mirror)
	keyless := link(t, s.User, "w")
	s.Get(keyless)
	equal(t, "a keyless link, under another name", s.Do(get, keyless, "", "Host: example.test").Status, http.StatusForbidden)
	s.Workspace(http.StatusForbidden, get, "w/ports/8000/", "", "Sec-Fetch-Site: cross-site")
	u := s.Tenant("default")
	opens := func(path string, want bool) {
		t.Helper()
		equal(t, path, s.Do(get, path, "").Status, map[bool]int{true: http.StatusOK, false: http.StatusUnauthorized}[want])
	}
	opens(keyless, false)

	u.Fork("w", "fork")
	own, forks := link(t, u, "w"), link(t, u, "fork")
	opens(strings.Replace(own, ".8000.", ".8001.", 1), false)
	opens(forks[:strings.Index(forks, ".")]+own[strings.Index(own, "."):], false)
	opens("/v1/workspaces/w/files?token="+strings.Trim(strings.SplitN(own, ".", 3)[2], "/"), false)
	opens(forks, true)
	u.Workspace(http.StatusNoContent, remove, "fork", "")
	u.Fork("w", "fork")
	opens(forks, false)

	socket, _, err := websocket.Dial(t.Context(), s.URL+own, nil) //nolint:bodyclose // Dial closes it.
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "revoking the key", s.Run("keys", "revoke", strings.Split(own, ".")[2]).Code, 0)
	ctx, cancel := context.WithTimeout(t.Context(), servertest.Timeout)
	defer cancel()
	if _, _, err := socket.Read(ctx); err == nil || ctx.Err() != nil {
		t.Errorf("the socket outlived its key: %v", err)
	}
	opens(own, false)
}
