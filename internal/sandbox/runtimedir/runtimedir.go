// Package runtimedir describes the runtime folder, bin/runtime. It holds gVisor, the runner (the program that is
// process 1 of each sandbox), and the sandboxes' root file system. tools/provision builds it, and the server reads it.
package runtimedir

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// The parts of a runtime folder.
const (
	Runsc         = "runsc"
	GVisorHelpers = "gvisor-bin"
	Root          = "root"
	RootDigest    = "root.digest"
	Runner        = "sandchain-runner"
	// Images holds a folder for each image but the standard one, with a Root and a RootDigest of its own.
	Images = "images"
	// IPython holds IPython and all that it imports, in pure Python, for an image that lacks it.
	IPython = "ipython"
)

// IPythonPath is where a sandbox of any image but the standard one finds IPython, mounted read-only.
const IPythonPath = "/usr/share/sandchain/ipython"

// PreloadPath is where an image may list modules to import before its checkpoint is taken. Such an image's sandboxes share
// Python's heap, a file that is mounted read-only at HeapPath.
const (
	PreloadPath = "/usr/share/sandchain/preload"
	HeapPath    = "/usr/share/sandchain/heap"
)

// RunnerPath is where a sandbox finds the runner.
const RunnerPath = "/usr/bin/sandchain-runner"

// MountPoints are the folders that a sandbox mounts over. A read-only root must already have them.
var MountPoints = []string{"dev", "proc", "sys", "tmp", "workspace", "home/sandbox", IPythonPath[1:]}

// WorkspaceLinks are the links to /workspace in every root. Models write these paths, which other services use.
var WorkspaceLinks = []string{"mnt/data", "home/user"}

// ImagesWith lists the folders in dir's Images that hold the given file, in order of name.
func ImagesWith(dir, file string) (names []string) {
	found, _ := fs.Glob(os.DirFS(dir), path.Join(Images, "*", file))
	for _, name := range found {
		names = append(names, path.Base(path.Dir(name)))
	}
	return names
}

// FileDigest returns a file's SHA-256 in hex.
func FileDigest(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return fmt.Sprintf("%x", h.Sum(nil)), err
}

// NormalizeModes makes a tree readable by the sandbox's user, whatever the umask of the one who built it.
func NormalizeModes(dir string) error {
	return filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.Type()&fs.ModeSymlink != 0 {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		if d.IsDir() || info.Mode()&0o100 != 0 {
			return os.Chmod(path, 0o755)
		}
		return os.Chmod(path, 0o644)
	})
}
