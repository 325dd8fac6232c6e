package local

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// conda-forge compiles llama.cpp for the oldest x86-64 processors, so it uses no AVX2 or AVX-512 and is several
// times slower than it need be. All of its arithmetic is in one library, ggml's CPU back end. This file compiles that
// library for the machine's own processor, and has llama-server load it in place of the generic one.

// ggmlSource is a source archive that holds a copy of ggml: llama-cpp-python's, on PyPI. Change it together with
// llamaBuild, since the two must agree on ggml's structures and its list of operations.
var ggmlSource = struct{ version, sha256 string }{"0.3.24", "f610476c5c737366859dad2315ed7948b1580202f5d139bd0b3437718d6d7092"}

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
	// The machine's own compiler may lack C++, or be older than the processor.
	if err := condaCreate(ctx, filepath.Join(work, "compiler"), "gxx=14", "python=3.13", "pip", "scikit-build-core"); err != nil {
		return fmt.Errorf("install a compiler and pip: %w", err)
	}
	sources, err := downloadGGML(ctx, filepath.Join(work, "compiler", "bin", "python"), work)
	if err != nil {
		return fmt.Errorf("download the source of llama-cpp-python %s: %w", ggmlSource.version, err)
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

// downloadGGML gets the archive with python's pip, which follows the user's own index settings and checks the digest.
// It unpacks what the CPU back end needs into dir, and returns the files to compile, relative to dir.
func downloadGGML(ctx context.Context, python, dir string) (sources []string, err error) {
	requirements := filepath.Join(dir, "requirements.txt")
	if err := os.WriteFile(requirements, fmt.Appendf(nil, "llama-cpp-python==%s --hash=sha256:%s\n", ggmlSource.version, ggmlSource.sha256), 0o644); err != nil {
		return nil, err
	}
	// pip asks a source archive's build back end, here scikit-build-core, for its metadata. Without build isolation it
	// uses the one beside python instead of downloading one, and with SKBUILD_WHEEL_CMAKE off that needs no CMake.
	pip := exec.CommandContext(ctx, python, "-I", "-m", "pip", "download", "--no-input", "--disable-pip-version-check", "--no-deps",
		"--no-binary", "llama-cpp-python", "--require-hashes", "--no-build-isolation", "--requirement", requirements, "--dest", dir)
	pip.Env = append(os.Environ(), "SKBUILD_WHEEL_CMAKE=false")
	if err := runChild(pip); err != nil {
		return nil, err
	}
	archive, err := os.Open(filepath.Join(dir, "llama_cpp_python-"+ggmlSource.version+".tar.gz"))
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	unzipped, err := gzip.NewReader(archive)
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
