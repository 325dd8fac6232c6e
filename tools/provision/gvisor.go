package main

// This file builds runsc, gVisor's sandbox runtime, from source.

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"

	"sandchain/internal/sandbox/runtimedir"
)

// gvisorBuildVersion must change whenever this file would build something different.
const gvisorBuildVersion = "1"

// cHelpers maps each freestanding helper that runsc looks for to its source in gVisor's module.
var cHelpers = map[string]string{
	"gvisor-sentry-prewarmer": "runsc/prewarmer/prewarmer.c",
	"runsc-fd-parking":        "runsc/fdparking/fdparking.c",
	"gvisor-proc-umounter":    "runsc/procumounter/procumounter.c",
}

func (b Builder) gvisor() (part, error) {
	module := filepath.Join(b.Source, "gvisor")
	key, err := cacheKey(gvisorBuildVersion, filepath.Join(module, "go.mod"), filepath.Join(module, "go.sum"))
	return part{
		name:    "gvisor",
		notice:  "Building gVisor (once; about 3 minutes on two cores)",
		key:     key,
		outputs: []string{runtimedir.Runsc, runtimedir.GVisorHelpers},
		needs:   []runtimedir.Tool{runtimedir.Go, runtimedir.GCC},
		build:   func(ctx context.Context, out string) error { return buildGVisor(ctx, module, out) },
	}, err
}

func buildGVisor(ctx context.Context, module, out string) error {
	data, err := os.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return err
	}
	mod, err := modfile.ParseLax("go.mod", data, nil)
	if err != nil {
		return err
	}
	if mod.Go == nil {
		return fmt.Errorf("%s/go.mod names no Go version", module)
	}
	goCmd := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "go", args...)
		cmd.Dir = module
		// gVisor reaches into the Go runtime, so it gets exactly the toolchain that its module names.
		cmd.Env = append(os.Environ(), "GOTOOLCHAIN=go"+mod.Go.Version, "CGO_ENABLED=0", "GOWORK=off")
		return cmd
	}
	const gvisor = "gvisor.dev/gvisor"
	if err := run(goCmd("build", "-trimpath", "-buildvcs=false", "-o", out+"/", gvisor+"/runsc", gvisor+"/runsc/cmd/sentry")); err != nil {
		return err
	}
	sidecars := filepath.Join(out, runtimedir.GVisorHelpers)
	if err := os.Mkdir(sidecars, 0o755); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(out, "sentry"), filepath.Join(sidecars, "gvisor_sentry")); err != nil {
		return err
	}
	source, err := output(goCmd("list", "-m", "-f", "{{.Dir}}", gvisor))
	if err != nil {
		return err
	}
	for name, file := range cHelpers {
		err := run(exec.CommandContext(ctx, "gcc", "-O2", "-static", "-nostdlib", "-ffreestanding", "-fno-stack-protector",
			"-o", filepath.Join(sidecars, name), filepath.Join(strings.TrimSpace(source), file)))
		if err != nil {
			return fmt.Errorf("%w\nIf a header is missing: %s", err, runtimedir.GCC.Remedy)
		}
	}
	return runtimedir.NormalizeModes(out)
}
