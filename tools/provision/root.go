package main

// This file builds the sandbox's root file system: Python, its packages and fonts.

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"sandchain/internal/sandbox/runtimedir"
)

// rootBuildVersion must change whenever this package would build a different root from the same locks.
const rootBuildVersion = "1"

var (
	//go:embed files/matplotlibrc
	matplotlibrc string
	//go:embed files/fonts.py
	fontsScript string
)

func (b Builder) root() (part, error) {
	key, err := cacheKey(rootBuildVersion+matplotlibrc+fontsScript, b.lockPath("conda.lock"), b.lockPath("python.lock"))
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("no packages are locked for %s: run make lock (%w)", platform(), err)
	}
	return part{
		name:    "root",
		notice:  "Building the sandbox's root file system (once; about 450 MB to download)",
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
		{"Python, a shell and the C library", func() error { return installConda(ctx, pins, filepath.Join(root, "usr"), scratch) }},
		{"Python packages", func() error { return installWheels(ctx, b.lockPath("python.lock"), root, scratch) }},
		{"byte code", func() error {
			// With unchecked hashes, an import does not read the source file, and the compiled files hold no timestamps.
			return run(python(ctx, root, "-W", "ignore", "-m", "compileall", "-q", "-f", "-j", "0", "-x", `/site-packages/.*/tests/`,
				"--invalidation-mode", "unchecked-hash", "-s", root, "-p", "/", filepath.Join(root, "usr/lib")))
		}},
		{"fonts", func() error { return run(python(ctx, root, "-c", fontsScript, root)) }},
		{"layout", func() error { return layOut(root) }},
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
