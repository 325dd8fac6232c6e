package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func sourceWith(t *testing.T, files ...string) Builder {
	b, tree := Builder{Source: t.TempDir(), Dir: t.TempDir(), Progress: io.Discard}, fstest.MapFS{}
	for _, name := range files {
		tree[name] = &fstest.MapFile{}
	}
	must(t, os.CopyFS(b.Source, tree))
	return b
}

func TestAnImageThatCannotBeBuiltIsExplained(t *testing.T) {
	b := sourceWith(t, "images/julia/conda.in", "images/custom/conda.in", "images/My Tools/conda.in")
	for name, want := range map[string]string{
		"jula": "julia, standard", "../images/julia": "julia, standard", "julia": "make lock IMAGE=julia", "custom": "rename", "My Tools": "rename",
	} {
		if err := b.buildImages(t.Context(), []string{name}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v, want %q", name, err, want)
		}
	}
	if err := b.buildImages(t.Context(), nil); err != nil {
		t.Errorf("an image was built that nobody asked for: %v", err)
	}
}

func TestAnImageIsOutOfDateOnceItsFilesOrScriptChange(t *testing.T) {
	b := sourceWith(t, platform()+"/conda.lock", platform()+"/python.lock", "files/etc/a")
	seen := map[string]bool{}
	for _, name := range []string{"files/etc/a", "files/etc/b", "finish.py", platform() + "/python.lock"} {
		must(t, os.WriteFile(filepath.Join(b.Source, name), []byte("changed"), 0o644))
		root, err := b.root("mine")
		if must(t, err); seen[root.key] {
			t.Errorf("%s made no difference", name)
		}
		seen[root.key] = true
	}
}

func TestAnImagesFilesReplaceThePackagesAndFollowNoLink(t *testing.T) {
	root := sourceWith(t, "usr/bin/bash", "etc/hosts").Source
	must(t, os.Symlink("bash", filepath.Join(root, "usr/bin/sh")))
	must(t, overlay(root, fstest.MapFS{"usr/bin/sh": {Data: []byte("mine")}, "etc/hosts": {Data: []byte("mine")}}))
	for name, want := range map[string]string{"usr/bin/sh": "mine", "etc/hosts": "mine", "usr/bin/bash": ""} {
		if got, err := os.ReadFile(filepath.Join(root, name)); err != nil || string(got) != want {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
}
