package main

// This file finds the images that an operator has added: each is a folder in runtime/images.

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runtimedir"
)

// image returns the Builder of one image.
func (b Builder) image(name string) (Builder, error) {
	if name == sandbox.StandardImage {
		return b, nil
	}
	if known := runtimedir.ImagesWith(b.Source, "conda.in"); !slices.Contains(known, name) {
		return b, fmt.Errorf("there is no image %q: choose one of %s, or write %s", name,
			strings.Join(append(known, sandbox.StandardImage), ", "), filepath.Join(b.Source, runtimedir.Images, name, "conda.in"))
	}
	if !sandbox.ValidImageName(name) || name == sandbox.CustomImage {
		return b, fmt.Errorf("rename the folder of the image %q: a name has up to 30 lower-case letters, digits and inner hyphens, and is not %q",
			name, sandbox.CustomImage)
	}
	b.Source, b.Dir = filepath.Join(b.Source, runtimedir.Images, name), filepath.Join(b.Dir, runtimedir.Images, name)
	return b, nil
}

// buildImages builds the named images, and brings up to date those that were built before and still have a source.
func (b Builder) buildImages(ctx context.Context, names []string) error {
	built := runtimedir.ImagesWith(b.Dir, runtimedir.RootDigest)
	for _, name := range runtimedir.ImagesWith(b.Source, "conda.in") {
		if slices.Contains(built, name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		image, err := b.image(name)
		if err != nil {
			return err
		}
		root, err := image.root(name)
		if err != nil {
			return err
		}
		if err := image.ensure(ctx, root); err != nil {
			return err
		}
	}
	return nil
}
