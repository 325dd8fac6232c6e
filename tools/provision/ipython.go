package main

// This file builds the copy of IPython that is mounted in a sandbox whose image may have none.

import (
	"context"
	"path/filepath"

	"sandchain/internal/sandbox/runtimedir"
)

// oldestPython is the oldest Python that an image may have.
const oldestPython = "3.10"

func (b Builder) ipythonPath(name string) string {
	return filepath.Join(b.Source, runtimedir.IPython, name)
}

func (b Builder) ipython() (part, error) {
	key, err := cacheKey(rootBuildVersion, b.ipythonPath("python.lock"))
	return part{
		name:    "ipython",
		notice:  "Installing IPython for images that lack it",
		key:     key,
		outputs: []string{runtimedir.IPython},
		build: func(ctx context.Context, scratch string) error {
			root, target := filepath.Join(b.Dir, runtimedir.Root), filepath.Join(scratch, runtimedir.IPython)
			if err := installWheels(ctx, b.ipythonPath("python.lock"), root, scratch, "--target", target); err != nil {
				return err
			}
			if err := compile(ctx, root, target, runtimedir.IPythonPath); err != nil {
				return err
			}
			return runtimedir.NormalizeModes(target)
		},
	}, err
}

// solveIPython picks wheels that hold no native code, so that they run on any image's Python.
func (b Builder) solveIPython(ctx context.Context, root string) ([]string, error) {
	return solveWheels(ctx, b.ipythonPath("python.in"), root,
		"--python-version", oldestPython, "--platform", "any", "--only-binary", ":all:")
}
