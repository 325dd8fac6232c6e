package main

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestCondaSolvesForTheSandboxsCLibraryOnANewerHost(t *testing.T) {
	dir := t.TempDir()
	script := "#!/bin/sh\necho \"$CONDA_OVERRIDE_GLIBC $*\" >" + dir + "/call\necho '{}'\n"
	must(t, os.WriteFile(dir+"/micromamba", []byte(script), 0o700))
	t.Setenv("PATH", dir)
	t.Setenv("CONDA_OVERRIDE_GLIBC", "2.41")
	_, err := solveConda(t.Context(), []string{"bash"}, dir)
	must(t, err)
	call, err := os.ReadFile(dir + "/call")
	must(t, err)
	if !strings.HasPrefix(string(call), glibcVersion+" ") || !strings.Contains(string(call), " sysroot_"+platform()+"="+glibcVersion+" ") {
		t.Errorf("micromamba was run as: %s", call)
	}
	lock, err := os.ReadFile(Builder{Source: "../../runtime"}.lockPath("conda.lock"))
	must(t, err)
	if !strings.Contains(string(lock), "/sysroot_"+platform()+"-"+glibcVersion+"-") {
		t.Errorf("conda.lock does not have glibc %s: run make lock", glibcVersion)
	}
}

// The difference shows on a host with glibc 2.35 or later, where pip would take version 2.
func TestNoWheelIsLockedThatNeedsANewerCLibrary(t *testing.T) {
	dir, machine := t.TempDir(), map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	for version, glibc := range map[int]string{1: "2_17", 2: "2_35"} {
		file, err := os.Create(fmt.Sprintf("%s/sample-%d-py3-none-manylinux_%s_%s.whl", dir, version, glibc, machine))
		must(t, err)
		wheel := zip.NewWriter(file)
		for name, text := range map[string]string{"METADATA": fmt.Sprint("Metadata-Version: 2.1\nName: sample\nVersion: ", version), "WHEEL": "Wheel-Version: 1.0"} {
			w, err := wheel.Create(fmt.Sprintf("sample-%d.dist-info/%s", version, name))
			must(t, err)
			_, err = fmt.Fprintln(w, text)
			must(t, err)
		}
		must(t, wheel.Close())
		must(t, file.Close())
	}
	wanted := filepath.Join(dir, "python.in")
	must(t, os.WriteFile(wanted, []byte("--no-index\n--find-links "+dir+"\nsample\n"), 0o600))
	pins, err := solveWheels(t.Context(), wanted, "../../bin/runtime/root")
	must(t, err)
	if len(pins) != 1 || !strings.HasPrefix(pins[0], "sample==1 ") {
		t.Errorf("locked %q", pins)
	}
}
