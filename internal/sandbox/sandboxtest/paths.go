// This file tests files by their paths, and the saving of what changes outside any execution.

package sandboxtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"sandchain/internal/sandbox"
)

func testPaths(t *testing.T, backend sandbox.Backend) {
	w, ctx := claim(t, backend), t.Context()
	read := func(path string) string {
		file := must(w.ReadFile(ctx, path))(t)
		defer func() { _ = file.Close() }()
		return string(must(io.ReadAll(file))(t))
	}
	large := strings.Repeat("\x00\xff売", 300_000)
	if e := must(w.WriteFile(ctx, "/tmp/a b/é.bin", int64(len(large)), strings.NewReader(large)))(t); e.Type != "file" || e.Size != int64(len(large)) || e.Mode != 0o644 {
		t.Errorf("%+v", e)
	}
	must(w.MakeFolder(ctx, "d/e"))(t)
	if e := must(w.Move(ctx, "/tmp/a b", "/home/user/d/moved"))(t); e.Type != "folder" || read("d/moved/é.bin") != large || !strings.Contains(read("/proc/meminfo"), "MemTotal") {
		t.Errorf("after a move to another file system: %+v", e)
	}
	w.ending(t, w.start(t, "ln -s /usr d/link; mkfifo /tmp/pipe; truncate -s 200M /tmp/huge", sandbox.Process{}))
	for depth, want := range map[int]string{1: "e folder,link link/usr,moved folder,", 3: "e folder,link link/usr,moved folder,moved/é.bin file,"} {
		var got string
		for _, e := range must(w.List(ctx, "d", depth))(t) {
			got += strings.TrimPrefix(e.Path, "/workspace/d/") + " " + e.Type + e.Target + ","
		}
		if got != want {
			t.Errorf("to depth %d: %s", depth, got)
		}
	}
	failure := func(_ any, err error) error { return err }
	wantCause(t, failure(w.MakeFolder(ctx, "d/e")), sandbox.Exists, "d/e")
	wantCause(t, failure(w.List(ctx, "d/moved/é.bin", 1)), sandbox.Invalid, "not a folder")
	wantCause(t, failure(w.List(ctx, "absent", 1)), sandbox.NotFound, "absent")
	wantCause(t, failure(w.ReadFile(ctx, "/tmp/pipe")), sandbox.Invalid, "regular")
	wantCause(t, failure(w.ReadFile(ctx, "/tmp/huge")), sandbox.TooLarge, "SANDCHAIN_MAX_FILE")
	wantCause(t, failure(w.ReadFile(ctx, "/proc/self/environ")), sandbox.Denied, "")
	wantCause(t, failure(w.WriteFile(ctx, "/usr/x", 0, nil)), sandbox.Denied, "/usr/x")
	wantCause(t, failure(w.WriteFile(ctx, "d/moved/é.bin", 1<<40, nil)), sandbox.NoSpace, "SANDCHAIN_MAX_WORKSPACE")
	must(0, w.Remove(ctx, "d"))(t)
	wantCause(t, failure(w.Stat(ctx, "d")), sandbox.NotFound, "")
	wantCause(t, w.Remove(ctx, "d"), sandbox.NotFound, "")
}

func testWatch(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var seen []string
	err := w.Watch(ctx, ".", true, func(c sandbox.Change) error {
		switch seen = append(seen, c.Type+" "+c.Name); c {
		case sandbox.Change{}:
			w.print(t, "!mkdir -p a/b && touch a/b/c")
		case sandbox.Change{Name: "a/b/c", Type: "create"}:
			w.print(t, "!rm -f a/b/c")
		case sandbox.Change{Name: "a/b/c", Type: "remove"}:
			return errSeen
		}
		return nil
	})
	if !errors.Is(err, errSeen) || strings.Contains(fmt.Sprint(seen), sandbox.HistoryDir) {
		t.Errorf("%v, after %q", err, seen)
	}
}

func testSave(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	w.put("given", "one")
	w.put("doomed", "x")
	if before := must(w.Status(t.Context()))(t); before.Synced || len(w.save(t).Changed) > 0 || !must(w.Status(t.Context()))(t).Synced {
		t.Error("the first save should only put the files in, and say so")
	}
	w.ending(t, w.start(t, "cp given made; rm doomed", sandbox.Process{}))
	w.reconnect(t, backend)
	w.put("uploaded", "two")
	if o := w.save(t); len(o.Changed) != 1 || string(w.blobs.Bytes(o.Changed[0])) != "one" || !slices.Equal(o.Removed, []string{"doomed"}) {
		t.Errorf("%+v", o)
	}
	if o := w.execute(t.Context(), t, w.execution("!cat made uploaded")); o.Stdout != "onetwo" || len(o.Changed) > 0 {
		t.Errorf("%+v", o)
	}
}
