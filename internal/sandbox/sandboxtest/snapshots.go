// This file tests ports, and that a pause and a fork keep all that a sandbox held.

package sandboxtest

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"strconv"
	"strings"
	"testing"

	"sandchain/internal/sandbox"
)

// echoServer answers each line on port 7000 with that line and a count, from a process that the host did not start.
const echoServer = `import subprocess, sys
server = subprocess.Popen([sys.executable, '-uc', """import itertools, socket
listener = socket.create_server(('127.0.0.1', 7000)); print()
for n in itertools.count(1):
    with listener.accept()[0] as c: c.sendall(c.recv(99) + str(n).encode())"""], stdout=subprocess.PIPE)
server.stdout.readline();`

func (w *workspace) echo(t *testing.T, text string) string {
	t.Helper()
	conn := must(w.DialPort(t.Context(), 7000))(t)
	defer func() { _ = conn.Close() }()
	must(io.WriteString(conn, text))(t)
	return string(must(io.ReadAll(conn))(t))
}

func testPorts(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	_, err := w.DialPort(t.Context(), 7000)
	wantCause(t, err, sandbox.Unreachable, "nothing in the workspace listens")
	// Every other port that is listening belongs to the runner, or to one of the two proxies.
	e := w.execution(echoServer + "\nimport os; print(os.environ['http_proxy'].split(':')[2])")
	e.Dial = func(context.Context, string, int) (net.Conn, error) { return nil, errors.ErrUnsupported }
	own := w.execute(t.Context(), t, e).Stdout
	own += w.await(t, w.start(t, `echo ${http_proxy##*:} $(grep -o '^.*-listen.:[0-9]*' -a /proc/1/cmdline | grep -ao '[0-9]*$'); read`, sandbox.Process{Network: true}), 0, "\n")
	for _, port := range strings.Fields(own) {
		_, err := w.DialPort(t.Context(), must(strconv.Atoi(port))(t))
		wantCause(t, err, sandbox.Denied, "runner or proxy")
	}
	if got := w.echo(t, "hi"); got != "hi1" || len(strings.Fields(own)) < 2 {
		t.Errorf("the server gave %q; our own ports are %q", got, own)
	}
}

func testPauseAndFork(t *testing.T, backend sandbox.Backend) {
	snapshots, ok := backend.(sandbox.Snapshotter)
	if !ok {
		t.Skip("this back end declares that it keeps no snapshots")
	}
	const draw = "print(random.random(), numpy.random.random(), numpy.random.default_rng().random(), ssl.RAND_bytes(8).hex(), own.random())"
	w, ctx := claim(t, backend), t.Context()
	w.put("f", "stored")
	w.print(t, echoServer+"\nimport numpy, random, ssl\nown = random.Random(1); random.seed(1); numpy.random.seed(1); open('/tmp/t', 'w').write('temporary');")
	waiting := w.start(t, "echo ready; read; echo $REPLY", sandbox.Process{})
	followed := make(chan string, 2)
	go func() {
		_ = w.FollowProcess(ctx, waiting, 0, func(piece sandbox.Output) error { followed <- string(piece.Data); return nil })
	}()
	<-followed
	w.echo(t, "x")
	snapshot := sandbox.Snapshot{Tenant: "t", ID: newName()}
	bytes, proceed, err := snapshots.TakeSnapshot(ctx, w.name, snapshot)
	if err != nil || bytes < 1<<20 {
		t.Fatal(bytes, err)
	}
	proceed()
	if w.control(t, waiting, sandbox.Control{Input: []byte("parent\n")}); <-followed != "parent\n" {
		t.Error("a stream of the original did not go on after the snapshot")
	}
	original := strings.Fields(w.print(t, draw))

	restore := func(s sandbox.Snapshot, fork bool) (*workspace, error) {
		copied := &workspace{name: newName(), blobs: w.blobs, files: maps.Clone(w.files)}
		t.Cleanup(func() { _ = backend.Release(context.Background(), copied.name) })
		copied.Sandbox, err = snapshots.Restore(ctx, copied.name, backend.Images()[0], s, fork)
		return copied, err
	}
	for _, fork := range []bool{false, true} {
		copied := must(restore(snapshot, fork))(t)
		drawn := strings.Fields(copied.print(t, draw))
		for i, same := range map[int]bool{0: !fork, 1: !fork, 4: true} {
			if (drawn[i] == original[i]) != same {
				t.Errorf("with fork %t, draw %d is %s, and the original's %s", fork, i, drawn[i], original[i])
			}
		}
		if fork && (drawn[2] == original[2] || drawn[3] == original[3]) || (copied.ID() != w.ID()) != fork {
			t.Errorf("with fork %t, %s drew %s, and %s %s", fork, copied.ID(), drawn, w.ID(), original)
		}
		copied.control(t, waiting, sandbox.Control{Input: []byte("copy\n")})
		if got := copied.print(t, "!cat f /tmp/t") + copied.echo(t, " n") + copied.ending(t, waiting).Stdout; got != "storedtemporary n2ready\ncopy\n" {
			t.Errorf("with fork %t: %q", fork, got)
		}
	}
	if _, err := restore(sandbox.Snapshot{Tenant: "other", ID: snapshot.ID}, false); err == nil {
		t.Error("another tenant restored the snapshot")
	}
	must(0, snapshots.RemoveSnapshot(snapshot))(t)
	if _, err := restore(snapshot, false); err == nil {
		t.Error("a removed snapshot was restored")
	}
}
