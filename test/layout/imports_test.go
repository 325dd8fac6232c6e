// Package layout tests the shape of the source tree.
package layout

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers is the order in which imports may point.
var layers = []string{"sandchain/test/", "sandchain/tools/", "sandchain/cmd/", "sandchain/internal/app", "sandchain/functions/", "sandchain/internal/", "sandchain/pkg/"}

func layer(path string) int {
	return slices.IndexFunc(layers, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
}

func role(path string) string {
	rest, ok := strings.CutPrefix(path, "sandchain/functions/")
	if !ok {
		return ""
	}
	name, _, _ := strings.Cut(rest, "/")
	return name
}

func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "sandchain/...").Output()
	if err != nil || !strings.Contains(string(out), "sandchain/functions/critic") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	for line := range strings.Lines(string(out)) {
		from, imports, _ := strings.Cut(line, " ")
		for to := range strings.FieldsSeq(imports) {
			if layer(to) >= 0 && layer(to) < layer(from) || role(from) != "" && role(to) != "" && role(from) != role(to) {
				t.Errorf("%s imports %s", from, to)
			}
		}
	}
}
