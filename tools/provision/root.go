package main

// This file builds an image's root file system from its folder:
//
//	PLATFORM/conda.lock, PLATFORM/python.lock  the packages
//	finish.py                                  optional: run by the root's Python, with the root's path
//	files/                                     optional: copied over the root

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runtimedir"
)

// rootBuildVersion must change whenever this package would build a different root from the same folder.
const rootBuildVersion = "3"

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (b Builder) root(image string) (part, error) {
	recipe, inputs := rootBuildVersion, []string{b.lockPath("conda.lock"), b.lockPath("python.lock")}
	if script := filepath.Join(b.Source, "finish.py"); exists(script) {
		inputs = append(inputs, script)
	}
	if files := filepath.Join(b.Source, "files"); exists(files) {
		digest, err := Digest(files)
		if err != nil {
			return part{}, err
		}
		recipe += digest
	}
	key, err := cacheKey(recipe, inputs...)
	notice, lock := "Building the image "+image, "make lock IMAGE="+image
	if image == sandbox.StandardImage {
		notice, lock = "Building the standard image (once; about 750 MB to download)", "make lock"
	}
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("no packages are locked for %s: run %s (%w)", platform(), lock, err)
	}
	return part{
		name:    "root",
		notice:  notice,
		key:     key,
		outputs: []string{runtimedir.Root, runtimedir.RootDigest},
		needs:   []runtimedir.Tool{runtimedir.Micromamba},
		build:   b.buildRoot,
	}, err
}

func (b Builder) buildRoot(ctx context.Context, scratch string) error {
	pins, err := readCondaLock(b.lockPath("conda.lock"))
	if err != nil {
		return err
	}
	root := filepath.Join(scratch, runtimedir.Root)
	steps := []struct {
		name string
		do   func() error
	}{
		{"programs and the C library", func() error { return installConda(ctx, pins, filepath.Join(root, "usr"), scratch) }},
		{"Python packages", func() error { return installWheels(ctx, b.lockPath("python.lock"), root, scratch) }},
		{"byte code", func() error { return compileRoot(ctx, root) }},
		{"layout", func() error { return b.finish(ctx, root) }},
		{"digest", func() error {
			digest, err := Digest(root)
			if err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(scratch, runtimedir.RootDigest), []byte(digest+"\n"), 0o644)
		}},
	}
	for i, step := range steps {
		b.logf("  %d/%d %s", i+1, len(steps), step.name)
		if err := step.do(); err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
	}
	return nil
}

// compileRoot compiles Python's own library folder. Other programs ship Python files that may not be valid for it.
func compileRoot(ctx context.Context, root string) error {
	program, err := filepath.EvalSymlinks(filepath.Join(root, "usr/bin/python3"))
	if err != nil {
		return err
	}
	library := "/usr/lib/" + filepath.Base(program)
	return compile(ctx, root, root+library, library)
}

// finish runs the image's script, lays out the root, and copies the image's files over it.
func (b Builder) finish(ctx context.Context, root string) error {
	if script := filepath.Join(b.Source, "finish.py"); exists(script) {
		if err := run(python(ctx, root, script, root)); err != nil {
			return err
		}
	}
	if err := layOut(root); err != nil {
		return err
	}
	if files := filepath.Join(b.Source, "files"); exists(files) {
		if err := overlay(root, os.DirFS(files)); err != nil {
			return err
		}
	}
	return runtimedir.NormalizeModes(root)
}

// overlay copies files into root, in place of any that have the same names.
func overlay(root string, files fs.FS) error {
	err := fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		return os.RemoveAll(filepath.Join(root, name))
	})
	if err != nil {
		return err
	}
	return os.CopyFS(root, files)
}
