package local

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const defaultFile = "Qwen/Qwen3-4B-GGUF/Qwen3-4B-Q4_K_M.gguf"

func start(t *testing.T, cfg Config) *Server {
	t.Helper()
	if cfg.CacheDir == "" {
		cfg.CacheDir = t.TempDir()
	}
	s := Start(t.Context(), cfg)
	t.Cleanup(s.Close)
	return s
}

func await(s *Server, reached func(state) bool) state {
	for {
		now, changed := s.status.get()
		if reached(now) || now.err != nil {
			return now
		}
		<-changed
	}
}

// awaitReady waits until the server is ready or has failed.
func awaitReady(s *Server) state { return await(s, func(now state) bool { return now.baseURL != "" }) }

// ask returns the fake's status, and its process id.
func ask(baseURL, key string) (status, pid int) {
	req, _ := http.NewRequest(http.MethodGet, baseURL+"/models", nil)
	req.Header.Set("Authorization", "Bearer "+key)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, 0
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	pid, _ = strconv.Atoi(string(body))
	return resp.StatusCode, pid
}

func TestInstallsDownloadsServesAndStops(t *testing.T) {
	onPath(t, "micromamba")
	hub := newFakeHub(t, map[string]string{defaultFile: weights}, nil)
	var progress strings.Builder
	cfg := Config{CacheDir: t.TempDir(), HubURL: hub.URL + "/", HubToken: "secret", Progress: &progress}
	s := start(t, cfg)
	awaitReady(s)
	url, key, name, err := s.Endpoint(t.Context())
	if err != nil || name != "Qwen3-4B-Q4_K_M" || !strings.HasPrefix(url, "http://127.0.0.1:") || hub.token != "Bearer secret" {
		t.Fatal(url, name, hub.token, err)
	}
	if status, _ := ask(url, ""); status != http.StatusUnauthorized {
		t.Errorf("without the key: %d", status)
	}
	status, pid := ask(url, key)
	if status != http.StatusOK {
		t.Fatalf("with the key: %d", status)
	}
	s.Close()
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the process is still there: %v", err)
	}
	if _, _, _, err := s.Endpoint(t.Context()); err == nil || !strings.Contains(progress.String(), "(100 B)") {
		t.Errorf("after Close: %v; progress:\n%s", err, &progress)
	}

	// From the cache it needs neither the hub nor micromamba, and Endpoint waits for it.
	hub.Close()
	onPath(t)
	if _, again, _, err := start(t, cfg).Endpoint(t.Context()); err != nil || again == key {
		t.Errorf("second start: %v, key %q", err, again)
	}
}

func TestInterruptedDownloadReportsAndResumes(t *testing.T) {
	onPath(t, "llama-server")
	hub := newFakeHub(t, map[string]string{defaultFile: weights}, func(try int, w http.ResponseWriter, r *http.Request) bool {
		if try == 1 {
			sendHalf(w)
			<-r.Context().Done()
		}
		return try == 1
	})
	cfg := Config{CacheDir: t.TempDir(), HubURL: hub.URL}
	first := start(t, cfg)
	await(first, func(now state) bool { return strings.HasSuffix(now.activity, "50%") })
	if _, _, _, err := first.Endpoint(t.Context()); err == nil || !strings.Contains(err.Error(), "still downloading "+defaultFile+" (100 B), 50%") {
		t.Errorf("got %v", err)
	}

	second := start(t, cfg)
	await(second, func(now state) bool { return strings.Contains(now.activity, "under way") })
	first.Close()
	if got := awaitReady(second); got.err != nil || !slices.Equal(hub.downloads(), []string{"", "bytes=50-"}) {
		t.Errorf("%v; downloads %q", got.err, hub.downloads())
	}
}

func TestFailuresNameTheCauseAndTheWayOut(t *testing.T) {
	notAModel := filepath.Join(t.TempDir(), "a.gguf")
	if err := os.WriteFile(notAModel, []byte("text"), 0o600); err != nil {
		t.Fatal(err)
	}
	hub := newFakeHub(t, map[string]string{
		"o/r/config.json": `{"model_type": "gpt2"}`, "o/r/tokenizer.json": "{}", "o/r/tokenizer_config.json": "{}", "o/r/model.safetensors": "x",
	}, nil)
	for _, c := range []struct{ program, model, want string }{
		{"other", "", "neither llama-server nor micromamba"},
		{"llama-server", "", "and the hub refused HuggingFaceTB"},
		{"llama-server", "o/r:absent.gguf", "refused o/r/absent.gguf (403 Forbidden"},
		{"llama-server", "o/r", "cannot be converted"},
		{"llama-server", "models/absent.gguf", "neither a GGUF file that exists"},
		{"llama-server", "o/r:../../x.gguf", "neither a GGUF file that exists"},
		{"llama-server", notAModel, "invalid magic"},
	} {
		onPath(t, c.program)
		s := start(t, Config{Model: c.model, HubURL: hub.URL})
		awaitReady(s)
		if _, _, _, err := s.Endpoint(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "OPENAI_API_BASE") {
			t.Errorf("%q: got %v, want %q", c.model, err, c.want)
		}
	}
}

func TestRepositoryWithoutAFile(t *testing.T) {
	onPath(t, "llama-server")
	hub := newFakeHub(t, map[string]string{"o/r/m-f16.gguf": "no", "o/r/mmproj-Q4_K_M.gguf": "no", "o/r/m-q4_k_m.gguf": weights, "o/r/m-Q8_0.gguf": weights}, nil)
	for _, model := range []string{"o/r", "o/r:q8_0"} {
		if got := awaitReady(start(t, Config{Model: model, HubURL: hub.URL})); got.model != "r" {
			t.Errorf("%s: %+v", model, got)
		}
	}
}

func TestDeadServerIsStartedAgain(t *testing.T) {
	onPath(t, "llama-server")
	s := start(t, Config{HubURL: newFakeHub(t, map[string]string{defaultFile: weights}, nil).URL})
	ready := awaitReady(s)
	_, changed := s.status.get()
	_, pid := ask(ready.baseURL, ready.apiKey)
	if pid == 0 {
		t.Fatal(ready.err)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	<-changed
	awaitReady(s)
	if status, next := ask(ready.baseURL, ready.apiKey); status != http.StatusOK || next == pid {
		t.Errorf("status %d from process %d", status, next)
	}
}

func TestDownloadFaults(t *testing.T) {
	for name, c := range map[string]struct {
		serve func(try int, w http.ResponseWriter, r *http.Request) bool
		want  string
	}{
		"cut": {func(try int, w http.ResponseWriter, _ *http.Request) bool {
			if try == 1 {
				sendHalf(w)
			}
			return try == 1
		}, ""},
		"stalled, then no ranges": {func(try int, w http.ResponseWriter, r *http.Request) bool {
			if r.Header.Del("Range"); try == 1 {
				sendHalf(w)
				<-r.Context().Done()
			}
			return try == 1
		}, ""},
		"corrupt": {func(_ int, w http.ResponseWriter, _ *http.Request) bool {
			_, _ = io.WriteString(w, strings.ToUpper(weights))
			return true
		}, "SHA-256"},
		"down": {func(_ int, w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(http.StatusBadGateway)
			return true
		}, "502"},
	} {
		h := newHub(newFakeHub(t, map[string]string{"o/r/m.gguf": weights}, c.serve).URL, "", newStatus(nil))
		h.stall, h.pause = 2*time.Second, time.Millisecond
		path := filepath.Join(t.TempDir(), "m.gguf")
		err := h.download(t.Context(), "o/r", "m.gguf", path)
		got, _ := os.ReadFile(path)
		if c.want == "" && (err != nil || string(got) != weights) || c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want) || got != nil) {
			t.Errorf("%s: %v, file %q", name, err, got)
		}
	}
}
