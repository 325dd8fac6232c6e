package audit

// This file writes a bundle: a zip file of a signed head, entries, and the bodies (code, inputs, results and files) that
// have not been deleted.

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
)

// The names in a bundle. A body is named by its digest, so code in a sandbox cannot choose a name.
const (
	bundleHead    = "head"
	bundleEntries = "entries.jsonl"
	bundlePruned  = "pruned"
	bundleBodies  = "bodies/"
)

// Export writes a record as a bundle, with every body that has not been pruned. It verifies nothing.
func Export(w io.Writer, src Source) error {
	archive := zip.NewWriter(w)
	signed, err := src.Head()
	if err == nil {
		_, err = add(archive, bundleHead, bytes.NewReader(signed))
	}
	if err == nil {
		err = addLines(archive, src.Lines())
	}
	if err == nil {
		_, err = addBodies(archive, src, src.Lines(), nil)
	}
	if err != nil {
		return err
	}
	return archive.Close()
}

func addLines(archive *zip.Writer, lines iter.Seq2[[]byte, error]) error {
	entries, err := archive.Create(bundleEntries)
	if err != nil {
		return err
	}
	for line, err := range lines {
		if err == nil {
			_, err = fmt.Fprintf(entries, "%s\n", line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addBodies writes the bodies of entries, and returns the size of the largest. If pruned is nil it leaves out those that
// are missing. Otherwise it leaves out those of the pruned actions, and any other must be there.
func addBodies(archive *zip.Writer, src Source, lines iter.Seq2[[]byte, error], pruned map[string]bool) (largest int64, err error) {
	written := map[string]bool{}
	walk := bodyWalk{src: src, seen: map[seenInput]bool{}, visit: func(e Entry, name string) (bool, error) {
		body, err := src.Open(e, name)
		if errors.Is(err, fs.ErrNotExist) && pruned == nil {
			return false, nil
		}
		if err == nil {
			var size int64
			if digest := e.Bodies[name]; !written[digest] {
				written[digest] = true
				size, err = add(archive, bundleBodies+digest, body)
			}
			largest, err = max(largest, size), errors.Join(err, body.Close())
		}
		if err != nil {
			return false, fmt.Errorf("read %q of execution %s: %w", name, e.Execution, err)
		}
		return true, nil
	}}
	for line, err := range lines {
		var e Entry
		if err == nil {
			err = json.Unmarshal(line, &e)
		}
		if err == nil && !pruned[e.Execution] {
			err = walk.entry(e)
		}
		if err != nil {
			return 0, err
		}
	}
	return largest, nil
}

func add(archive *zip.Writer, name string, content io.Reader) (size int64, err error) {
	w, err := archive.Create(name)
	if err != nil {
		return 0, err
	}
	return io.Copy(w, content)
}
