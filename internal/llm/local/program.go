package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// llamaBuild is the build of llama.cpp that is installed when the machine has none.
const llamaBuild = "9222"

// program is a llama-server that can be run.
type program struct {
	path string
	// prefix is the conda environment that it was installed in, or "" if it is the user's own.
	prefix string
	// env is added to its environment.
	env []string
}

// program returns llama-server: the one on PATH, or else one that it installs in the cache.
func (c cache) program(ctx context.Context) (program, error) {
	if path, err := exec.LookPath("llama-server"); err == nil {
		return program{path: path}, nil
	}
	// A conda environment cannot be moved, so a marker says that it is whole.
	prefix := filepath.Join(c.dir, "llama.cpp-"+llamaBuild)
	marker := prefix + ".installed"
	path := filepath.Join(prefix, "bin", "llama-server")
	if !exists(path) {
		_ = os.Remove(marker) // it is absent unless the folder was deleted by hand
	}
	return program{path: path, prefix: prefix}, c.ensure(ctx, marker, func() error {
		if err := c.install(ctx, prefix); err != nil {
			return err
		}
		return os.WriteFile(marker, nil, 0o644)
	})
}

func (c cache) install(ctx context.Context, prefix string) error {
	if _, err := exec.LookPath("micromamba"); err != nil {
		return errors.New("neither llama-server nor micromamba is on PATH. Install llama.cpp " +
			"(https://github.com/ggml-org/llama.cpp), or micromamba (https://mamba.readthedocs.io), which then installs it for you")
	}
	c.status.begin("installing llama.cpp from conda-forge in %s", prefix)
	if err := condaCreate(ctx, prefix, "llama.cpp="+llamaBuild+"=cpu*"); err != nil {
		return fmt.Errorf("install llama.cpp: %w", err)
	}
	return nil
}

// condaCreate replaces the folder prefix with a conda environment that has the given packages from conda-forge.
func condaCreate(ctx context.Context, prefix string, specs ...string) error {
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	packages := prefix + ".packages"
	if err := runChild(exec.CommandContext(ctx, "micromamba", append([]string{"create", "--yes", "--quiet", "--root-prefix", packages, "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge"}, specs...)...)); err != nil {
		return err
	}
	return os.RemoveAll(packages) // the environment has its own links to, or copies of, what it needs
}
