// This file tests claiming (reserving a sandbox under a name), reconnecting, fetching a result again, and cancelling.

package sandboxtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

func testClaims(t *testing.T, backend sandbox.Backend) {
	ctx := t.Context()
	if _, err := backend.Attach(ctx, newName()); !errors.Is(err, sandbox.ErrGone) {
		t.Errorf("Attach to a name never claimed: %v, want ErrGone", err)
	}
	if err := backend.Release(ctx, newName()); err != nil {
		t.Errorf("Release of a name never claimed: %v", err)
	}
	w := claim(t, backend)
	id := w.ID()
	if err := backend.Ready(ctx); err != nil || id == "" || w.RootDigest() == "" {
		t.Errorf("Ready: %v; id %q; root %q", err, id, w.RootDigest())
	}
	w.print(t, "mine = 'kept'")
	reopen := func(open func(context.Context, string) (sandbox.Sandbox, error)) {
		t.Helper()
		_ = w.Close()
		again, err := open(ctx, w.name)
		if err != nil {
			t.Fatal(err)
		}
		w.Sandbox = again
	}
	for _, open := range []func(context.Context, string) (sandbox.Sandbox, error){backend.Attach, backend.Claim} {
		reopen(open)
		if got := w.print(t, "print(mine)"); got != "kept\n" || w.ID() != id {
			t.Errorf("came back to sandbox %s, not %s, and it printed %q", w.ID(), id, got)
		}
	}
	if names, err := backend.Claims(ctx); err != nil || !slices.Contains(names, w.name) {
		t.Errorf("Claims = %v, %v, want %s among them", names, err, w.name)
	}

	if err := backend.Release(ctx, w.name); err != nil {
		t.Fatalf("Release: %v", err)
	}
	if names, err := backend.Claims(ctx); err != nil || slices.Contains(names, w.name) {
		t.Errorf("Claims after Release = %v, %v", names, err)
	}
	if _, err := backend.Attach(ctx, w.name); !errors.Is(err, sandbox.ErrGone) {
		t.Errorf("Attach after Release: %v, want ErrGone", err)
	}
	reopen(backend.Claim)
	if got := w.print(t, "'mine' in dir()"); got != "False\n" {
		t.Errorf("a released sandbox was handed out again: %q", got)
	}
}

func testSeenID(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	e := w.execution("print('ran')")
	w.execute(t.Context(), t, e)
	w.print(t, "pass")
	e.Output = func(_, text string) { t.Errorf("the code ran again, and printed %q", text) }
	if _, err := w.Run(t.Context(), e); err == nil || errors.Is(err, sandbox.ErrNotStarted) {
		t.Errorf("Run of an id seen before: %v, want a refusal that does not invite a retry", err)
	}
}

func testRecall(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	if _, err := w.Recall(t.Context(), w.execution("1")); !errors.Is(err, sandbox.ErrGone) {
		t.Errorf("Recall of an execution never sent: %v, want ErrGone", err)
	}
	e := w.execution("runs = globals().get('runs', 0) + 1\nopen('made', 'w').write('m')\nprint('once')\nraise SystemExit(5)")
	first := w.execute(t.Context(), t, e)
	_ = w.Close()
	var err error
	if w.Sandbox, err = backend.Attach(t.Context(), w.name); err != nil {
		t.Fatalf("Attach: %v", err)
	}
	again, err := w.Recall(t.Context(), e)
	first.Activity, again.Activity = nil, nil // Each call takes what has been traced since the last.
	if err != nil || fmt.Sprintf("%+v", again) != fmt.Sprintf("%+v", first) || again.ExitCode != 5 || len(again.Changed) != 1 {
		t.Errorf("Recall = %+v, %v\nwant %+v", again, err, first)
	}
	if got := w.print(t, "runs"); got != "1\n" {
		t.Errorf("the code ran %s times", got)
	}
}

// testNoSharedState shows that eight fresh sandboxes share no file, variable or random stream.
func testNoSharedState(t *testing.T, backend sandbox.Backend) {
	const code = `
import multiprocessing, os, random, secrets, tempfile, uuid
import numpy, pandas
marks = [folder + '/mark' for folder in ('.', '/tmp', '/dev/shm', os.environ['HOME'])]
assert 'mark' not in dir() and not any(map(os.path.exists, marks))
for mark in marks: open(mark, 'w').close()
print(random.random(), numpy.random.random(), numpy.random.default_rng().random(), os.urandom(8).hex(), uuid.uuid4(),
      secrets.token_hex(), tempfile.mktemp(), multiprocessing.current_process().authkey.hex(),
      pandas.Series(range(1000)).sample(6).astype(str).str.cat(sep='-'))`
	seen := map[string]bool{}
	for i := range 8 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			w := claim(t, backend)
			for _, value := range append(strings.Fields(w.print(t, code)), w.ID()) {
				if seen[value] {
					t.Errorf("two sandboxes gave %s", value)
				}
				seen[value] = true
			}
		})
	}
}

func testStreamingAndCancel(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// The code ends only if its unfinished line arrives while it is running.
	e := w.execution("import sys, time\nopen('early', 'w').write('e')\nprint('warn', file=sys.stderr)\nprint('half', end='')\ntime.sleep(900)")
	streamed := map[string]string{}
	e.Output = func(stream, text string) {
		if streamed[stream] += text; streamed["stdout"] == "half" {
			cancel()
		}
	}
	o := w.execute(ctx, t, e)
	if o.Status != event.StatusCancelled || o.Stdout != "half" || o.Stderr != streamed["stderr"] || !strings.HasPrefix(o.Stderr, "warn\n") {
		t.Errorf("outcome %+v, streamed %q", o, streamed)
	}
	if got := w.blobs.Bytes(w.files["early"]); string(got) != "e" {
		t.Errorf("a cancelled execution's file was saved as %q", got)
	}
	if o := w.execute(ctx, t, w.execution("ran = True")); o.Status != event.StatusCancelled {
		t.Errorf("an execution cancelled beforehand ended as %s", o.Status)
	}
	if got := w.print(t, "'ran' in dir()"); got != "False\n" {
		t.Error("an execution cancelled beforehand ran")
	}
}
