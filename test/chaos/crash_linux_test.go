package chaos

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"sandchain/internal/function"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func TestConnectionsOutliveACrash(t *testing.T) {
	t.Parallel()
	w := newCallCounter(t)
	s := servertest.Start(t, w.Env)
	code := w.code("closed", "try: urllib.request.urlopen('http://unlisted.invalid')\nexcept OSError: pass\n") +
		"import os, time\nwhile not os.path.exists('never'): time.sleep(0.2); urllib.request.urlopen('" + w.url + "/later').close()"
	run := s.Begin(event.CodeRequested, event.CodeRequest{Code: code, TimeoutSeconds: 240})
	servertest.Eventually(t, "it has connected", func() bool { return w.count("later") > 1 })
	defer w.hold()()
	servertest.Eventually(t, "a connection is open", func() bool { return w.holding() == 1 })
	s.Stop(os.Kill)

	s = servertest.StartIn(t, s.DataDir)
	defer s.Verify()
	result := servertest.As[event.Result](t, []byte(s.Follow(run, nil).Result))
	got := result.Connections
	if result.Status != event.StatusUnknown || len(got) != 2+w.count("later") {
		t.Fatalf("%+v", result)
	}
	if closed, refused, open := got[0], got[1], got[len(got)-1]; closed.BytesSent == 0 || closed.BytesReceived == 0 || closed.Error != "" ||
		refused.Allowed || refused.Host != "unlisted.invalid" || !open.Allowed || !strings.Contains(open.Error, "not counted") {
		t.Errorf("%+v", got)
	}
	if meta := s.Get("/v1/executions/" + result.ExecutionID + ".meta.json"); !strings.Contains(meta, "unlisted.invalid") {
		t.Error(meta)
	}
}

func TestABrokerThatHangsHoldsUpNeitherAdmissionNorTheSweeper(t *testing.T) {
	t.Parallel()
	done := make(chan struct{})
	hanging := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-done }))
	defer hanging.Close()
	defer close(done)
	env := []string{"PORT=127.0.0.1:0", "K_SINK=" + hanging.URL, "SANDCHAIN_RUN_TIMEOUT=1s"}
	u := servertest.NewUser(t, servertest.Launch(t, servertest.Command(t, env, "function", function.Gateway)).URL, "")
	// Were each ending published in turn, the last of these would wait for longer than any test does.
	runs := make(chan string)
	for range 40 {
		go func() { runs <- u.Begin(event.CodeRequested, event.CodeRequest{Code: "1"}) }()
	}
	var all []string
	for range 40 {
		all = append(all, <-runs)
	}
	servertest.Eventually(t, "every run has ended", func() bool { return u.Metrics()["sandchain_open_runs"] == 0 })
	for _, run := range all {
		if reply := u.Get("/v1/runs/" + run); !strings.Contains(reply, "deadline") {
			t.Error(reply)
		}
	}
}

func TestADroppedConnectionIsNotTakenForTampering(t *testing.T) {
	t.Parallel()
	proxy := storetest.StartPostgres(t).NewProxy(t, 0)
	env := "SANDCHAIN_DATABASE_URL=" + proxy.URL
	s := servertest.Start(t, env)
	s.Exec("", "1")
	// Each is in a statement that only verification sends.
	for _, text := range []string{"set_config", "FROM record_entries WHERE", "FROM artifacts WHERE", "FROM chunks WHERE", "parent_id = $2", "data, digest FROM events"} {
		proxy.DropAt.Store(&text)
		if reply := s.Do(http.MethodGet, "/v1/record", ""); reply.Status != http.StatusServiceUnavailable || proxy.DropAt.Load() != nil {
			t.Fatalf("dropped at %s: %+v", text, reply)
		}
		proxy.DropAt.Store(&text)
		if out := s.Run("audit", "verify"); out.Code == 0 || !strings.Contains(out.Stderr, "could not be read") || strings.Contains(out.Stderr, "does not verify") {
			t.Errorf("the command, dropped at %s: %+v", text, out)
		}
	}
	servertest.Eventually(t, "it verifies", func() bool { return strings.Contains(s.Get("/v1/record"), `"verified"`) })
}
