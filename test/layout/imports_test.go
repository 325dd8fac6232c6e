// Package layout tests the shape of the source tree.
package layout

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers is the order in which imports may point. A package belongs to the first that its path begins with.
var layers = []string{
	"sandchain/test/", "sandchain/tools/", "sandchain/cmd/", "sandchain/internal/app", "sandchain/functions/",
	"sandchain/internal/api", "sandchain/internal/service", "sandchain/internal/", "sandchain/pkg/",
}

// forbidden lists, for the packages under a path, what they may not import although it is in a lower layer.
var forbidden = map[string][]string{
	"sandchain/internal/api":       {"sandchain/internal/store", "database/sql"},
	"sandchain/functions/gateway":  {"sandchain/internal/store", "sandchain/internal/function"},
	"sandchain/internal/service":   {"net/http", "github.com/gin-gonic/"},
	"sandchain/internal/scheduler": {"sandchain/", "database/sql", "context"},
	"sandchain/internal/encoding/": {"sandchain/"},
}

func layer(path string) int {
	return slices.IndexFunc(layers, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
}

// unit names the role or the protocol that a package is part of. No unit may import another.
func unit(path string) string {
	if name := regexp.MustCompile(`^sandchain/(functions|internal/api)/[^/]+`).FindString(path); name != "sandchain/internal/api/auth" {
		return name
	}
	return ""
}

func mayImport(from, to string) bool {
	for under, banned := range forbidden {
		if strings.HasPrefix(from, under) && slices.ContainsFunc(banned, func(prefix string) bool { return strings.HasPrefix(to, prefix) }) {
			return false
		}
	}
	if layer(to) == layer(from) {
		return unit(to) == "" || unit(to) == unit(from)
	}
	return layer(to) < 0 || layer(to) > layer(from)
}

func TestTheRulesRefuseWhatTheyShould(t *testing.T) {
	for _, pair := range [][2]string{
		{"internal/api/rest", "internal/store"}, {"internal/api/rest", "internal/api/mcp"}, {"internal/service", "internal/api"},
		{"internal/store", "internal/service"}, {"functions/critic", "functions/planner"}, {"cmd/sandchain", "tools/deploy"}, {"pkg/client", "internal/record"},
	} {
		if mayImport("sandchain/"+pair[0], "sandchain/"+pair[1]) {
			t.Errorf("%s may import %s", pair[0], pair[1])
		}
	}
	if mayImport("sandchain/internal/service", "net/http") || mayImport("sandchain/internal/service", "github.com/gin-gonic/gin") {
		t.Error("the service may import HTTP")
	}
}

func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "sandchain/...").Output()
	if err != nil || !strings.Contains(string(out), "sandchain/functions/critic") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	for line := range strings.Lines(string(out)) {
		from, imports, _ := strings.Cut(line, " ")
		for to := range strings.FieldsSeq(imports) {
			if !mayImport(from, to) {
				t.Errorf("%s imports %s", from, to)
			}
		}
	}
}
