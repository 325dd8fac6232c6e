package main

// This file regenerates the lock files, which fix the version and hash of every package in the sandbox.

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sandchain/internal/sandbox/runtimedir"
)

func (b Builder) lockPath(name string) string { return filepath.Join(b.Source, platform(), name) }

// Lock pins the packages that conda.in and python.in ask for, for this machine's processor.
// It writes nothing unless both can be met.
func (b Builder) Lock(ctx context.Context) error {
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
	pins, err := solveConda(ctx, specs, scratch)
	if err != nil {
		return err
	}
	var packages []string
	for _, p := range pins {
		packages = append(packages, p.file+" "+p.sha256)
	}
	slices.Sort(packages)

	b.logf("Solving python.in")
	root := filepath.Join(scratch, runtimedir.Root)
	if err := installConda(ctx, pins, filepath.Join(root, "usr"), scratch); err != nil {
		return err
	}
	wheels, err := solveWheels(ctx, filepath.Join(b.Source, "python.in"), root)
	if err != nil {
		return err
	}
	if err := b.writeLock("conda", packages); err != nil {
		return err
	}
	return b.writeLock("python", wheels)
}

func (b Builder) writeLock(name string, lines []string) error {
	path := b.lockPath(name + ".lock")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	b.logf("Locked %d packages in %s", len(lines), path)
	return os.WriteFile(path, []byte("# Written by make lock from ../"+name+".in.\n"+strings.Join(lines, "\n")+"\n"), 0o644)
}
