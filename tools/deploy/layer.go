package main

// This file makes a reproducible image layer from local files.

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// entry puts the file or folder at source, on this machine, at target in an image.
type entry struct{ source, target string }

// layer is a tar file that is written afresh at each reading. Equal content gives equal bytes. It is left
// uncompressed, since it most often goes no further than this machine.
type layer struct {
	entries []entry
	digest  v1.Hash
	size    int64
}

func newLayer(entries ...entry) (*layer, error) {
	l := &layer{entries: entries}
	content, err := l.Uncompressed()
	if err == nil {
		l.digest, l.size, err = v1.SHA256(content)
	}
	return l, err
}

func (l *layer) Digest() (v1.Hash, error)           { return l.digest, nil }
func (l *layer) DiffID() (v1.Hash, error)           { return l.digest, nil }
func (l *layer) Size() (int64, error)               { return l.size, nil }
func (*layer) MediaType() (types.MediaType, error)  { return types.DockerUncompressedLayer, nil }
func (l *layer) Compressed() (io.ReadCloser, error) { return l.Uncompressed() }

func (l *layer) Uncompressed() (io.ReadCloser, error) {
	r, w := io.Pipe()
	go func() {
		buffered := bufio.NewWriterSize(w, 1<<20)
		archive := tar.NewWriter(buffered)
		var err error
		for _, e := range l.entries {
			err = errors.Join(err, e.write(archive))
		}
		w.CloseWithError(errors.Join(err, archive.Close(), buffered.Flush()))
	}()
	return r, nil
}

func (e entry) write(archive *tar.Writer) error {
	return filepath.WalkDir(e.source, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		within, _ := filepath.Rel(e.source, path)
		header := &tar.Header{Name: filepath.Join(e.target, within), Mode: 0o644}
		if info.Mode()&0o100 != 0 {
			header.Mode = 0o755
		}
		switch {
		case d.IsDir():
			header.Typeflag = tar.TypeDir
		case d.Type() == fs.ModeSymlink:
			header.Typeflag = tar.TypeSymlink
			header.Linkname, err = os.Readlink(path)
		default:
			header.Typeflag, header.Size = tar.TypeReg, info.Size()
		}
		if err = errors.Join(err, archive.WriteHeader(header)); err != nil || header.Size == 0 {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		_, err = io.Copy(archive, file)
		return errors.Join(err, file.Close())
	})
}
