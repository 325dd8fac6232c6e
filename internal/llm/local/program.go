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

// program returns the path of llama-server: the one on PATH, or else one that it installs in the cache.
func (c cache) program(ctx context.Context) (string, error) {
	if path, err := exec.LookPath("llama-server"); err == nil {
		return path, nil
	}
	// A conda environment cannot be moved, so a marker says that it is whole.
	prefix := filepath.Join(c.dir, "llama.cpp-"+llamaBuild)
	marker := prefix + ".installed"
	path := filepath.Join(prefix, "bin", "llama-server")
	if !exists(path) {
		_ = os.Remove(marker) // it is absent unless the folder was deleted by hand
	}
	return path, c.ensure(ctx, marker, func() error {
		if err := c.install(ctx, prefix); err != nil {
			return err
		}
		return os.WriteFile(marker, nil, 0o644)
	})
}

func (c cache) install(ctx context.Context, prefix string) error {
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return errors.New("neither llama-server nor micromamba is on PATH. Install llama.cpp " +
			"(https://github.com/ggml-org/llama.cpp), or micromamba (https://mamba.readthedocs.io), which then installs it for you")
	}
	c.status.begin("installing llama.cpp from conda-forge in %s", prefix)
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	packages := prefix + ".packages"
	if err := runChild(exec.CommandContext(ctx, micromamba, "create", "--yes", "--quiet", "--root-prefix", packages, "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "llama.cpp="+llamaBuild+"=cpu*")); err != nil {
		return fmt.Errorf("install llama.cpp: %w", err)
	}
	return os.RemoveAll(packages) // the environment has its own links to, or copies of, what it needs
}
