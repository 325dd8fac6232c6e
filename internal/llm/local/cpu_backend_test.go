package local

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

// serveGGML replaces the source archive with a small one, and returns a count of its downloads.
func serveGGML(t *testing.T) *atomic.Int32 {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	for _, name := range []string{"include/ggml.h", "src/ggml.c", "src/ggml-cpu/ops.cpp", "src/ggml-cpu/arch/x86/quants.c", "src/ggml-cpu/arch/arm/quants.c"} {
		if err := files.WriteHeader(&tar.Header{Name: "p/vendor/llama.cpp/ggml/" + name}); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(files.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	var downloads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		_, _ = w.Write(archive.Bytes())
	}))
	original := ggmlSource
	t.Cleanup(func() { server.Close(); ggmlSource, cpuInfoPath = original, os.DevNull })
	t.Setenv("PIP_INDEX_URL", server.URL)
	ggmlSource.sha256 = fmt.Sprintf("%x", sha256.Sum256(archive.Bytes()))
	return &downloads
}

// fakePipDownload stands in for pip: it gets the archive from the user's mirror, and checks the pinned digest.
func fakePipDownload(requirements, dest string) error {
	resp, err := http.Get(os.Getenv("PIP_INDEX_URL"))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	archive, _ := io.ReadAll(resp.Body) // a failed read fails the comparison below
	pinned, _ := os.ReadFile(requirements)
	if string(pinned) != fmt.Sprintf("llama-cpp-python==%s --hash=sha256:%x\n", ggmlSource.version, sha256.Sum256(archive)) {
		return errors.New("the hashes do not match")
	}
	return os.WriteFile(filepath.Join(dest, "llama_cpp_python-"+ggmlSource.version+".tar.gz"), archive, 0o644)
}

// preloadedOn serves a model on a processor with the given features. It returns llama-server's LD_PRELOAD, and what
// the user was told.
func preloadedOn(t *testing.T, cache, features string) (library, progress string) {
	t.Helper()
	t.Setenv("LD_PRELOAD", "")
	cpuInfoPath = filepath.Join(t.TempDir(), "cpuinfo")
	if err := os.WriteFile(cpuInfoPath, []byte("processor\t: 0\nflags\t\t: "+features+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var told strings.Builder
	s := start(t, Config{CacheDir: cache, HubURL: newFakeHub(t, map[string]string{defaultFile: weights}, nil).URL, Progress: &told})
	ready := awaitReady(s)
	resp, err := http.Get(strings.TrimSuffix(ready.baseURL, "/v1") + "/health")
	if err != nil {
		t.Fatal(err, ready.err)
	}
	resp.Body.Close()
	s.Close()
	return resp.Header.Get("Preloaded"), told.String()
}

func TestCPUBackendIsCompiledOnceForEachProcessor(t *testing.T) {
	onPath(t, "micromamba")
	downloads, cache := serveGGML(t), t.TempDir()
	first, progress := preloadedOn(t, cache, "sse2 ssse3 avx avx2 avx512f")
	if first == "" || !exists(filepath.Join(cache, "llama.cpp-"+llamaBuild, "lib", first)) {
		t.Fatalf("preloaded %q\n%s", first, progress)
	}
	if again, _ := preloadedOn(t, cache, "sse2 ssse3 avx avx2 avx512f"); again != first || downloads.Load() != 1 {
		t.Errorf("the same processor got %q, after %d downloads", again, downloads.Load())
	}
	if other, _ := preloadedOn(t, cache, "sse2 ssse3 avx avx2"); other == first || other == "" {
		t.Errorf("a processor without AVX-512 got %q", other)
	}
	if none, _ := preloadedOn(t, cache, "sse2"); none != "" {
		t.Errorf("a processor with only SSE2 got %q", none)
	}
	if left, _ := filepath.Glob(filepath.Join(cache, "*", "lib", "*.build")); len(left) > 0 {
		t.Errorf("left %v", left)
	}
	onPath(t, "llama-server", "micromamba")
	if own, _ := preloadedOn(t, cache, "sse2 ssse3 avx avx2"); own != "" {
		t.Errorf("the user's own llama-server got %q", own)
	}
}

func TestFailedCompilationLeavesTheGenericLibrary(t *testing.T) {
	for cause, fault := range map[string]func(t *testing.T){
		"hashes do not match": func(*testing.T) { ggmlSource.sha256 = "another" },
		"undefined symbol":    func(t *testing.T) { t.Setenv("FAKE_LOAD_ERROR", "undefined symbol") },
	} {
		t.Run(cause, func(t *testing.T) {
			onPath(t, "micromamba")
			serveGGML(t)
			fault(t)
			if library, progress := preloadedOn(t, t.TempDir(), "ssse3 avx"); library != "" || !strings.Contains(progress, cause) {
				t.Errorf("preloaded %q\n%s", library, progress)
			}
		})
	}
}

func TestOnlyTheX86BackendIsCompiled(t *testing.T) {
	serveGGML(t)
	onPath(t, "python")
	dir := t.TempDir()
	sources, err := downloadGGML(t.Context(), "python", dir)
	if want := []string{"src/ggml-cpu/ops.cpp", "src/ggml-cpu/arch/x86/quants.c"}; !slices.Equal(sources, want) || !exists(filepath.Join(dir, "include", "ggml.h")) {
		t.Errorf("got %q, %v", sources, err)
	}
}
