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
	_, forUsers, _ := strings.Cut(pythonIn, "A model is told of the packages below this line.\n")
	for line := range strings.Lines(forUsers) {
		if name, _, _ := strings.Cut(line, "#"); strings.TrimSpace(name) != "" {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}
