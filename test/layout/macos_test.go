package layout

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

type importer func(path string) *types.Package

func (i importer) Import(path string) (*types.Package, error) { return i(path), nil }

// Building for macOS compiles every dependency a second time, which takes minutes. Checking our types against
// their declarations finds the same faults in seconds.
func TestTheCommandsTypeCheckForMacOS(t *testing.T) {
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap", "sandchain/cmd/...", "sandchain/tools/deploy")
	list.Env, list.Stderr = append(os.Environ(), "GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=0"), t.Output()
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	positions, checked := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
	for packages := json.NewDecoder(bytes.NewReader(out)); packages.More(); {
		var p struct {
			ImportPath, Dir string
			GoFiles         []string
			ImportMap       map[string]string
		}
		if err := packages.Decode(&p); err != nil {
			t.Fatal(err)
		}
		var files []*ast.File
		for _, name := range p.GoFiles {
			file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
		config := types.Config{IgnoreFuncBodies: layer(p.ImportPath) < 0, Importer: importer(func(path string) *types.Package {
			if vendored, ok := p.ImportMap[path]; ok {
				path = vendored
			}
			return checked[path]
		})}
		if checked[p.ImportPath] == nil {
			if checked[p.ImportPath], err = config.Check(p.ImportPath, positions, files, nil); err != nil {
				t.Fatal(err)
			}
		}
	}
	if checked["sandchain/cmd/sandchain"] == nil {
		t.Error("the command was not checked")
	}
}
