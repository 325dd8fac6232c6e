package main

// This file regenerates the lock files, which fix the version and hash of every package in an image.

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runtimedir"
)

func (b Builder) lockPath(name string) string { return filepath.Join(b.Source, platform(), name) }

// basePackages are in every image: the runner needs Python and a shell, and the build needs pip.
var basePackages = []string{"python", "pip", "bash"}

// Lock pins the packages of each named image, or else of the standard one, for this machine's processor.
func (b Builder) Lock(ctx context.Context, images ...string) error {
	if len(images) == 0 {
		images = []string{sandbox.StandardImage}
	}
	for _, name := range images {
		image, err := b.image(name)
		if err != nil {
			return err
		}
		if err := image.lock(ctx, name == sandbox.StandardImage); err != nil {
			return err
		}
	}
	return nil
}

// lock pins what conda.in and python.in ask for. It writes nothing unless both can be met.
func (b Builder) lock(ctx context.Context, standard bool) error {
	if err := runtimedir.Require(runtimedir.Micromamba); err != nil {
		return err
	}
	specs, err := readList(filepath.Join(b.Source, "conda.in"))
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "sandchain-lock-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	b.logf("Solving conda.in")
	pins, err := solveConda(ctx, append(specs, basePackages...), scratch)
	if err != nil {
		return err
	}
	var packages []string
	for _, p := range pins {
		packages = append(packages, p.file+" "+p.sha256)
	}
	slices.Sort(packages)

	var wheels []string
	root := filepath.Join(scratch, runtimedir.Root)
	if wanted := filepath.Join(b.Source, "python.in"); exists(wanted) {
		b.logf("Solving python.in")
		if err := installConda(ctx, pins, filepath.Join(root, "usr"), scratch); err != nil {
			return err
		}
		if wheels, err = solveWheels(ctx, wanted, root); err != nil {
			return err
		}
	}
	if standard {
		ipython, err := b.solveIPython(ctx, root)
		if err != nil {
			return err
		}
		if err := b.writeLock(b.ipythonPath("python.lock"), "python.in", ipython); err != nil {
			return err
		}
	}
	if err := b.writeLock(b.lockPath("conda.lock"), "../conda.in", packages); err != nil {
		return err
	}
	return b.writeLock(b.lockPath("python.lock"), "../python.in", wheels)
}

func (b Builder) writeLock(path, list string, lines []string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	b.logf("Locked %d packages in %s", len(lines), path)
	lines = append([]string{"# Written by make lock from " + list + "."}, lines...)
	return os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644)
}
