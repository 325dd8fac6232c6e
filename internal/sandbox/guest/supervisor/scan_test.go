//go:build linux

package supervisor

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// These are the cases that the contract suite cannot bring about: gVisor's queue never overflows, and its host is always sent the changes.
func TestScansAfterLostEventsAndUnsentChanges(t *testing.T) {
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	root, err := os.MkdirTemp("/dev/shm", "workspace")
	check(err)
	defer func() { _ = os.RemoveAll(root) }()
	w := newWorkspace(root, sandbox.DefaultLimits())
	want := func(send bool, names ...string) {
		t.Helper()
		c := w.scan()
		got := c.removed
		for _, f := range c.changed {
			got = append(got, f.Name)
		}
		if !slices.Equal(got, names) {
			t.Fatalf("the scan found %q, want %q", got, names)
		}
		if send {
			check(w.send(wire.NewConn(&bytes.Buffer{}, 0), c))
		}
	}
	for _, name := range []string{"a", "b", "c"} {
		check(os.WriteFile(w.path(name), []byte("1"), 0o644))
	}
	want(true, "a", "b", "c")
	check(os.Remove(w.path("c")))
	check(os.WriteFile(w.path("a"), []byte("22"), 0o644))
	want(false, "c", "a")
	want(true, "c", "a")
	want(true)

	var queued int
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	check(err)
	_, err = fmt.Sscan(string(limit), &queued)
	check(err)
	for range min(queued, maxEventBytes/32)/2 + 1 {
		check(unix.Mkdir(w.path("d"), 0o755))
		check(unix.Rmdir(w.path("d")))
	}
	check(os.WriteFile(w.path("b"), []byte("33"), 0o644))
	check(os.WriteFile(w.path("e"), nil, 0o644))
	want(true, "b", "e")
	check(os.WriteFile(w.path("a"), []byte("444"), 0o644))
	want(true, "a")
	if n := w.notifier.take(); len(n.names) > 0 || n.opened {
		t.Errorf("the folder is not watched again, or sending a file counted as the code's use of it: %+v", n)
	}
	_, err = os.ReadFile(w.path("a"))
	if check(err); !w.notifier.take().opened {
		t.Error("the opening of a file went unnoticed")
	}
}
