package clients

import (
	"path"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

// echoServer answers every request on port 8000 with the owner's file, and then the request's method, path and body.
const echoServer = `
from http.server import *
class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(f"{open('a.txt').read()} {self.command} {self.path} ".encode() + body)
    do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = do_PATCH = do_DELETE = answer
HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
`

func serveEcho(u *servertest.User, workspace string) {
	u.Put(workspace, "echo.py", echoServer)
	u.Serve(workspace, 8000, "exec python echo.py")
}

// live is what runs in the owner's workspace.
type live struct {
	// terminal and ended are the ids of processes.
	terminal, ended string
	// token opens its port. missigned names the same port, with the signature from a stranger's link.
	token, missigned string
}

func startLive(t *testing.T, owner, stranger *servertest.User) live {
	ctx := t.Context()
	serveEcho(owner, "w")
	must(owner.Client.StartContext(ctx, "w", "python", "c"))(t)
	terminal := must(owner.Client.StartProcess(ctx, "w", event.ProcessRequest{Argv: []string{"cat"}, Terminal: &event.TerminalSize{Columns: 80, Rows: 24}, Label: private}))(t)
	ended := owner.Spawn("w", "mkdir /tmp/live && tee /tmp/live/{a,b} < a.txt")
	owner.Ended("w", ended)

	stranger.Put("linked", "own.txt", "")
	token := path.Base(must(owner.Client.PortLink(ctx, "w", 8000))(t).URL)
	theirs := path.Base(must(stranger.Client.PortLink(ctx, "linked", 8000))(t).URL)
	return live{terminal.ID, ended.ID, token, token[:strings.Index(token, ".")] + theirs[strings.Index(theirs, "."):]}
}

// withoutLink returns a path as someone would have it who was not given the owner's link.
func (l *live) withoutLink(path string) string { return strings.Replace(path, l.token, l.missigned, 1) }

// holdings describes all of it that a request could change.
func (l *live) holdings(owner *servertest.User) string {
	const w = "/v1/workspaces/w"
	return gjson.Get(owner.Get("/v1/workspaces"), "workspaces.#.[name,state,labels]").Raw + owner.Get(w+"/contexts") + owner.Get(w+"/processes") +
		owner.Get(w+"/fs/list?path=/tmp/live")
}

// must returns a function that gives the value, or fails the test with the error.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
