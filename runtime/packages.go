// Package runtime lets the server read the list from which the sandbox's root file system is built.
package runtime

import (
	_ "embed"
	"strings"
)

//go:embed python.in
var pythonIn string

// PythonPackages lists the Python packages in the built-in sandbox.
func PythonPackages() (names []string) {
	for line := range strings.Lines(pythonIn) {
		if name, _, _ := strings.Cut(line, "#"); strings.TrimSpace(name) != "" {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}
