package local

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// TestMain lets the test binary stand in for the programs that a Server runs.
func TestMain(m *testing.M) {
	arg := func(flag string) string { return os.Args[slices.Index(os.Args, flag)+1] }
	switch filepath.Base(os.Args[0]) {
	case "gcc", "g++":
		if os.WriteFile(arg("-o"), nil, 0o644) != nil {
			os.Exit(1)
		}
	case "python":
		if err := fakePipDownload(arg("--requirement"), arg("--dest")); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	case "llama-server":
		if slices.Contains(os.Args, "--version") {
			if os.Getenv("FAKE_LOAD_ERROR") != "" {
				fmt.Fprintln(os.Stderr, os.Getenv("FAKE_LOAD_ERROR"))
				os.Exit(1)
			}
			return
		}
		weights, _ := os.ReadFile(arg("--model"))
		if !strings.HasPrefix(string(weights), "GGUF") || !slices.Contains(os.Args, "--jinja") {
			fmt.Fprintln(os.Stderr, "error loading model: invalid magic")
			os.Exit(1)
		}
		panic(http.ListenAndServe(arg("--host")+":"+arg("--port"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/health" && r.Header.Get("Authorization") != "Bearer "+os.Getenv("LLAMA_API_KEY") {
				w.WriteHeader(http.StatusUnauthorized)
			}
			w.Header().Set("Preloaded", os.Getenv("LD_PRELOAD"))
			fmt.Fprint(w, os.Getpid())
		})))
	case "micromamba":
		self, _ := os.Executable()
		bin := filepath.Join(arg("--prefix"), "bin")
		for _, name := range []string{"llama-server", "gcc", "g++", "python"} {
			if os.MkdirAll(bin, 0o755) != nil || os.Symlink(self, filepath.Join(bin, name)) != nil {
				os.Exit(1)
			}
		}
	default:
		cpuInfoPath = os.DevNull // so that only a test that describes a processor compiles for it
		os.Exit(m.Run())
	}
}

// onPath leaves only the named fakes on PATH.
func onPath(t *testing.T, programs ...string) {
	t.Helper()
	dir := t.TempDir()
	self, _ := os.Executable()
	for _, name := range programs {
		if err := os.Symlink(self, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir)
}

// fakeHub redirects downloads to a second server, as the real hub does. It refuses what it does not have.
type fakeHub struct {
	*httptest.Server
	mu sync.Mutex
	// ranges has the Range header of each download; token, the Authorization that the hub was last sent.
	ranges []string
	token  string
}

// newFakeHub serves files by owner/repo/name. If intercept is set and returns true, it has served a download.
func newFakeHub(t *testing.T, files map[string]string, intercept func(try int, w http.ResponseWriter, r *http.Request) bool) *fakeHub {
	h := &fakeHub{}
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token left the hub")
		}
		h.mu.Lock()
		h.ranges = append(h.ranges, r.Header.Get("Range"))
		try := len(h.ranges)
		h.mu.Unlock()
		if intercept == nil || !intercept(try, w, r) {
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(files[r.URL.Path[1:]]))
		}
	}))
	t.Cleanup(storage.Close)
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		h.token = r.Header.Get("Authorization")
		h.mu.Unlock()
		if repo, ok := strings.CutPrefix(r.URL.Path, "/api/models/"); ok {
			var siblings []any
			for name := range files {
				siblings = append(siblings, map[string]string{"rfilename": strings.TrimPrefix(name, repo+"/")})
			}
			_ = json.NewEncoder(w).Encode(map[string]any{"siblings": siblings})
			return
		}
		name := strings.Replace(r.URL.Path[1:], "/resolve/main", "", 1)
		if files[name] == "" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(files[name]))))
		w.Header().Set("X-Linked-Size", strconv.Itoa(len(files[name])))
		http.Redirect(w, r, storage.URL+"/"+name, http.StatusFound)
	}))
	t.Cleanup(h.Close)
	return h
}

func (h *fakeHub) downloads() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.ranges)
}

// sendHalf starts a reply of 100 bytes, and does not finish it.
func sendHalf(w http.ResponseWriter) {
	w.Header().Set("Content-Length", "100")
	fmt.Fprint(w, weights[:50])
	w.(http.Flusher).Flush()
}

var weights = "GGUF" + strings.Repeat("abcdefgh", 12)
