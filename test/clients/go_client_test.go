package clients

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func refusedWith(t *testing.T, status int, err error) {
	t.Helper()
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.StatusCode != status {
		t.Errorf("got %v, want HTTP %d", err, status)
	}
}

func TestTheGoClientInAWorkspace(t *testing.T) {
	const w = "Q1? 100% é" // It needs escaping in a URL.
	s := servertest.Start(t)
	defer s.Verify()
	u := s.Tenant("research")
	c, ctx := u.Client, t.Context()
	start := func(t *testing.T, command string) string {
		return must(c.StartProcess(ctx, w, event.ProcessRequest{Argv: []string{"bash", "-c", command}, Stdin: true}))(t).ID
	}

	t.Run("contexts", func(t *testing.T) {
		for _, name := range []string{"", "a b?"} {
			started := must(c.StartContext(ctx, w, "bash", name))(t)
			if got, list := must(c.Context(ctx, w, "bash", name))(t), must(c.Contexts(ctx, w))(t); got != started || len(list) != 1 || list[0] != started {
				t.Errorf("started %+v, and found %+v and %+v", started, got, list)
			}
			check(t, c.EndContext(ctx, w, "bash", name))
			refusedWith(t, http.StatusNotFound, c.EndContext(ctx, w, "bash", name))
		}
	})
	t.Run("paths", func(t *testing.T) {
		const from, to = "/tmp/d/a&b=c+d.txt", "/tmp/d/e/#é"
		must(c.MakeFolder(ctx, w, "/tmp/d"))(t)
		enough := errors.New("enough")
		err := c.WatchFolder(ctx, w, "/tmp/d", false, func() { must(c.WritePath(ctx, w, from, strings.NewReader("abc"), -1))(t) }, func(change event.Change) error {
			if "/tmp/d/"+change.Name == from {
				return enough
			}
			return nil
		})
		if err != enough {
			t.Errorf("the watch ended with %v", err)
		}
		must(c.MovePath(ctx, w, from, to))(t)
		var content strings.Builder
		check(t, c.ReadPath(ctx, w, to, &content))
		entry, listed := must(c.StatPath(ctx, w, to))(t), must(c.ListFolder(ctx, w, "/tmp/d", 2))(t)
		if content.String() != "abc" || entry.Size != 3 || len(listed) != 2 || listed[1].Path != to {
			t.Errorf("read %q, %+v and %+v", &content, entry, listed)
		}
		check(t, c.RemovePath(ctx, w, "/tmp/d"))
		refusedWith(t, http.StatusNotFound, c.ReadPath(ctx, w, to, io.Discard))
		refusedWith(t, http.StatusNotFound, c.WatchFolder(ctx, w, "/tmp/d", false, nil, nil))
	})
	t.Run("output comes once, across a pause", func(t *testing.T) {
		id, printed := start(t, "echo skipped one; read; echo two; exit 3"), ""
		ended := must(c.FollowProcess(ctx, w, id, int64(len("skipped ")), func(piece event.ProcessOutput) error {
			if printed += string(piece.Data); printed != "one\n" {
				return nil
			}
			must(c.PauseWorkspace(ctx, w, true))(t)
			return c.WriteProcess(ctx, w, id, []byte("\n"), false)
		}))(t)
		if printed != "one\ntwo\n" || ended.Result.ExitCode != 3 {
			t.Errorf("it printed %q, and ended as %+v", printed, ended.Result)
		}
		refusedWith(t, http.StatusConflict, c.SignalProcess(ctx, w, id, "SIGINT"))
	})
	t.Run("input comes once to a slow reader", func(t *testing.T) {
		var input []byte
		for n := range 200_000 {
			input = fmt.Appendln(input, n+1)
		}
		// The server waits 20 seconds for a reader, and takes less than this in one request.
		id := start(t, "sleep 22; cmp - <(seq 200000)")
		check(t, c.WriteProcess(ctx, w, id, input, true))
		if ended := must(c.FollowProcess(ctx, w, id, 0, nil))(t); ended.Status != event.StatusOK {
			t.Errorf("%s %s", ended.Result.Stdout, ended.Result.Stderr)
		}
	})
	t.Run("ports", func(t *testing.T) {
		u.Put("web", "a.txt", "hello")
		serveEcho(u, "web")
		reply := must(c.Port("web", 8000).Post("http://localhost/a%2Fb?c=d", "text/plain", strings.NewReader("body")))(t)
		defer reply.Body.Close()
		if got := string(must(io.ReadAll(reply.Body))(t)); got != "hello POST /a%2Fb?c=d body" {
			t.Errorf("got %q", got)
		}
	})
}
