package e2b

import (
	"bufio"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sandchain/internal/store/storetest"
	"sandchain/test/servertest"
)

func TestTimeoutsAndTokensOutliveTheServer(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) { testTimeouts(t, "") })
	t.Run("postgres", func(t *testing.T) { testTimeouts(t, storetest.StartPostgres(t).NewDatabase(t)) })
}

func testTimeouts(t *testing.T, database string) {
	const setTimeout, now = "/sandboxes/ID/timeout", `{"timeout": 0}`
	s := servertest.Start(t, "SANDCHAIN_DATABASE_URL="+database)
	const long = `"timeout": 3600`
	doomed, napping := create(t, s, "", "{"+long+"}"), create(t, s, "", `{"autoPause": true, "autoResume": {"enabled": true}, `+long+"}")
	stopping := create(t, s, "", `{"autoPause": true, "autoPauseMemory": false, `+long+"}")
	napping.expect(http.StatusOK, "", post, "/execute", `{"code": "x = 42"}`)
	watcher := napping.expect(http.StatusOK, "", post, "/filesystem.Filesystem/CreateWatcher", `{"path": "."}`)
	once := func() string {
		return gjson.Get(doomed.expect(http.StatusCreated, "", post, "/v2/sandboxes", "{"+long+"}", "Idempotency-Key: a"), "sandboxID").Str
	}
	first := once()

	s.Stop(os.Interrupt)
	s = servertest.StartIn(t, s.DataDir, "SANDCHAIN_DATABASE_URL="+database)
	defer s.Verify()
	doomed.server, napping.server, stopping.server = s.User, s.User, s.User
	if again := once(); again != first {
		t.Errorf("one idempotency key made %s and %s", first, again)
	}
	doomed.expect(http.StatusOK, stopping.id, get, "/v2/sandboxes?limit=2", "")
	isDeleted := func(b sandbox) func() bool {
		return func() bool { return s.Do(get, "/v1/workspaces/"+b.id, "").Status == http.StatusNotFound }
	}

	doomed.expect(http.StatusNoContent, "", post, setTimeout, now)
	doomed.expect(http.StatusBadGateway, "was not found", post, "/execute", `{"code": "1"}`)
	doomed.expect(http.StatusNotFound, "", post, "/v2/sandboxes/ID/connect", "")
	servertest.Eventually(t, "the workspace is deleted", isDeleted(doomed))

	// The pause at a timeout does not wait for a cell.
	cell := napping.open("/execute", `{"code": "import time; print(x); time.sleep(1000)"}`)
	defer cell.Body.Close()
	awaitText(t, cell, "42")
	napping.expect(http.StatusNoContent, "", post, setTimeout, now)
	napping.expect(http.StatusOK, `"state":"paused"`, get, "/sandboxes/ID", "")
	servertest.Eventually(t, "the workspace is paused", func() bool { return s.State(napping.id).State == "paused" })
	napping.expect(http.StatusOK, `"text":"42"`, post, "/execute", `{"code": "open('later', 'w').close(); x"}`)
	servertest.Eventually(t, "the watcher has seen the file", func() bool {
		return strings.Contains(napping.expect(http.StatusOK, "", post, "/filesystem.Filesystem/GetWatcherEvents", watcher), "later")
	})

	stopping.expect(http.StatusOK, "", post, "/execute", `{"code": "x = open('a', 'w').write('kept')"}`)
	stopping.expect(http.StatusNoContent, "", post, setTimeout, now)
	stopping.expect(http.StatusBadGateway, "paused", get, "/health", "")
	stopping.expect(http.StatusCreated, "", post, "/v2/sandboxes/ID/connect", "")
	stopping.expect(http.StatusOK, "NameError", post, "/execute", `{"code": "x"}`)
	stopping.expect(http.StatusOK, "kept", get, "/files?path=a", "")
	stopping.expect(http.StatusNoContent, "", http.MethodPut, "/sandboxes/ID/paused-retention", `{"pausedRetentionSeconds": 0}`)
	stopping.expect(http.StatusNoContent, "", post, setTimeout, now)
	servertest.Eventually(t, "the paused workspace is deleted", isDeleted(stopping))
}

// awaitText reads a stream until it has held a text.
func awaitText(t *testing.T, response *http.Response, text string) {
	t.Helper()
	for seen, body := "", bufio.NewReader(response.Body); !strings.Contains(seen, text); {
		next, err := body.ReadString('}')
		if seen += next; err != nil {
			t.Fatalf("%v, after %q", err, seen)
		}
	}
}

func TestAClientThatGoesAwayLeavesNoStream(t *testing.T) {
	s := serve(t, "SANDCHAIN_IDLE_TIMEOUT=2s")
	b := create(t, s, "", `{"timeout": 3600}`)
	for _, request := range []struct{ path, body, header, first string }{
		{"/process.Process/Start", frame(`{"process": {"cmd": "sleep", "args": ["1000"]}, "tag": "a"}`), stream, "pid"},
		{"/process.Process/Connect", frame(`{"process": {"tag": "a"}}`), stream, "pid"},
		{"/filesystem.Filesystem/WatchDir", frame(`{"path": "."}`), stream, "start"},
		{"/execute", `{"code": "import time; x = 42; print(x); time.sleep(1000)"}`, "Accept: */*", "42"},
	} {
		response := b.open(request.path, request.body, request.header)
		awaitText(t, response, request.first)
		response.Body.Close()
	}
	// Any stream or cell that was left would keep the workspace from being idle.
	servertest.Eventually(t, "the workspace is paused for being idle", func() bool { return s.State(b.id).State == "paused" })
	b.expect(http.StatusOK, `"state":"running"`, get, "/sandboxes/ID", "")
	b.expect(http.StatusOK, `"text":"42"`, post, "/execute", `{"code": "x"}`)
	b.expect(http.StatusOK, "{}", post, "/process.Process/SendSignal", `{"process": {"tag": "a"}, "signal": "SIGNAL_SIGKILL"}`)
}

func TestATenantsLimitsHold(t *testing.T) {
	s := serve(t)
	b := create(t, s, newKey(t, s, "research"), `{"timeout": 3600}`)
	limit := func(flags ...string) {
		if out := s.Run(append([]string{"tenants", "set", "research"}, flags...)...); out.Code != 0 {
			t.Fatal(out.Stderr)
		}
	}
	limit("--max-timeout", "1s")
	b.expect(http.StatusOK, "TimeoutError", post, "/execute", `{"code": "import time; time.sleep(1000)"}`)
	b.expect(http.StatusOK, "time limit", post, "/process.Process/Start", frame(`{"process": {"cmd": "sleep", "args": ["1000"]}}`), stream, "Connect-Timeout-Ms: 1000000")
	limit("--daily-seconds", "1")
	b.expect(http.StatusTooManyRequests, "today's", post, "/execute", `{"code": "1"}`)
	b.expect(http.StatusOK, "resource_exhausted", post, "/process.Process/Start", frame(`{"process": {"cmd": "true"}}`), stream)
}
