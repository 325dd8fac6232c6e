package main

// This file adds the folders, links and configuration files that make installed packages a usable root file system.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"sandchain/internal/sandbox/runtimedir"
)

var rootFiles = map[string]string{
	"etc/passwd":        "root:x:0:0:root:/root:/bin/false\nsandbox:x:1000:1000:sandbox:/home/sandbox:/bin/bash\n",
	"etc/group":         "root:x:0:\nsandbox:x:1000:\n",
	"etc/hosts":         "127.0.0.1 localhost sandbox\n::1 localhost\n",
	"etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
	"etc/os-release":    "ID=sandchain\nNAME=Sandchain\nPRETTY_NAME=\"Sandchain sandbox\"\n",

	runtimedir.RunnerPath[1:]: "",
	runtimedir.HeapPath[1:]:   "",
}

var rootLinks = map[string]string{
	"bin":           "usr/bin",
	"lib":           "usr/lib64",
	"lib64":         "usr/lib64",
	"usr/bin/sh":    "bash",
	"usr/bin/awk":   "gawk",
	"etc/localtime": "../usr/share/zoneinfo/UTC",
	"etc/mtab":      "../proc/self/mounts",

	"etc/ssl/certs/ca-certificates.crt": "../../../usr/ssl/cacert.pem",
}

// unused is what the packages bring that no sandbox needs, or that names the machine that built it.
var unused = []string{
	"usr/conda-meta", "usr/etc/conda", "usr/etc/profile.d", "usr/*-conda-linux-gnu", "usr/bin/*-conda-linux-gnu*",
	"usr/man", "usr/share/man", "usr/share/info", "usr/share/doc", "usr/share/locale", "usr/share/python_compiler_compat",
	"usr/lib/python3*/site-packages/conda-site.pth",
}

// layOut turns a folder that holds only /usr into a root file system.
func layOut(root string) error {
	if err := placeLibc(root); err != nil {
		return err
	}
	if err := removeGlobs(root, unused...); err != nil {
		return err
	}
	for _, dir := range runtimedir.MountPoints {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o755); err != nil {
			return err
		}
	}
	for name, text := range rootFiles {
		if err := createPath(root, name, func(p string) error { return os.WriteFile(p, []byte(text), 0o644) }); err != nil {
			return err
		}
	}
	for name, target := range rootLinks {
		if err := link(root, name, target); err != nil {
			return err
		}
	}
	for _, name := range runtimedir.WorkspaceLinks {
		if err := link(root, name, "../workspace"); err != nil {
			return err
		}
	}
	return nil
}

// placeLibc moves glibc to /usr/lib64, where its loader looks. It stays out of /usr/lib, where conda's programs
// look first, so that on the host they still run on the host's own C library.
func placeLibc(root string) error {
	tree := os.DirFS(root)
	found, err := fs.Glob(tree, "usr/*-conda-linux-gnu/sysroot")
	if err != nil || len(found) != 1 {
		return fmt.Errorf("the locked packages hold %d C libraries, not one; run make lock", len(found))
	}
	for _, move := range [][2]string{
		{"lib64", "usr/lib64"},
		{"usr/lib64/gconv", "usr/lib64/gconv"},
		{"usr/lib64/locale/C.utf8", "usr/lib/locale/C.utf8"},
		{"usr/lib64/locale/locale-archive", "usr/lib/locale/locale-archive"},
		{"usr/bin/locale", "usr/bin/locale"},
		{"usr/bin/getconf", "usr/bin/getconf"},
	} {
		from := filepath.Join(root, found[0], move[0])
		if err := createPath(root, move[1], func(to string) error { return os.Rename(from, to) }); err != nil {
			return err
		}
	}
	// Wheels expect libstdc++, zlib and the like on the loader's own path.
	libraries, err := fs.Glob(tree, "usr/lib/lib*.so.*")
	if err != nil {
		return err
	}
	for _, library := range libraries {
		if err := link(root, "usr/lib64/"+path.Base(library), "../lib/"+path.Base(library)); err != nil {
			return err
		}
	}
	return nil
}

// link makes a symbolic link, unless a package has already put something there.
func link(root, name, target string) error {
	err := createPath(root, name, func(p string) error { return os.Symlink(target, p) })
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	return err
}

func createPath(root, name string, create func(path string) error) error {
	path := filepath.Join(root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return create(path)
}
