//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// imageStore stands in for a registry: it finds an image by its tag in a folder of files. Unpacked layers are
// kept from one cluster to the next. Whiteouts are not applied, since none of our images has one.
type imageStore struct {
	dir, layers string
	unpacking   sync.Mutex
}

type image struct {
	id     string
	config v1.Config
	layers []string // topmost first, as overlayfs lists them
}

func (s *imageStore) find(reference string) (image, error) {
	tag, err := name.NewTag(reference)
	if err != nil {
		return image{}, err
	}
	files, err := filepath.Glob(filepath.Join(s.dir, "*.tar"))
	if err != nil {
		return image{}, err
	}
	for _, file := range files {
		if img, err := tarball.ImageFromPath(file, &tag); err == nil {
			return s.unpack(img)
		}
	}
	return image{}, fmt.Errorf("no file in %s holds the image %s", s.dir, reference)
}

func (s *imageStore) unpack(img v1.Image) (image, error) {
	config, err := img.ConfigFile()
	if err != nil {
		return image{}, err
	}
	name, err := img.ConfigName()
	if err != nil {
		return image{}, err
	}
	s.unpacking.Lock()
	defer s.unpacking.Unlock()
	unpacked := image{id: name.String(), config: config.Config}
	for _, id := range slices.Backward(config.RootFS.DiffIDs) {
		dir := filepath.Join(s.layers, id.Hex)
		if _, err := os.Stat(dir); err != nil {
			if err := unpackLayer(img, id, dir); err != nil {
				return image{}, err
			}
		}
		unpacked.layers = append(unpacked.layers, dir)
	}
	return unpacked, nil
}

func unpackLayer(img v1.Image, id v1.Hash, dir string) error {
	layer, err := img.LayerByDiffID(id)
	if err != nil {
		return err
	}
	content, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	partial := dir + ".partial"
	tar := exec.Command("tar", "--extract", "--numeric-owner", "--directory", partial)
	tar.Stdin, tar.Stderr = content, os.Stderr
	if err := errors.Join(os.MkdirAll(partial, 0o755), tar.Run(), content.Close()); err != nil {
		return err
	}
	return os.Rename(partial, dir)
}
