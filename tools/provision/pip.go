package main

// This file resolves and installs the sandbox's Python packages, with pip. "The root" is the sandbox's root file
// system.

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// python runs the root's own Python on the host. Only the build's code runs this way, never a user's.
func python(ctx context.Context, root string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(root, "usr/bin/python3"), append([]string{"-I", "-B"}, args...)...)
	cmd.Env = append(os.Environ(), "PYTHONDONTWRITEBYTECODE=1", "PYTHONNOUSERSITE=1", "SOURCE_DATE_EPOCH=315532800",
		"PIP_REQUIRE_VIRTUALENV=false", "PIP_DISABLE_PIP_VERSION_CHECK=true", "PIP_ROOT_USER_ACTION=ignore", "PIP_USER=false")
	return cmd
}

// pipAsInstalled is pip, but the scripts that it writes start with the path that Python has in a sandbox.
const pipAsInstalled = `import runpy, sys; sys.executable = "/usr/bin/python3"; runpy.run_module("pip", run_name="__main__")`

// pipForSandbox is pip, but it takes no wheel that needs a newer C library than the sandbox's, whatever the host has.
// PEP 600 defines the _manylinux module for this.
const pipForSandbox = `import runpy, sys, types
newest = tuple(map(int, "` + glibcVersion + `".split(".")))
sys.modules["_manylinux"] = types.SimpleNamespace(manylinux_compatible=lambda major, minor, arch: (major, minor) <= newest)
runpy.run_module("pip", run_name="__main__")`

// installWheels fetches the locked packages, checking their hashes, and installs them with no further download.
// The options are for pip install.
func installWheels(ctx context.Context, lock, root, scratch string, options ...string) error {
	pins, err := readList(lock)
	if err != nil || len(pins) == 0 {
		return err
	}
	wheels := filepath.Join(scratch, "wheels")
	err = run(python(ctx, root, "-m", "pip", "wheel", "--quiet", "--require-hashes", "--no-deps", "--no-build-isolation",
		"--wheel-dir", wheels, "--requirement", lock))
	if err != nil {
		return err
	}
	args := []string{"-c", pipAsInstalled, "install", "--quiet", "--no-index", "--no-deps", "--no-compile", "--find-links", wheels}
	for _, pin := range pins {
		args = append(args, strings.Fields(pin)[0])
	}
	return run(python(ctx, root, append(args, options...)...))
}

// compile writes byte code for the Python files under dir, which a sandbox sees as installed. With unchecked hashes,
// an import does not read the source file, and the compiled files hold no timestamps.
func compile(ctx context.Context, root, dir, installed string) error {
	return run(python(ctx, root, "-W", "ignore", "-m", "compileall", "-q", "-f", "-j", "0", "-x", `/site-packages/.*/tests/`,
		"--invalidation-mode", "unchecked-hash", "-s", dir, "-p", installed, dir))
}

// solveWheels returns the lines of python.lock for the requirements in the file wanted. The options are for pip install.
func solveWheels(ctx context.Context, wanted, root string, options ...string) ([]string, error) {
	if lines, err := readList(wanted); err != nil || len(lines) == 0 {
		return nil, err
	}
	args := []string{"-c", pipForSandbox, "install", "--quiet", "--dry-run", "--ignore-installed",
		"--no-build-isolation", "--prefer-binary", "--report", "-", "--requirement", wanted}
	out, err := output(python(ctx, root, append(args, options...)...))
	if err != nil {
		return nil, err
	}
	return wheelPins([]byte(out))
}

func wheelPins(report []byte) ([]string, error) {
	var plan struct {
		Install []struct {
			Direct   bool `json:"is_direct"`
			Metadata struct{ Name, Version string }
			Download struct {
				Archive struct{ Hashes struct{ SHA256 string } } `json:"archive_info"`
			} `json:"download_info"`
		}
	}
	if err := json.Unmarshal(report, &plan); err != nil {
		return nil, fmt.Errorf("reading pip's report: %w", err)
	}
	var pins []string
	for _, p := range plan.Install {
		hash := p.Download.Archive.Hashes.SHA256
		if p.Direct || hash == "" {
			return nil, fmt.Errorf("%s cannot be locked: name a package that an index serves with a hash, not a path or URL", p.Metadata.Name)
		}
		pins = append(pins, fmt.Sprintf("%s==%s --hash=sha256:%s", strings.ToLower(p.Metadata.Name), p.Metadata.Version, hash))
	}
	slices.Sort(pins)
	return pins, nil
}
