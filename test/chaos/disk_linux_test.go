package chaos

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func TestWritingMoreThanTheDiskHoldsRefusesOnlyThatWrite(t *testing.T) {
	t.Parallel()
	p, _ := serveOnSmallDisk(t, 32<<20)
	u := servertest.NewUser(t, p.URL, "")
	serving := func(when string) {
		t.Helper()
		u.Get("/readyz")
		u.Put("other", "f", strings.Repeat(when, 1000))
		if result := u.Exec("other", "open('g', 'w').write(open('f').read() * 2)"); result.Status != event.StatusOK || len(result.Files) != 1 {
			t.Fatalf("%s: %+v", when, result)
		}
	}
	random := func(size int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }

	_, err := u.Client.Upload(t.Context(), "w", "big", random(40<<20), 40<<20)
	if p, ok := errors.AsType[*client.Error](err); !ok || p.StatusCode != http.StatusInsufficientStorage || !strings.Contains(p.Detail, "disk has no space") {
		t.Errorf("an upload: %v", err)
	}
	serving("after an upload")

	u.Put("w", "big", "stored")
	result := u.Exec("w", "import os; open('big', 'wb').write(os.urandom(40 << 20)); open('small', 'w').write('kept'); x = 7")
	if result.Limit != "disk" || !strings.Contains(result.Reason, `"big" was not saved`) || len(result.Files) != 1 || result.Files[0].Name != "small" {
		t.Fatalf("one large file: %+v", result)
	}
	if next := u.Exec("w", "x, open('big').read(), open('small').read()"); next.Stdout != "(7, 'stored', 'kept')\n" {
		t.Errorf("the workspace afterwards: %+v", next)
	}
	serving("after code")

	if _, err := u.Client.Upload(t.Context(), "w", "fits", random(10<<20), 10<<20); err != nil {
		t.Errorf("the space of what was refused is not free again: %v", err)
	}
	result = u.Exec("many", "import os\nfor i in range(400): open(str(i), 'wb').write(os.urandom(100_000))")
	if !strings.Contains(result.Reason, fmt.Sprintf("Nor were %d more", 399-len(result.Files))) {
		t.Errorf("many small files: %d were saved: %s", len(result.Files), result.Reason)
	}
	serving("after many files")
}

func TestAFileThatWaitsForSpaceCanBeCancelled(t *testing.T) {
	t.Parallel()
	const size = 24 << 20
	w := newCallCounter(t)
	p, inside := serveOnSmallDisk(t, size, w.Env)
	u, release := servertest.NewUser(t, p.URL, ""), w.hold()
	code := w.code("file", "import os; open('f', 'wb').write(os.urandom(90 << 20))\n"+w.code("written", "pass"))
	run := u.Begin(event.CodeRequested, event.CodeRequest{Code: code, TimeoutSeconds: 240})
	servertest.Eventually(t, "it is running", func() bool { return w.holding() == 1 })
	filler := filepath.Join(inside, "filler")
	if err := os.WriteFile(filler, make([]byte, size), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal("the disk did not fill: ", err)
	}
	// This is less than the reserve, so the outage goes on, but a cancel can be stored.
	if info, err := os.Stat(filler); err != nil || os.Truncate(filler, info.Size()-1<<20) != nil {
		t.Fatal(err)
	}
	release()
	servertest.Eventually(t, "the file is written", func() bool { return w.count("written") == 1 })
	if reply := u.Do(http.MethodPost, "/v1/runs/"+run+"/cancel", ""); reply.Status != http.StatusAccepted {
		t.Fatal(reply)
	}
	if result := servertest.As[event.Result](t, []byte(u.Follow(run, nil).Result)); result.Status == event.StatusUnknown || len(result.Files) > 0 {
		t.Errorf("%+v", result)
	}
}

func TestWithNoSpaceForASnapshotAnAskedPauseFailsAndAnAutomaticOneStops(t *testing.T) {
	t.Parallel()
	p, _ := serveOnSmallDisk(t, 32<<20, "SANDCHAIN_MAX_SANDBOXES=1")
	u := servertest.NewUser(t, p.URL, "")
	u.Exec("w", "x = 7; open('f', 'w').write('kept')")
	for route, body := range map[string]string{"w/pause": "", "w/fork": `{"name": "fork"}`} {
		if reply := u.Workspace(http.StatusInsufficientStorage, http.MethodPost, route, body); !strings.Contains(reply, "no space for a snapshot") {
			t.Error(reply)
		}
	}
	if result := u.Exec("w", "x"); result.Stdout != "7\n" || u.Do(http.MethodGet, "/v1/workspaces/fork", "").Status != http.StatusNotFound {
		t.Errorf("after the refusals: %+v", result)
	}
	u.Exec("other", "1")
	if result := u.Exec("w", "open('f').read()"); result.Stdout != "'kept'\n" || !result.StateReset || !strings.Contains(result.Reason, "no space") {
		t.Errorf("after it gave way: %+v", result)
	}
}
