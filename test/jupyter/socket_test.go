package jupyter

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

const sleep = "print(end='go'); import time; time.sleep(900)"

// waitForCancel waits until a kernel has no socket and no cell, and checks that the latest cell was cancelled.
func waitForCancel(t *testing.T, u *servertest.User, path string) {
	t.Helper()
	servertest.Eventually(t, "the kernel is unused", func() bool { return gjson.Get(u.Get(path), "[execution_state,connections]").Raw == `["idle",0]` })
	if latest := gjson.Get(u.Get("/v1/executions"), "executions.0"); latest.Get("status").Str != "cancelled" {
		t.Errorf("the latest execution is %s", latest.Raw)
	}
}

func TestBadInput(t *testing.T) {
	s := servertest.Start(t)
	s.Put("jupyter-plain", "a.txt", "")
	path := s.StartKernel(`{"name": "python3", "path": null}`)
	wantError(t, "an unknown kernel", s.Do("GET", "/api/kernels/nonesuch", ""), http.StatusNotFound, "Kernel does not exist")
	wantError(t, "a workspace that is no kernel", s.Do("DELETE", "/api/kernels/plain", ""), http.StatusNotFound, "Kernel does not exist")
	wantError(t, "an unknown spec", s.Do("POST", "/api/kernels", `{"name": "cobol"}`), http.StatusNotFound, "/api/kernelspecs")
	wantError(t, "bad JSON", s.Do("POST", "/api/kernels", `{`), http.StatusBadRequest, "JSON")
	wantError(t, "no WebSocket", s.Do("GET", path+"/channels", ""), http.StatusBadRequest, "WebSocket")
	if listed := gjson.Get(s.Get("/api/kernels"), "#").Int(); listed != 1 {
		t.Errorf("%d kernels are listed", listed)
	}

	for frame, words := range map[string]string{
		"{": "JSON", "[]": "JSON", "{}": "header", `{"header": {"msg_id": 1, "msg_type": "execute_request"}}`: "header",
		`{"header": {"msg_id": "` + strings.Repeat("x", 9000) + `", "msg_type": "kernel_info_request"}}`: "8 KiB",
	} {
		k := s.Connect(path)
		if err := k.Write(t.Context(), websocket.MessageText, []byte(frame)); err != nil {
			t.Fatal(err)
		}
		wantClosed(t, k, websocket.StatusInvalidFramePayloadData, words)
	}

	k := s.Connect(path)
	k.Send("shell", "comm_open", nil)
	for _, test := range []struct {
		kind    string
		content any
		words   string
	}{
		{"execute", map[string]int{"code": 1}, "a string"},
		{"execute", nil, "a string"},
		{"execute", map[string]string{"code": strings.Repeat("#", 2<<20)}, "the limit is"},
		{"complete", nil, "does not answer"},
	} {
		got := k.Await(k.Send("shell", test.kind+"_request", test.content), "")
		if reply := test.kind + "_reply"; got.Get(reply, "status") != "error" || !strings.Contains(got.Get(reply, "evalue"), test.words) {
			t.Errorf("want an error about %q, got %.1000v", test.words, got)
		}
	}
	if got := k.Run(" "); got.Get("execute_reply", "status") != "ok" {
		t.Errorf("an empty cell gave %v", got)
	}
}

func TestOutputsFitInMessages(t *testing.T) {
	s := servertest.Start(t)
	k := s.Connect(s.StartKernel(`{"env": {"COLOUR": "red"}}`))
	if got := k.Run("import os; print(end=os.environ['COLOUR'] + '\\1é' * 300_000)").Get("stream", "text"); got != "red"+strings.Repeat("\x01é", 300_000) {
		t.Errorf("printed %d bytes: %.50q", len(got), got)
	}
	if got := k.Run("print('x' * 3_000_000, 'end')").Get("stream", "text"); !strings.Contains(got, event.CutMark) || !strings.Contains(got, "x end\n") {
		t.Errorf("past the limit, printed %d bytes", len(got))
	}
	got := k.Run("display({'text/plain': 'small', 'text/html': 'x' * 2_000_000}, raw=True)")
	if got.Get("display_data", "data") != `{"text/plain":"small"}` || !strings.Contains(got.Get("stream", "text"), "text/html, of 1953 KiB, was left out") {
		t.Errorf("a large display gave %.1000v", got)
	}
	if got := k.Run("raise ValueError('\\1' * 2_000_000) #" + strings.Repeat("\x01", 200_000)); got.Get("error", "ename") != "ValueError" {
		t.Errorf("a large error gave %.1000v", got)
	}
	if got := k.Await(k.Send("shell", "execute_request", map[string]any{"code": "print(1)", "silent": true}), ""); len(got) != 2 {
		t.Errorf("a silent cell gave %v", got)
	}
	shell := s.Connect(s.StartKernel(`{"name": "bash"}`))
	if got := shell.Run("(exit 3)"); got.Get("error", "[ename,evalue]") != `["ExitError","The exit code was 3."]` {
		t.Errorf("a failed command gave %v", got)
	}
}

func TestACellCanBeStopped(t *testing.T) {
	s := servertest.Start(t)
	defer s.Verify()
	k := s.Connect(s.StartKernel(""))
	k.Run("x = 1")

	running, waiting := k.Begin("display(1); import time; time.sleep(900)"), k.Begin("x = 2")
	k.Await(running, "display_data")
	if state := gjson.Get(s.Get("/api/kernels"), "0.execution_state").Str; state != "busy" {
		t.Errorf("a kernel with a cell is %q", state)
	}
	k.Send("control", "interrupt_request", nil)
	if got := k.Await(running, ""); got.Get("error", "ename") != "KeyboardInterrupt" || got["display_data"] != nil {
		t.Errorf("the rest of an interrupted cell: %v", got)
	}
	if got := k.Await(waiting, ""); got.Get("execute_reply", "status") != "aborted" {
		t.Errorf("the cell behind it: %v", got)
	}

	running = k.Begin(sleep)
	k.Begin("x = 3")
	k.Await(running, "stream")
	_ = k.CloseNow()
	waitForCancel(t, s.User, k.Path)

	k = s.Connect(k.Path)
	if got := k.Run("x"); got.Get("execute_result", "data.text/plain") != "1" || got.Get("execute_input", "execution_count") != "4" {
		t.Errorf("a new socket got %v", got)
	}
	k.Await(k.Begin(sleep), "stream")
	if reply := s.Do("POST", k.Path+"/restart", ""); reply.Status != http.StatusOK {
		t.Fatal(reply)
	}
	if got := k.Await(k.Send("shell", "kernel_info_request", nil), ""); got.Get("kernel_info_reply", "status") != "ok" {
		t.Errorf("after a restart: %v", got)
	}
	if got := k.Run("x"); got.Get("error", "ename") != "NameError" || got.Get("execute_input", "execution_count") != "1" || got["stream"] != nil {
		t.Errorf("after a restart: %v", got)
	}

	k.Await(k.Begin(sleep), "stream")
	if reply := s.Do("DELETE", k.Path, ""); reply.Status != http.StatusNoContent {
		t.Fatal(reply)
	}
	wantClosed(t, k, websocket.StatusNormalClosure, "deleted")
	if left := gjson.Get(s.Get("/v1/workspaces"), "workspaces").Raw; left != "[]" {
		t.Errorf("workspaces were left: %s", left)
	}
}

func TestAKernelOutlivesItsServer(t *testing.T) {
	first := servertest.Start(t)
	k := first.Connect(first.StartKernel(""))
	k.Run("open('kept', 'w').write('yes')")
	stopped := make(chan int)
	go func() { stopped <- first.Stop(os.Interrupt) }()
	wantClosed(t, k, websocket.StatusServiceRestart, "shutting down")
	<-stopped
	if got := servertest.StartIn(t, first.DataDir).Connect(k.Path).Run("open('kept').read()"); got.Get("execute_result", "data.text/plain") != "'yes'" {
		t.Errorf("the next server gave %v", got)
	}
}
