package server

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"sandchain/internal/record"
	"sandchain/pkg/audit"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

const fibonacci = "def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\nprint(fib(15))"

func executions(t *testing.T, u *servertest.User, filter client.Filter) (all []client.Execution) {
	t.Helper()
	for x, err := range u.Client.Executions(t.Context(), filter) {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, x)
	}
	return all
}

func TestCode(t *testing.T) {
	s := servertest.Start(t, "OPENAI_API_KEY=sk-secret", "OPENAI_API_BASE=http://127.0.0.1:1/v1")
	defer s.Verify()

	t.Run("the three artifacts", func(t *testing.T) {
		reply := s.Post(event.CodeRequested, event.CodeRequest{Code: "```python\n" + fibonacci + "\n```"}, servertest.Wait, "Ce-Id: one")
		for name, want := range map[string]string{"Ce-Type": event.CodeCompleted, "Ce-Runid": reply.RunID(), "Ce-Requestid": "one", "Ce-Requestsource": "/test"} {
			if got := reply.Header.Get(name); got != want {
				t.Errorf("%s is %q, want %q", name, got, want)
			}
		}
		result := servertest.As[event.Result](t, reply.Body)
		if result.Stdout != "610\n" || !regexp.MustCompile(`^\d{8}T\d{6}_[0-9a-f]{8}$`).MatchString(result.ExecutionID) {
			t.Fatal(reply.Body)
		}
		base := "/v1/executions/" + result.ExecutionID
		code := s.Get(base + ".py")
		if code != fibonacci+"\n" {
			t.Errorf("the code on record is %q", code)
		}
		meta := servertest.As[record.Meta](t, s.Get(base+".meta.json"))
		if meta.Status != event.StatusOK || meta.CodeSHA256 != audit.Digest([]byte(code)) || meta.Run != reply.RunID() || meta.RootDigest == "" {
			t.Errorf("the metadata is %+v", meta)
		}
		stored := servertest.As[struct{ Path, Stdout string }](t, s.Get(base+".result.json"))
		if stored.Path != result.ResultPath || stored.Stdout != "610\n" {
			t.Errorf("the result on record is %+v", stored)
		}
	})

	t.Run("twenty copies of one event run once", func(t *testing.T) {
		replies := make([]servertest.Reply, 20)
		var senders sync.WaitGroup
		for i := range replies {
			senders.Go(func() {
				replies[i] = s.Post(event.CodeRequested, `{"code": "import uuid; uuid.uuid4().hex"}`, servertest.Wait, "Ce-Id: copied")
			})
		}
		senders.Wait()
		firsts := 0
		for _, reply := range replies {
			if reply.Status != http.StatusOK || reply.Body != replies[0].Body {
				t.Errorf("one copy got %d %s, and another %s", reply.Status, reply.Body, replies[0].Body)
			}
			if reply.Header.Get("Idempotent-Replayed") != "true" {
				firsts++
			}
		}
		if ran := executions(t, s.User, client.Filter{Run: replies[0].RunID()}); firsts != 1 || len(ran) != 1 {
			t.Errorf("%d replies were not replays, and the code ran %d times", firsts, len(ran))
		}
		if other := s.Post(event.CodeRequested, `{"code": "1"}`, "Ce-Id: copied"); other.Status != http.StatusConflict {
			t.Errorf("the same id with other data got %d", other.Status)
		}
	})

	t.Run("the host is out of reach", func(t *testing.T) {
		secret := filepath.Join(t.TempDir(), "secret")
		if err := os.WriteFile(secret, []byte("x"), 0o644); err != nil {
			t.Fatal(err)
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		result := s.Exec("", "import ctypes, os, socket\nlog = ctypes.create_string_buffer(8192)\nctypes.CDLL(None).klogctl(3, log, 8192)\n"+
			"print(b'gVisor' in log.value, os.path.exists("+strconv.Quote(secret)+"), 'sk-secret' in str(os.environ), "+
			"socket.socket().connect_ex(('127.0.0.1', "+strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)+")) == 0)")
		if result.Stdout != "True False False False\n" {
			t.Errorf("gVisor, the file, the key, the listener: %s%s", result.Stdout, result.Stderr)
		}
	})

	t.Run("failing code is a result", func(t *testing.T) {
		if result := s.Exec("", "print('so far')\n1 / 0"); result.Status != event.StatusError || result.Stdout != "so far\n" || !strings.Contains(result.Stderr, "line 2") {
			t.Errorf("%+v", result)
		}
		reply := s.Post(event.CodeRequested, `{"code": "while True: pass", "timeout_seconds": 0.2}`, servertest.Wait)
		if result := servertest.As[event.Result](t, reply.Body); result.Status != event.StatusTimeout {
			t.Error(reply.Body)
		}
	})

	t.Run("output is live, and cancel stops the code", func(t *testing.T) {
		run := s.Begin(event.CodeRequested, event.CodeRequest{Workspace: "live", Code: "kept = 7\nprint('begun')\nimport time; time.sleep(900)"})
		done := s.Follow(run, func(e client.Event) {
			if e.Type != event.CodeOutput || !strings.Contains(string(e.Data), "begun") {
				return
			}
			id := servertest.As[event.Output](t, []byte(e.Data)).ExecutionID
			if meta := servertest.As[record.Meta](t, s.Get("/v1/executions/"+id+".meta.json")); meta.Status != event.StatusPending {
				t.Errorf("running code is on record as %q", meta.Status)
			}
			if err := s.Client.Cancel(t.Context(), run); err != nil {
				t.Error(err)
			}
		})
		if result := servertest.As[event.Result](t, []byte(done.Result)); result.Status != event.StatusCancelled || result.Stdout != "begun\n" {
			t.Errorf("%s", done.Result)
		}
		if next := s.Exec("live", "kept"); next.Stdout != "7\n" || next.StateReset {
			t.Errorf("after the cancel: %+v", next)
		}
	})

	t.Run("a stream resumes", func(t *testing.T) {
		path := "/v1/runs/" + s.Post(event.CodeRequested, `{"code": "print(1)"}`, servertest.Wait).RunID() + "/events"
		whole := strings.SplitAfter(s.Get(path), "\n\n")
		if len(whole) != 5 || !strings.Contains(whole[3], "event: code.completed") {
			t.Fatalf("%q", whole)
		}
		for seen := 1; seen < len(whole); seen++ {
			if rest := s.Do(http.MethodGet, path, "", "Last-Event-ID: "+strconv.Itoa(seen)); rest.Body != strings.Join(whole[seen:], "") {
				t.Errorf("after %d came %q", seen, rest.Body)
			}
		}
	})

	t.Run("a structured event", func(t *testing.T) {
		body, _ := json.Marshal(map[string]any{"specversion": "1.0", "id": "whole", "source": "/test", "type": event.CodeRequested, "data": event.CodeRequest{Code: "6 * 7"}})
		reply := s.Do(http.MethodPost, "/v1/events", string(body), "Content-Type: application/cloudevents+json", servertest.Wait)
		if servertest.As[event.Result](t, reply.Body).Stdout != "42\n" {
			t.Error(reply.Body)
		}
	})

	t.Run("the list is filtered and paged", func(t *testing.T) {
		all := executions(t, s.User, client.Filter{})
		var paged []string
		for cursor := ""; ; {
			page := servertest.As[struct {
				Executions []client.Execution
				Next       string `json:"next_cursor"`
			}](t, s.Get("/v1/executions?limit=2&cursor="+cursor))
			for _, x := range page.Executions {
				paged = append(paged, x.ID)
			}
			if cursor = page.Next; cursor == "" {
				break
			}
		}
		if len(paged) != len(all) || len(all) < 5 || paged[len(paged)-1] != all[len(all)-1].ID {
			t.Errorf("pages gave %v, and one list %v", paged, all)
		}
		for filter, want := range map[client.Filter]int{
			{Status: event.StatusTimeout}: 1, {Workspace: "live"}: 2, {Since: all[0].StartedAt}: 1, {Until: all[0].StartedAt}: len(all) - 1,
		} {
			if got := len(executions(t, s.User, filter)); got != want {
				t.Errorf("%+v lists %d, want %d", filter, got, want)
			}
		}
	})

	t.Run("the commands", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "job.py")
		if err := os.WriteFile(file, []byte(fibonacci+"\nraise SystemExit(3)"), 0o644); err != nil {
			t.Fatal(err)
		}
		if out := s.Run("exec", file); out.Stdout != "610\n" || out.Code != 3 {
			t.Errorf("exec: %+v", out)
		}
		if out := s.Run("history"); !strings.Contains(out.Stdout, executions(t, s.User, client.Filter{})[0].ID) {
			t.Errorf("history: %+v", out)
		}
	})
}
