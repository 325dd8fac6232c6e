//go:build linux

package supervisor

import (
	"archive/zip"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

//go:embed kernel/*.py kernel/sandchain_kernel/*.py
var kernelSource embed.FS

// matplotlibSeed holds a font cache and settings. Matplotlib builds the cache anew unless it can write beside it.
const matplotlibSeed = "/usr/share/sandchain/matplotlib"

// launchConfig is all that is needed to start the kernel, the Python process that runs the code. None of it is in a
// folder that the code could change.
type launchConfig struct {
	cfg     Config
	path    string
	program string
	kernel  *os.File // a zip archive that Python runs
	null    *os.File
}

func newLaunchConfig(cfg Config) (launchConfig, error) {
	l := launchConfig{cfg: cfg, path: cfg.Path}
	if l.path == "" {
		l.path = "/usr/local/bin:/usr/bin:/bin"
	}
	for _, folder := range filepath.SplitList(l.path) {
		if program := filepath.Join(folder, "python3"); unix.Access(program, unix.X_OK) == nil {
			l.program = program
			break
		}
	}
	if l.program == "" {
		return l, fmt.Errorf("the sandbox's root has no python3 in %s", l.path)
	}
	var err error
	if l.null, err = os.Open(os.DevNull); err != nil {
		return l, err
	}
	if l.kernel, err = memoryFile("kernel"); err != nil {
		return l, err
	}
	source, err := fs.Sub(kernelSource, "kernel")
	if err != nil {
		return l, err
	}
	archive := zip.NewWriter(l.kernel)
	return l, errors.Join(archive.AddFS(source), archive.Close())
}

func (l launchConfig) matplotlibHome() string {
	return filepath.Join(l.cfg.Home, ".config", "matplotlib")
}

// prepareHome does what it can: without it Python starts more slowly, but starts.
func (l launchConfig) prepareHome() {
	_ = os.RemoveAll(l.matplotlibHome())
	_ = os.CopyFS(l.matplotlibHome(), os.DirFS(matplotlibSeed))
}

func (l launchConfig) environment() []string {
	return []string{
		"PATH=" + strings.Join([]string{filepath.Join(l.cfg.Home, ".local", "bin"), l.path}, ":"),
		"HOME=" + l.cfg.Home,
		"PWD=" + l.cfg.Workspace,
		"USER=sandbox",
		"LANG=C.UTF-8",
		"PYTHONUTF8=1",
		"PYTHONUNBUFFERED=1",
		"PYTHONDONTWRITEBYTECODE=1",
		"MPLBACKEND=agg",
		"MPLCONFIGDIR=" + l.matplotlibHome(),
		// Raised to the CPU limit once that is known.
		"OMP_NUM_THREADS=1",
		"OPENBLAS_NUM_THREADS=1",
		"PIP_BREAK_SYSTEM_PACKAGES=1",
		"PIP_DISABLE_PIP_VERSION_CHECK=1",
		"PIP_NO_CACHE_DIR=1",
		"PIP_NO_INPUT=1",
		"PIP_PROGRESS_BAR=off",
	}
}

func memoryFile(name string) (*os.File, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("make a file in memory: %w", err)
	}
	return os.NewFile(uintptr(fd), name), nil
}
