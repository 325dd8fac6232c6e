package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/cobra"

	"sandchain/pkg/event"
)

type streamedEvent struct {
	kind string
	data any
}

// scriptedServer answers every request for a run with the same events. A file's content is its URL.
type scriptedServer struct {
	*http.ServeMux
	mu       sync.Mutex
	requests []string
}

func serveScript(t *testing.T, events ...streamedEvent) *scriptedServer {
	s := &scriptedServer{ServeMux: http.NewServeMux()}
	s.HandleFunc("POST /v1/events", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/v1/runs/r1")
		w.WriteHeader(http.StatusAccepted)
	})
	s.HandleFunc("/v1/runs/r1/events", func(w http.ResponseWriter, _ *http.Request) {
		for i, e := range events {
			data, _ := json.Marshal(e.data)
			fmt.Fprintf(w, "id: %d\nevent: %s\ndata: %s\n\n", i+1, strings.TrimPrefix(e.kind, event.Prefix), data)
		}
	})
	s.HandleFunc("GET /v1/runs/r1", func(w http.ResponseWriter, _ *http.Request) {
		last := events[len(events)-1]
		_ = json.NewEncoder(w).Encode(map[string]any{"id": "r1", "status": "done", "type": last.kind, "result": last.data})
	})
	s.HandleFunc("/v1/workspaces/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
	s.HandleFunc("GET /v1/files/", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Path) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, r.Method+" "+r.URL.RequestURI()+" "+string(body))
		s.mu.Unlock()
		s.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Setenv("SANDCHAIN_SERVER", server.URL)
	t.Setenv("SANDCHAIN_API_KEY", "")
	return s
}

func (s *scriptedServer) wantRequest(t *testing.T, parts ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.requests, func(r string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(r, part) })
	}) {
		t.Errorf("no request with %q among %q", parts, s.requests)
	}
}

func scriptedFile(name, version string) event.File {
	url := "/v1/files/" + version
	return event.File{Name: name, URL: url, Size: int64(len(url)), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(url)))}
}

func runRemote(ctx context.Context, cmd *cobra.Command, stdin string, args ...string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	cmd.SetArgs(append([]string{}, args...))
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	cmd.SetErr(&errOut)
	cmd.SilenceErrors = true
	err = cmd.ExecuteContext(ctx)
	return out.String(), errOut.String(), err
}

func writeLocalFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRemoteErrorsNameTheRemedy(t *testing.T) {
	s := serveScript(t)
	s.HandleFunc("/v1/executions", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer right" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"detail": "status is unknown\u001b[2J"}`)
	})
	for key, want := range map[string]string{"": "set SANDCHAIN_API_KEY", "wrong": "refused the key", "right\n": `status is unknown\x1b[2J (HTTP 400)`} {
		t.Setenv("SANDCHAIN_API_KEY", key)
		if _, _, err := runRemote(t.Context(), historyCommand(), ""); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("key %q: got %v, want %q", key, err, want)
		}
	}
	down := httptest.NewServer(nil)
	down.Close()
	if _, _, err := runRemote(t.Context(), askCommand(), "", "--server", down.Listener.Addr().String(), "hi"); !strings.Contains(fmt.Sprint(err), "no server answers at "+down.URL) {
		t.Errorf("got %v", err)
	}
}

func TestInterruptCancelsTheRun(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	s := serveScript(t)
	s.HandleFunc("GET /v1/runs/r1/events", func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
	})
	s.HandleFunc("POST /v1/runs/r1/cancel", func(http.ResponseWriter, *http.Request) {})
	if _, stderr, err := runRemote(ctx, execCommand(), "while True: pass", "-"); err != exitInterrupted || !strings.Contains(stderr, "Cancelled run r1") {
		t.Errorf("got %v, %q", err, stderr)
	}
	s.wantRequest(t, "POST /v1/runs/r1/cancel")
}

func TestControlCharactersAreMadeHarmless(t *testing.T) {
	const text = "\x1b[31mé\x1b[0m\t\x1b]52;c;eA==\a\u009b\u202e\bx\ry\r\n"
	if got, want := safeOutput(text), "é\t"+`\x1b]52;c;eA==\a\u009b\u202e\bx`+"\ry\r\n"; got != want {
		t.Errorf("safeOutput: got %q, want %q", got, want)
	}
	if got := safeText(text); strings.ContainsAny(got, "\x1b\a\u009b\u202e\b\r") {
		t.Errorf("safeText: got %q", got)
	}
	var printed strings.Builder
	var back string
	if err := printSafeJSON(&printed, text); err != nil || strings.ContainsAny(printed.String(), "\x1b\u009b\u202e") ||
		json.Unmarshal([]byte(printed.String()), &back) != nil || back != text {
		t.Errorf("printSafeJSON: got %q, %v", &printed, err)
	}
}
