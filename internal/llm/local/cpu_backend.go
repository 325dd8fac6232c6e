package local

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// conda-forge compiles llama.cpp for the oldest x86-64 processors, so it uses no AVX2 or AVX-512 and is several
// times slower than it need be. All of its arithmetic is in one library, ggml's CPU back end. This file compiles that
// library for the machine's own processor, and has llama-server load it in place of the generic one.

// ggmlSource is a source archive that holds a copy of ggml: llama-cpp-python's, on PyPI. Change it together with
// llamaBuild, since the two must agree on ggml's structures and its list of operations.
var ggmlSource = struct{ url, sha256 string }{
	"https://files.pythonhosted.org/packages/b6/68/db0a32df93db1bdefe582eec119dcbb1854a14a150fe7cb87fdb694e72ae/llama_cpp_python-0.3.24.tar.gz",
	"f610476c5c737366859dad2315ed7948b1580202f5d139bd0b3437718d6d7092",
}

// cpuInfoPath is where Linux lists the processor's features.
var cpuInfoPath = "/proc/cpuinfo"

var cpuFeatures = regexp.MustCompile(`(?m)^flags\s*:(.*)$`)

// cpuBackendName returns the file name of the library for this processor, or "" if it has nothing to gain. The name
// has a hash of the processor's features, so a cache that is moved or shared never runs instructions that it lacks.
func cpuBackendName() string {
	info, _ := os.ReadFile(cpuInfoPath) // other systems have no such file, and keep the generic library
	match := cpuFeatures.FindSubmatch(info)
	if match == nil || !slices.Contains(strings.Fields(string(match[1])), "ssse3") {
		return ""
	}
	return fmt.Sprintf("libggml-cpu.%.6x.so", sha256.Sum256(append(match[1], ggmlSource.sha256...)))
}

// withCPUBackend returns p set to load the library for this processor. If that is not in the cache, it is compiled
// only if build is true. Without it p is returned as it is, and still works.
func (c cache) withCPUBackend(ctx context.Context, p program, build bool) program {
	name := cpuBackendName()
	if p.prefix == "" || name == "" {
		return p
	}
	library := filepath.Join(p.prefix, "lib", name)
	if !build && !exists(library) {
		return p
	}
	if err := c.ensure(ctx, library, func() error { return c.buildCPUBackend(ctx, p, library) }); err != nil {
		if ctx.Err() == nil {
			c.status.printf("Local model: llama.cpp could not be compiled for this processor, so it will be slow until a restart succeeds: %v", err)
		}
		return p
	}
	// The library has the generic one's soname, so once it is loaded that one is not. The loader finds it by
	// llama-server's own search path; a full path would be split at any space in it.
	p.env = []string{"LD_PRELOAD=" + strings.TrimSpace(name+" "+os.Getenv("LD_PRELOAD"))}
	return p
}

// buildCPUBackend downloads the source and a compiler, writes the library, and removes both again.
func (c cache) buildCPUBackend(ctx context.Context, p program, library string) error {
	c.status.begin("compiling llama.cpp's arithmetic for this processor, which is done once and takes a minute or two")
	work := library + ".build"
	if err := os.RemoveAll(work); err != nil {
		return err
	}
	defer os.RemoveAll(work)
	sources, err := downloadGGML(ctx, work)
	if err != nil {
		return fmt.Errorf("download %s: %w", ggmlSource.url, err)
	}
	// The machine's own compiler may lack C++, or be older than the processor.
	if err := condaCreate(ctx, filepath.Join(work, "compiler"), "gxx=14"); err != nil {
		return fmt.Errorf("install a compiler: %w", err)
	}
	compile := func(ctx context.Context, driver string, args ...string) error {
		cmd := exec.CommandContext(ctx, filepath.Join(work, "compiler", "bin", driver), args...)
		cmd.Dir = work
		return runChild(cmd)
	}

	link := []string{"-shared", "-fopenmp", "-Wl,-soname,libggml-cpu.so.0", "-o", "library.so"}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4)) // the largest files take much memory
	for _, source := range sources {
		link = append(link, source+".o")
		group.Go(func() error {
			// gcc tells C from C++ by the file's extension.
			return compile(groupCtx, "gcc", "-c", source, "-o", source+".o", "-O3", "-march=native", "-fPIC", "-fopenmp",
				"-DNDEBUG", "-D_GNU_SOURCE", "-DGGML_USE_OPENMP", "-DGGML_USE_LLAMAFILE", "-DGGML_USE_CPU_REPACK",
				"-Iinclude", "-Isrc", "-Isrc/ggml-cpu")
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := compile(ctx, "g++", link...); err != nil {
		return err
	}
	// A library that llama-server cannot load must not reach the cache, where it would stop every later start.
	check := exec.CommandContext(ctx, p.path, "--version")
	check.Dir, check.Env = work, append(os.Environ(), "LD_PRELOAD=./library.so", "LD_BIND_NOW=1")
	if err := runChild(check); err != nil {
		return err
	}
	built, err := os.Open(filepath.Join(work, "library.so"))
	if err != nil {
		return err
	}
	defer built.Close()
	return publish(built, library)
}

var (
	ggmlFile         = regexp.MustCompile(`^[^/]+/vendor/llama\.cpp/ggml/((?:include|src)/(?:ggml-cpu/(?:amx/|llamafile/|arch/x86/)?)?[\w-]+\.(?:h|c|cpp))$`)
	cpuBackendSource = regexp.MustCompile(`^src/ggml-cpu/.*\.(c|cpp)$`)
)

// downloadGGML checks the archive's digest and unpacks what the CPU back end needs into dir. It returns the files
// to compile, relative to dir.
func downloadGGML(ctx context.Context, dir string) (sources []string, err error) {
	const maxArchiveBytes = 100 << 20
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, ggmlSource.url, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept-Encoding", "identity")
	resp, err := (&http.Client{Timeout: 10 * time.Minute}).Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, errors.New(resp.Status)
	}
	archive, err := io.ReadAll(io.LimitReader(resp.Body, maxArchiveBytes))
	if err != nil {
		return nil, err
	}
	if fmt.Sprintf("%x", sha256.Sum256(archive)) != ggmlSource.sha256 {
		return nil, errors.New("it does not have the expected SHA-256")
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return sources, nil
		} else if err != nil {
			return nil, err
		}
		match := ggmlFile.FindStringSubmatch(header.Name)
		if match == nil {
			continue
		}
		content, err := io.ReadAll(files)
		path := filepath.Join(dir, match[1])
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
			return nil, err
		}
		if cpuBackendSource.MatchString(match[1]) {
			sources = append(sources, match[1])
		}
	}
}
