package runtimedir

import (
	"errors"
	"fmt"
	"os/exec"
)

// Tool is a program that building the runtime needs, and serving does not.
type Tool struct {
	Name    string
	Purpose string
	Remedy  string
}

// The tools.
var (
	Go         = Tool{"go", "builds gVisor and Sandchain", "install Go 1.26 or later from https://go.dev/dl"}
	GCC        = Tool{"gcc", "builds gVisor's three C helpers", "apt install gcc libc6-dev, or dnf install gcc"}
	Micromamba = Tool{
		"micromamba", "unpacks the sandbox's locked packages",
		"it is one file and needs no root: see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html",
	}
)

// Tools lists all that a build from nothing needs.
func Tools() []Tool { return []Tool{Go, GCC, Micromamba} }

// Missing reports whether the tool is absent from PATH.
func (t Tool) Missing() bool {
	_, err := exec.LookPath(t.Name)
	return err != nil
}

// Require names every missing tool at once, so that one round of installing is enough.
func Require(tools ...Tool) error {
	var errs []error
	for _, t := range tools {
		if t.Missing() {
			errs = append(errs, fmt.Errorf("%s is not on PATH. It %s. To get it: %s", t.Name, t.Purpose, t.Remedy))
		}
	}
	return errors.Join(errs...)
}
