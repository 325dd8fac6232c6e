package main

// This file finds the local files that `sandchain ingest` uploads.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"

	"sandchain/internal/knowledge/ingest"
)

// upload is a document to send: the file at path, or else data.
type upload struct {
	collection, name string
	path             string
	size             int64
	data             []byte
}

// findDocuments lists the files at or under paths, and reports those that it leaves out. A file is named by its
// base name, and a folder's files by their paths from the folder's own name, so the names do not depend on where
// the command is run.
func findDocuments(collection string, paths []string, report *ingestReport) []upload {
	var uploads []upload
	taken := map[string]string{}
	fail := func(name string, err error) {
		if onPath, ok := errors.AsType[*fs.PathError](err); ok {
			err = onPath.Err
		}
		report.Failed = append(report.Failed, fileProblem{name, err.Error()})
	}
	add := func(name, file string, asked bool) {
		name = norm.NFC.String(strings.ToValidUTF8(name, "_"))
		info, err := os.Stat(file)
		unknown := ingest.CheckName(name)
		switch {
		case err != nil:
			fail(file, err)
		case !info.Mode().IsRegular():
			report.Skipped = append(report.Skipped, fileProblem{name, "it is not a regular file, or is a link to a folder"})
		case unknown != nil && asked:
			fail(name, unknown)
		case unknown != nil:
			report.Skipped = append(report.Skipped, fileProblem{name, unknown.Error()})
		case taken[name] == "":
			taken[name] = file
			uploads = append(uploads, upload{collection: collection, name: name, path: file, size: info.Size()})
		case taken[name] != file:
			fail(file, fmt.Errorf("it would replace %s, as both are named %s: ingest a folder that holds the two", taken[name], name))
		}
	}
	for _, root := range paths {
		if abs, err := filepath.Abs(root); err == nil {
			root = abs
		}
		base := strings.Trim(filepath.Base(root), "/")
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			add(base, root, true)
			continue
		}
		_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				fail(path.Join(base, name), err)
			case name != "." && isHiddenOrTemporary(entry.Name()):
				if entry.IsDir() {
					return fs.SkipDir
				}
			case !entry.IsDir():
				add(path.Join(base, name), filepath.Join(root, name), false)
			}
			return nil
		})
	}
	return uploads
}

// isHiddenOrTemporary spots hidden files, and those that Word and macOS leave behind.
func isHiddenOrTemporary(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || name == "__MACOSX"
}
