package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"sandchain/internal/sandbox/runtimedir"
)

// extract applies an image's layers to dir, in order, and writes nothing outside it. Owners, devices and
// set-user-id bits are dropped, and all is made readable: a sandbox has one user, and a read-only root.
func extract(ctx context.Context, img v1.Image, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	t := tree{root}
	layers, err := img.Layers()
	if err != nil {
		return err
	}
	for _, layer := range layers {
		r, err := layer.Uncompressed()
		if err != nil {
			return err
		}
		if err := errors.Join(t.apply(ctx, r), r.Close()); err != nil {
			return err
		}
	}
	for _, name := range runtimedir.MountPoints {
		if _, err := t.folder(name); err != nil {
			return err
		}
	}
	for _, name := range runtimedir.WorkspaceLinks {
		if err := t.linkToWorkspace(name); err != nil {
			return err
		}
	}
	for _, path := range []string{runtimedir.RunnerPath, runtimedir.HeapPath} {
		name, err := t.locate(path)
		if err != nil {
			return err
		}
		if err := t.add(name, &tar.Header{Typeflag: tar.TypeReg}, strings.NewReader("")); err != nil {
			return err
		}
	}
	return runtimedir.NormalizeModes(dir)
}

// tree is the folder that an image is being unpacked into.
type tree struct{ *os.Root }

func (t tree) apply(ctx context.Context, layer io.Reader) error {
	entries := tar.NewReader(layer)
	fresh := map[string]bool{} // what this layer has added; its own whiteouts (deletion markers) skip these
	for ctx.Err() == nil {
		h, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err := io.Copy(io.Discard, layer) // the layer's digest is checked at its very end
			return err
		} else if err != nil {
			return err
		}
		name, err := t.locate(h.Name)
		if err != nil {
			return err
		}
		switch hidden, whiteout := strings.CutPrefix(path.Base(name), ".wh."); {
		case hidden == ".wh..opq":
			err = t.empty(path.Dir(name), fresh)
		case whiteout:
			if name = path.Join(path.Dir(name), hidden); !fresh[name] {
				err = t.RemoveAll(name)
			}
		default:
			err = t.add(name, h, entries)
			for ; name != "."; name = path.Dir(name) {
				fresh[name] = true
			}
		}
		if err != nil {
			return fmt.Errorf("unpacking %q: %w", h.Name, err)
		}
	}
	return ctx.Err()
}

func (t tree) add(name string, h *tar.Header, body io.Reader) error {
	if info, err := t.Lstat(name); err == nil && info.IsDir() && h.Typeflag == tar.TypeDir {
		return nil
	}
	if err := t.RemoveAll(name); err != nil {
		return err
	}
	switch h.Typeflag {
	case tar.TypeDir:
		return t.Mkdir(name, 0o700)
	case tar.TypeSymlink:
		return t.Symlink(h.Linkname, name)
	case tar.TypeLink:
		target, err := t.locate(h.Linkname)
		if err != nil {
			return err
		}
		return t.Link(target, name)
	case tar.TypeReg:
		f, err := t.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|os.FileMode(h.Mode)&0o100)
		if err != nil {
			return err
		}
		_, err = io.Copy(f, body)
		// Python's byte code is valid only while its source keeps its time.
		return errors.Join(err, f.Close(), t.Chtimes(name, h.ModTime, h.ModTime))
	}
	return nil
}

// linkToWorkspace makes name lead to the working folder, unless the image keeps something there.
func (t tree) linkToWorkspace(name string) error {
	name, err := t.locate(name)
	if err != nil {
		return err
	}
	if info, err := t.Lstat(name); err == nil && (!info.IsDir() || t.Remove(name) != nil) {
		return nil
	}
	return t.Symlink("/workspace", name)
}

// empty removes what earlier layers put in dir.
func (t tree) empty(dir string, fresh map[string]bool) error {
	entries, err := fs.ReadDir(t.FS(), dir)
	for _, e := range entries {
		if name := path.Join(dir, e.Name()); !fresh[name] {
			err = errors.Join(err, t.RemoveAll(name))
		} else if e.IsDir() {
			err = errors.Join(err, t.empty(name, fresh))
		}
	}
	return err
}

// locate returns where an entry belongs, having made the folder that holds it.
func (t tree) locate(name string) (string, error) {
	parent, base := path.Split(path.Clean("/" + name))
	dir, err := t.folder(parent)
	return path.Join(dir, base), err
}

// folder makes a folder and returns its real name, following links as a process with this root would.
func (t tree) folder(name string) (string, error) {
	dir, parts := ".", strings.Split(name, "/")
	for links := 0; len(parts) > 0; {
		next := path.Join(".", path.Join("/", dir, parts[0]))
		parts = parts[1:]
		target, err := t.Readlink(next)
		if err != nil {
			dir = next
			continue
		}
		if links++; links > 40 {
			return "", fmt.Errorf("%q is a loop of links", name)
		}
		if path.IsAbs(target) {
			dir = "."
		}
		parts = append(strings.Split(target, "/"), parts...)
	}
	return dir, t.MkdirAll(dir, 0o700)
}
