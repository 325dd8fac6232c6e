package main

// This file hashes a folder tree, and deletes files from one.

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sandchain/internal/sandbox/runtimedir"
)

// Digest identifies a tree by its names, contents, link targets and execute bits; not by owners or times.
func Digest(dir string) (string, error) {
	h := sha256.New()
	tree := os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		var kind, body string
		switch mode := info.Mode(); {
		case mode.IsDir():
			kind = "dir"
		case mode&fs.ModeSymlink != 0:
			kind = "link"
			body, err = fs.ReadLink(tree, name)
		case mode.IsRegular():
			kind = fmt.Sprint("file", mode&0o100 != 0)
			body, err = runtimedir.FileDigest(filepath.Join(dir, name))
		default:
			err = fmt.Errorf("%s is not a file, folder or link", name)
		}
		_, _ = fmt.Fprintf(h, "%s %q %q\n", kind, name, body)
		return err
	})
	return fmt.Sprintf("sha256:%x", h.Sum(nil)), err
}

// removeGlobs removes all that the patterns match under dir, whose own name is not a pattern.
func removeGlobs(dir string, patterns ...string) error {
	for _, pattern := range patterns {
		names, err := fs.Glob(os.DirFS(dir), pattern)
		if err != nil {
			return err
		}
		for _, name := range names {
			if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}
