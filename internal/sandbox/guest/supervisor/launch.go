//go:build linux

package supervisor

import (
	"archive/zip"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

//go:embed kernel/*.py kernel/sandchain_kernel/*.py
var kernelSource embed.FS

// matplotlibSeed holds a font cache and settings. Matplotlib builds the cache anew unless it can write beside it.
const matplotlibSeed = "/usr/share/sandchain/matplotlib"

// launcher has all that is needed to start a kernel, a process that runs code. None of it is in a folder that the code
// could change.
type launcher struct {
	cfg     Config
	reaper  *reaper
	path    string
	python  string
	archive *os.File // a zip file of the folder kernel, which Python runs
	null    *os.File
	threads int // for numerical libraries: raised to the CPU limit once that is known
}

func newLauncher(cfg Config) (*launcher, error) {
	l := &launcher{cfg: cfg, reaper: startReaper(), path: cfg.Path, threads: 1}
	if l.path == "" {
		l.path = "/usr/local/bin:/usr/bin:/bin"
	}
	if l.python = l.find("python3"); l.python == "" {
		return l, fmt.Errorf("the sandbox's root has no python3 in %s", l.path)
	}
	var err error
	if l.null, err = os.Open(os.DevNull); err != nil {
		return l, err
	}
	if l.archive, err = memoryFile("kernel"); err != nil {
		return l, err
	}
	source, err := fs.Sub(kernelSource, "kernel")
	if err != nil {
		return l, err
	}
	archive := zip.NewWriter(l.archive)
	return l, errors.Join(archive.AddFS(source), archive.Close())
}

// find returns the path of one of the image's programs, or "".
func (l *launcher) find(name string) string {
	for _, folder := range filepath.SplitList(l.path) {
		if program := filepath.Join(folder, name); !strings.Contains(name, "/") && unix.Access(program, unix.X_OK) == nil {
			return program
		}
	}
	return ""
}

// userPrograms is the folder in which pip installs programs.
func (l *launcher) userPrograms() string { return filepath.Join(l.cfg.Home, ".local", "bin") }

func (l *launcher) matplotlibHome() string {
	return filepath.Join(l.cfg.Home, ".config", "matplotlib")
}

// prepareHome does what it can: without it Python starts more slowly, but starts.
func (l *launcher) prepareHome() {
	_ = os.RemoveAll(l.matplotlibHome())
	_ = os.CopyFS(l.matplotlibHome(), os.DirFS(matplotlibSeed))
}

// environment returns a kernel's variables. Each of more overrides those before it.
func (l *launcher) environment(more ...map[string]string) (env []string) {
	variables := map[string]string{
		"PATH":                          l.userPrograms() + ":" + l.path,
		"HOME":                          l.cfg.Home,
		"PWD":                           l.cfg.Workspace,
		"USER":                          "sandbox",
		"LANG":                          "C.UTF-8",
		"PYTHONUTF8":                    "1",
		"PYTHONHASHSEED":                "0", // A replay must find sets in the same order.
		"PYTHONUNBUFFERED":              "1",
		"PYTHONDONTWRITEBYTECODE":       "1",
		"MPLBACKEND":                    "agg",
		"MPLCONFIGDIR":                  l.matplotlibHome(),
		"OMP_NUM_THREADS":               strconv.Itoa(l.threads),
		"OPENBLAS_NUM_THREADS":          strconv.Itoa(l.threads),
		"LOKY_MAX_CPU_COUNT":            strconv.Itoa(l.threads),
		"PIP_BREAK_SYSTEM_PACKAGES":     "1",
		"PIP_DISABLE_PIP_VERSION_CHECK": "1",
		"PIP_NO_CACHE_DIR":              "1",
		"PIP_NO_INPUT":                  "1",
		"PIP_PROGRESS_BAR":              "off",
	}
	for _, overrides := range more {
		maps.Copy(variables, overrides)
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	return env
}

// networkVariables points programs at the proxy, or has pip give up at once if there is none. Python's kernel sets the
// same ones for itself, at each execution.
func networkVariables(proxy string) map[string]string {
	if proxy == "" {
		return map[string]string{"PIP_RETRIES": "0", "PIP_NO_INDEX": "1"}
	}
	return map[string]string{"http_proxy": proxy, "https_proxy": proxy, "HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "PIP_RETRIES": "1"}
}

func memoryFile(name string) (*os.File, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("make a file in memory: %w", err)
	}
	return os.NewFile(uintptr(fd), name), nil
}
