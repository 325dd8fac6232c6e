package setup

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

type programs = map[string]string

// complete is a machine that lacks nothing, as shell scripts. Its apt-get logs a call, and installs stand-ins.
var complete = programs{
	"go": "", "micromamba": "", "chromium": "", "gcc": "", "python3": "", "unshare": "", "mount": "", "git": "", "make": "", "npm": "",
	"node": "echo v18.0.0", "fc-list": "echo a.ttf", "id": "echo 0",
	"sudo": `[ "$1" = -n ] && exit; printf 'sudo ' >>"$LOG"; exec "$@"`,
	"apt-get": `echo "apt-get $*" >>"$LOG"; [ "$1" = install ] || exit 0
		for p; do
			case $p in nodejs) p=node;; fonts-*) p=fc-list;; -*) continue;; esac
			cp "$PATH/working" "$PATH/$p"
		done`,
	"working": "echo v20.0.0",
}

const absent = "absent"

// run runs the script with nothing on PATH but stand-ins, so that it can install nothing real.
func run(t *testing.T, changes programs, args ...string) (output, log string, ok bool) {
	t.Helper()
	bin, machine := t.TempDir(), maps.Clone(complete)
	maps.Copy(machine, changes)
	for name, script := range machine {
		if script != absent {
			check(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
		}
	}
	for _, name := range []string{"bash", "env", "cp", "find"} {
		path, err := exec.LookPath(name)
		check(t, err)
		check(t, os.Symlink(path, filepath.Join(bin, name)))
	}
	logFile := filepath.Join(t.TempDir(), "log")
	cmd := exec.Command("../../.ci/packages", args...)
	cmd.Env = []string{"PATH=" + bin, "LOG=" + logFile, "XDG_DATA_DIRS=" + bin, "SSL_CERT_FILE=" + filepath.Join(bin, "working")}
	out, err := cmd.CombinedOutput()
	logged, _ := os.ReadFile(logFile)
	return string(out), string(logged), err == nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyWhatIsLackingIsInstalled(t *testing.T) {
	const user, install = "echo 1000", "apt-get install -y --no-install-recommends "
	for name, test := range map[string]struct {
		changes programs
		args    []string
		// installs is in apt-get's log, which is otherwise empty. fails is in the output of a failure.
		installs, fails string
	}{
		"nothing lacks":      {changes: programs{"apt-get": absent, "sudo": absent, "id": user, "npm": absent}},
		"another browser":    {changes: programs{"chromium": absent, "google-chrome": ""}},
		"as root":            {changes: programs{"chromium": absent}, installs: "\n" + install + "chromium -qq"},
		"through sudo":       {changes: programs{"chromium": absent, "id": user}, installs: "\nsudo " + install + "chromium -qq"},
		"a browser's stub":   {changes: programs{"chromium": absent, "chromium-browser": "exit 1"}, installs: install + "chromium -qq"},
		"an old Node":        {changes: programs{"node": "echo v16.20.2"}, installs: install + "nodejs -qq"},
		"npm for the linter": {changes: programs{"npm": absent}, args: []string{"--ci"}, installs: install + "npm -qq"},
		"a bare machine": {
			changes:  programs{"chromium": absent, "fc-list": absent, "gcc": absent, "node": absent, "python3": "exit 1"},
			installs: install + "chromium fonts-dejavu-core gcc libc6-dev nodejs python3 python3-venv -qq",
		},
		"sudo wants a password": {changes: programs{"node": absent, "id": user, "sudo": `[ "$1" = -n ] || echo asked >>"$LOG"; exit 1`}, fails: "sudo apt-get update && sudo " + install + "nodejs\n"},
		"no sudo":               {changes: programs{"node": absent, "id": user, "sudo": absent}, fails: "  apt-get update && " + install + "nodejs\n"},
		"Fedora":                {changes: programs{"gcc": absent, "apt-get": absent, "dnf": `echo dnf >>"$LOG"`}, fails: "dnf install -y gcc glibc-devel\n"},
		"no package manager":    {changes: programs{"node": absent, "apt-get": absent}, fails: "Node 18 or later"},
		"no micromamba":         {changes: programs{"micromamba": absent, "node": absent}, fails: "micromamba is not on PATH"},
		"apt fails":             {changes: programs{"node": absent, "apt-get": "exit 100"}, fails: install + "nodejs\n"},
		"apt's is too old":      {changes: programs{"node": absent, "working": "echo v12.22.9"}, installs: "nodejs", fails: "still need Node 18"},
	} {
		t.Run(name, func(t *testing.T) {
			output, log, ok := run(t, test.changes, test.args...)
			if ok != (test.fails == "") || !strings.Contains(output, test.fails) || !strings.Contains(log, test.installs) || test.installs == "" && log != "" {
				t.Errorf("succeeded: %v\nprinted: %s\nran: %s", ok, output, log)
			}
		})
	}
}

func TestMakeTestLooksForPackagesFirst(t *testing.T) {
	cmd := exec.Command("make", "--dry-run", "--no-print-directory", "test")
	cmd.Dir, cmd.Env = "../..", append(os.Environ(), "MAKEFLAGS=")
	out, err := cmd.Output()
	if err != nil || !strings.HasPrefix(string(out), ".ci/packages\n") {
		t.Errorf("%v: make would run:\n%s", err, out)
	}
}
