package main

// This file resolves and installs the sandbox's conda packages, with micromamba. A pin is one exact package file.

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

const channel = "conda-forge"

// glibcVersion is the sandbox's C library. Packages are chosen for it, so the lock does not depend on the machine that
// makes it. The sysroot packages from 2.39 on have another layout, and need a host that is as new.
const glibcVersion = "2.34"

// platform is conda's name for this machine, and the name of the folder that holds its locks.
func platform() string {
	if runtime.GOARCH == "arm64" {
		return "linux-aarch64"
	}
	return "linux-64"
}

// condaPin is one line of conda.lock: SUBDIR/NAME-VERSION-BUILD.EXT SHA256.
type condaPin struct{ file, sha256 string }

var condaPinPattern = regexp.MustCompile(`^([\w-]+/[\w.+!-]+\.(?:conda|tar\.bz2)) ([0-9a-f]{64})$`)

func readCondaLock(path string) ([]condaPin, error) {
	lines, err := readList(path)
	if err != nil {
		return nil, err
	}
	var pins []condaPin
	for _, line := range lines {
		m := condaPinPattern.FindStringSubmatch(line)
		if m == nil {
			return nil, fmt.Errorf("%s: %q is not a package file and its SHA-256; run make lock", path, line)
		}
		pins = append(pins, condaPin{m[1], m[2]})
	}
	return pins, nil
}

// readList returns the lines of a file, without blanks and comments.
func readList(path string) ([]string, error) {
	data, err := os.ReadFile(path)
	var lines []string
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines, err
}

// installConda unpacks the pins at prefix, as if prefix were /usr. Naming each file avoids the download and
// solving of the channel's index. None of the packages' own scripts run.
func installConda(ctx context.Context, pins []condaPin, prefix, scratch string) error {
	base, err := channelURL(ctx)
	if err != nil {
		return err
	}
	list := "@EXPLICIT\n"
	for _, p := range pins {
		list += fmt.Sprintf("%s/%s#%s\n", base, p.file, p.sha256)
	}
	file := filepath.Join(scratch, "explicit.txt")
	if err := os.WriteFile(file, []byte(list), 0o600); err != nil {
		return err
	}
	return run(exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
		"--relocate-prefix", "/usr", "--always-copy", "--no-pyc", "--skip-run-link-scripts", "--file", file))
}

// channelURL asks micromamba where the channel is, so that a mirror in its settings is honoured.
func channelURL(ctx context.Context) (string, error) {
	out, err := output(exec.CommandContext(ctx, "micromamba", "config", "list", "channel_alias", "mirrored_channels", "--all", "--json"))
	if err != nil {
		return "", err
	}
	var config struct {
		Alias   string              `json:"channel_alias"`
		Mirrors map[string][]string `json:"mirrored_channels"`
	}
	if err := json.Unmarshal([]byte(out), &config); err != nil || config.Alias == "" {
		return "", fmt.Errorf("micromamba gives no address for %s; version 2 or later is needed", channel)
	}
	if mirrors := config.Mirrors[channel]; len(mirrors) > 0 {
		return strings.TrimSuffix(mirrors[0], "/"), nil
	}
	return strings.TrimSuffix(config.Alias, "/") + "/" + channel, nil
}

// solveConda picks the newest packages that meet specs, and adds the C library.
func solveConda(ctx context.Context, specs []string, scratch string) ([]condaPin, error) {
	args := []string{"create", "--yes", "--dry-run", "--json", "--prefix", filepath.Join(scratch, "solve"), "--override-channels", "--channel", channel}
	args = append(args, "sysroot_"+platform()+"="+glibcVersion)
	cmd := exec.CommandContext(ctx, "micromamba", append(args, specs...)...)
	cmd.Env = append(os.Environ(), "CONDA_OVERRIDE_GLIBC="+glibcVersion)
	out, err := output(cmd)
	if err != nil {
		return nil, err
	}
	var plan struct {
		Actions struct {
			Link []struct{ Subdir, URL, SHA256 string }
		}
	}
	if err := json.Unmarshal([]byte(out), &plan); err != nil {
		return nil, fmt.Errorf("reading micromamba's plan: %w", err)
	}
	var pins []condaPin
	for _, p := range plan.Actions.Link {
		pins = append(pins, condaPin{p.Subdir + "/" + path.Base(p.URL), p.SHA256})
	}
	return pins, nil
}
