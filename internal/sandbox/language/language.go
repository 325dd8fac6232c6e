// Package language names the languages that code may be written in, and finds those that an image can run. Python
// and bash are run directly. Any other language is a Jupyter kernel in the image.
package language

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"
)

// The languages that need no Jupyter kernel.
const (
	Python = "python"
	Bash   = "bash"
)

// Standard lists the languages of the standard image.
var Standard = []string{Python, Bash, "javascript", "typescript"}

// extensions gives the file name extension of each language whose name is not that already. The record's artifacts are
// named from it, so a change here would hide the code of earlier executions in that language.
var extensions = map[string]string{
	Python: "py", Bash: "sh", "javascript": "js", "typescript": "ts", "julia": "jl", "ruby": "rb", "rust": "rs",
	"kotlin": "kt", "haskell": "hs", "perl": "pl", "octave": "m", "c++": "cpp", "c#": "cs", "f#": "fs",
}

var (
	aliases   = map[string]string{"python3": Python, "shell": Bash, "node": "javascript"}
	validName = regexp.MustCompile(`^[a-z][a-z0-9+#_-]{0,31}$`)
	inURL     = strings.NewReplacer("+", "p", "#", "s")
)

// Canonical returns the name under which a language is known: "python" for "", "Python" and "py". It returns false for
// what cannot be a language's name.
func Canonical(name string) (string, bool) {
	name = strings.ToLower(cmp.Or(name, Python))
	return cmp.Or(aliases[name], withExtension(name), name), validName.MatchString(name)
}

func withExtension(extension string) string {
	for name, known := range extensions {
		if known == extension {
			return name
		}
	}
	return ""
}

// Extension returns how the name of a file in a language ends, with no dot. An empty name means Python.
func Extension(name string) string {
	return cmp.Or(extensions[cmp.Or(name, Python)], inURL.Replace(name))
}

// OfFile tells a file's language by its name. One with no known extension is Python.
func OfFile(name string) string {
	extension := strings.TrimPrefix(strings.ToLower(path.Ext(name)), ".")
	return cmp.Or(map[string]string{"r": "r", "bash": Bash, "mjs": "javascript"}[extension], withExtension(extension), Python)
}

// Unknown returns the error for a language that is not among those installed.
func Unknown(name string, installed []string) error {
	return fmt.Errorf("there is no language %.50q here; choose one of %s", name, strings.Join(installed, ", "))
}
