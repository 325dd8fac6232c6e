package audit

// This file writes and verifies a bundle: a zip file of the whole record. It holds the signed head, the entries, and
// the bodies (code, results and files) that have not been deleted.

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"slices"
)

// The names in a bundle. A body is named by its digest, so code in a sandbox cannot choose a name.
const (
	bundleHead    = "head"
	bundleEntries = "entries.jsonl"
	bundleBodies  = "bodies/"
)

// maxLine is far above an entry with the most files that a workspace may hold.
const maxLine = 256 << 20

// Export writes a record as a bundle, with every body that has not been pruned. It verifies nothing.
func Export(w io.Writer, src Source) error {
	archive := zip.NewWriter(w)
	signed, err := src.Head()
	if err == nil {
		err = add(archive, bundleHead, bytes.NewReader(signed))
	}
	if err != nil {
		return err
	}
	entries, err := archive.Create(bundleEntries)
	if err != nil {
		return err
	}
	for line, err := range src.Lines() {
		if err == nil {
			_, err = fmt.Fprintf(entries, "%s\n", line)
		}
		if err != nil {
			return err
		}
	}
	if err := exportBodies(archive, src); err != nil {
		return err
	}
	return archive.Close()
}

func exportBodies(archive *zip.Writer, src Source) error {
	written := map[string]bool{}
	for line, err := range src.Lines() {
		var e Entry
		if err == nil {
			err = json.Unmarshal(line, &e)
		}
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(e.Bodies)) {
			digest := e.Bodies[name]
			if written[digest] {
				continue
			}
			body, err := src.Open(e, name)
			if err == nil {
				written[digest], err = true, errors.Join(add(archive, bundleBodies+digest, body), body.Close())
			}
			if err != nil && (written[digest] || !errors.Is(err, fs.ErrNotExist)) {
				return fmt.Errorf("read %q of entry %d: %w", name, e.Index, err)
			}
		}
	}
	return nil
}

func add(archive *zip.Writer, name string, content io.Reader) error {
	w, err := archive.Create(name)
	if err == nil {
		_, err = io.Copy(w, content)
	}
	return err
}

// VerifyBundle is Verify for a bundle. It also refuses one that holds any file that the record does not list.
func VerifyBundle(archive *zip.Reader, publicKey string, saved ...Head) (Report, error) {
	b := bundle{files: map[string]*zip.File{}, opened: map[string]bool{}}
	for _, f := range archive.File {
		if b.files[f.Name] != nil {
			return Report{}, fmt.Errorf("the bundle holds %.100q twice", f.Name)
		}
		b.files[f.Name] = f
	}
	report, err := Verify(b, publicKey, saved...)
	if err != nil {
		return report, err
	}
	for _, f := range archive.File {
		// A bundle that was unpacked and zipped again may have an entry for the folder itself.
		if !b.opened[f.Name] && f.Name != bundleBodies {
			return Report{}, fmt.Errorf("the bundle holds %.100q, which the record does not list", f.Name)
		}
	}
	return report, nil
}

type bundle struct {
	files  map[string]*zip.File
	opened map[string]bool
}

func (b bundle) open(name string) (io.ReadCloser, error) {
	if b.files[name] == nil {
		return nil, fmt.Errorf("the bundle's %s: %w", name, fs.ErrNotExist)
	}
	b.opened[name] = true
	return b.files[name].Open()
}

func (b bundle) Head() ([]byte, error) {
	file, err := b.open(bundleHead)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, 1<<20))
}

func (b bundle) Lines() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		file, err := b.open(bundleEntries)
		if err != nil {
			yield(nil, err)
			return
		}
		defer func() { _ = file.Close() }()
		lines := bufio.NewScanner(file)
		lines.Buffer(nil, maxLine)
		for lines.Scan() {
			if !yield(lines.Bytes(), nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(nil, err)
		}
	}
}

func (b bundle) Open(e Entry, name string) (io.ReadCloser, error) {
	return b.open(bundleBodies + e.Bodies[name])
}
