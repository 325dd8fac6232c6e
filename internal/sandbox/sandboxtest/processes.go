// This file tests the processes that the host starts beside a sandbox's executions.

package sandboxtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

// start runs a line of bash as a process that is otherwise as p says, and returns its id.
func (w *workspace) start(t *testing.T, command string, p sandbox.Process) string {
	t.Helper()
	p.ID, p.Argv = newName(), []string{"bash", "-c", command}
	must(w.StartProcess(t.Context(), p))(t)
	return p.ID
}

var errSeen = errors.New("seen")

// await returns a process's output from an offset, once that holds text. With no text, it waits for the end.
func (w *workspace) await(t *testing.T, id string, offset int, text string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var output strings.Builder
	err := w.FollowProcess(ctx, id, int64(offset), func(piece sandbox.Output) error {
		if output.Write(piece.Data); text != "" && strings.Contains(output.String(), text) {
			return errSeen
		}
		return nil
	})
	if text == "" && err != nil || text != "" && !errors.Is(err, errSeen) {
		t.Fatalf("waiting for %q: %v, after %.2000q", text, err, output.String())
	}
	return output.String()
}

func (w *workspace) ending(t *testing.T, id string) sandbox.Outcome {
	t.Helper()
	w.await(t, id, 0, "")
	return must(w.ProcessOutcome(t.Context(), id))(t)
}

func (w *workspace) control(t *testing.T, id string, c sandbox.Control) {
	t.Helper()
	must(0, w.ControlProcess(t.Context(), id, c))(t)
}

func testProcesses(t *testing.T, backend sandbox.Backend) {
	w, ctx := claim(t, backend), t.Context()
	id := w.start(t, `echo "$PWD $WORD"; tr a-z A-Z >&2; exit 3`, sandbox.Process{Dir: "/tmp", Env: map[string]string{"WORD": "é 'b'"}})
	first := w.await(t, id, 0, "\n")
	if o := must(w.ProcessOutcome(ctx, id))(t); o.Status != event.StatusPending || first != "/tmp é 'b'\n" || o.Stdout != first {
		t.Errorf("it printed %q, and is %+v", first, o)
	}
	w.reconnect(t, backend)
	w.control(t, id, sandbox.Control{Input: []byte("quiet"), CloseInput: true})
	if rest, o := w.await(t, id, len(first), ""), w.ending(t, id); rest != "QUIET" || o.Stderr != rest || o.Stdin != "quiet" || o.ExitCode != 3 || o.Status != event.StatusError {
		t.Errorf("it went on with %q, and ended as %+v", rest, o)
	}
	wantCause(t, w.ControlProcess(ctx, id, sandbox.Control{Signal: "SIGTERM"}), sandbox.NotFound, "ended")

	id = w.start(t, "echo up; sleep 900 | cat", sandbox.Process{})
	w.await(t, id, 0, "up")
	wantCause(t, w.ControlProcess(ctx, id, sandbox.Control{Signal: "SIGNOPE"}), sandbox.Invalid, "SIGTERM")
	wantCause(t, w.ControlProcess(ctx, id, sandbox.Control{Terminal: &event.TerminalSize{Columns: 1, Rows: 1}}), sandbox.Invalid, "no terminal")
	if w.control(t, id, sandbox.Control{Signal: "SIGTERM"}); w.ending(t, id).ExitCode != 128+15 {
		t.Errorf("after SIGTERM: %+v", w.ending(t, id))
	}
	if o := w.ending(t, w.start(t, "sleep 900", sandbox.Process{Timeout: 50 * time.Millisecond})); o.Status != event.StatusTimeout || o.Limit != "time" {
		t.Errorf("at its timeout: %+v", o)
	}
	if o := w.ending(t, w.start(t, "cat; sleep 900 & echo left", sandbox.Process{NoInput: true})); o.Status != event.StatusOK || o.Stdout != "left\n" {
		t.Errorf("with a child that holds its output open: %+v", o)
	}
	id = w.start(t, "read; head -c 5000000 /dev/zero | tr '\\0' x; echo end", sandbox.Process{})
	size := 0
	time.AfterFunc(10*time.Millisecond, func() { _ = w.ControlProcess(ctx, id, sandbox.Control{CloseInput: true}) })
	must(0, w.FollowProcess(ctx, id, 0, func(piece sandbox.Output) error { size += len(piece.Data); return nil }))(t)
	if o := w.ending(t, id); size != 5_000_004 || !o.Truncated || !strings.HasSuffix(o.Stdout, "xend\n") || len(o.Stdout) > sandbox.DefaultLimits().OutputBytes {
		t.Errorf("a reader got %d bytes, and %d were kept", size, len(o.Stdout))
	}
	for words, p := range map[string]sandbox.Process{
		"no program": {Argv: []string{"ls -l"}}, "no folder": {Argv: []string{"ls"}, Dir: "absent"}, "could not be started": {Argv: []string{"/etc/passwd"}},
	} {
		p.ID = newName()
		_, err := w.StartProcess(ctx, p)
		wantCause(t, err, sandbox.Invalid, words)
	}
	_, err := w.StartProcess(ctx, sandbox.Process{ID: id, Argv: []string{"true"}})
	wantCause(t, err, sandbox.Exists, "before")
}

func testTerminal(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	id := w.start(t, `stty size; read shown; stty size -F /dev/tty; stty -echo; echo "password:"; read hidden; echo ${#hidden}; exec sleep 900`,
		sandbox.Process{Terminal: &event.TerminalSize{Columns: 80, Rows: 24}})
	w.await(t, id, 0, "24 80")
	w.control(t, id, sandbox.Control{Terminal: &event.TerminalSize{Columns: 132, Rows: 50}, Input: []byte("visible\n")})
	w.await(t, id, 0, "password:")
	w.control(t, id, sandbox.Control{Input: []byte("hunter2\n")})
	w.await(t, id, 0, "7\r\n")
	w.control(t, id, sandbox.Control{Input: []byte{3}}) // Ctrl-C
	if o := w.ending(t, id); !matches("24 80\r\nvisible\r\n50 132\r\npassword:\r\n7\r\n…", o.Stdout) || o.ExitCode != 128+2 || strings.Contains(fmt.Sprint(o), "hunter2") {
		t.Errorf("%+v", o)
	}
}

// testSideBySide uses the sandbox in each other way while a cell runs, and while a reader of a flood has stalled.
func testSideBySide(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	other := &workspace{Sandbox: must(backend.Attach(t.Context(), w.name))(t)}
	defer func() { _ = other.Close() }()
	flood, stalled := other.start(t, "head -c 20000000 /dev/zero", sandbox.Process{}), make(chan struct{})
	go func() {
		_ = other.FollowProcess(t.Context(), flood, 0, func(sandbox.Output) error { close(stalled); <-t.Context().Done(); return errSeen })
	}()
	<-stalled

	ctx, cancel := context.WithCancel(t.Context())
	e, running, ended := w.execution("import time\nprint('go')\ntime.sleep(900)"), make(chan struct{}, 100), make(chan sandbox.Outcome)
	e.Output = func(string, string) { running <- struct{}{} }
	go func() { o, _ := w.Run(ctx, e); ended <- o }()
	<-running
	must(other.WriteFile(ctx, "note", 2, strings.NewReader("hi")))(t)
	id := other.start(t, "(sleep 900 & echo $! > /tmp/orphan); cat note; read; kill -0 $(cat /tmp/orphan)", sandbox.Process{})
	other.await(t, id, 0, "hi")
	must(0, other.ServeProcess(ctx, flood, nil))(t)
	if cancel(); (<-ended).Status != event.StatusCancelled {
		t.Error("the cell did not run to its cancel")
	}
	if other.control(t, id, sandbox.Control{CloseInput: true}); other.ending(t, id).Status != event.StatusOK {
		t.Errorf("stopping a cell harmed a process that began while it ran: %+v", other.ending(t, id))
	}

	must(0, other.EndContext(t.Context(), "python", ""))(t)
	if o := w.execute(t.Context(), t, w.execution("'time' in dir()")); o.Stdout != "False\n" || !o.Fresh {
		t.Errorf("after the end of its context: %+v", o)
	}
}

func testProcessNetwork(t *testing.T, backend sandbox.Backend) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Host) }))
	defer site.Close()
	w := claim(t, backend)
	id := w.start(t, "curl -s http://site.test/; curl -s http://other.test/", sandbox.Process{Network: true})
	w.reconnect(t, backend) // Its first request waits for whoever comes to serve it.
	must(0, w.ServeProcess(t.Context(), id, func(ctx context.Context, host string, _ int) (net.Conn, error) {
		if host != "site.test" {
			return nil, errors.New("not on the list")
		}
		return new(net.Dialer).DialContext(ctx, "tcp", site.Listener.Addr().String())
	}))(t)
	if o := w.ending(t, id); o.Stdout != "site.testnot on the list\n" {
		t.Errorf("%+v", o)
	}
}

func testLiveLimits(t *testing.T, backend sandbox.Backend) {
	w, ctx := claim(t, backend), t.Context()
	for i := range sandbox.MaxProcesses + 1 {
		_, err := w.StartProcess(ctx, sandbox.Process{ID: fmt.Sprint(i), Argv: []string{"sleep", "900"}})
		if i < sandbox.MaxProcesses {
			must(0, err)(t)
		} else {
			wantCause(t, err, sandbox.TooMany, "64 processes")
		}
	}
	streams, closeAll := context.WithCancel(ctx)
	defer closeAll()
	refused := make(chan error, sandbox.MaxStreams+1)
	for range cap(refused) {
		go func() { refused <- w.ServeProcess(streams, "0", nil) }()
	}
	wantCause(t, <-refused, sandbox.TooMany, "256 streams")
	if got := w.print(t, "6 * 7"); got != "42\n" {
		t.Errorf("a cell, with every stream taken: %q", got)
	}
}

func testProcessMemory(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	w.print(t, "kept = 7;")
	id := w.start(t, `exec python3 -c "import time; [(b'x' * 5_000_000 + bytes(i % 2), time.sleep(.02)) for i in range(9999)]"`, sandbox.Process{})
	if o := w.ending(t, id); o.Status != event.StatusOutOfMemory || o.Limit != "memory" || w.print(t, "kept") != "7\n" {
		t.Errorf("%+v", o)
	}
}
