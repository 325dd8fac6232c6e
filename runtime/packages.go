// Package runtime lets the server read the list from which the sandbox's root file system is built.
package runtime

import (
	_ "embed"
	"strings"
)

//go:embed python.in
var pythonIn string

// PythonPackages lists the Python packages that the standard image has for users' code.
func PythonPackages() (names []string) {
	forUsers, _, _ := strings.Cut(pythonIn, "\n# For Sandchain's own use")
	for line := range strings.Lines(forUsers) {
		if name, _, _ := strings.Cut(line, "#"); strings.TrimSpace(name) != "" {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}
