package language

import (
	"slices"
	"testing"
	"testing/fstest"
)

func TestNames(t *testing.T) {
	for given, want := range map[string][2]string{
		"": {"python", "py"}, "Python3": {"python", "py"}, "sh": {"bash", "sh"}, "JS": {"javascript", "js"}, "R": {"r", "r"}, "C++17": {"c++17", "cpp17"},
	} {
		if name, valid := Canonical(given); !valid || name != want[0] || Extension(name) != want[1] {
			t.Errorf("%q is %q (valid: %t), with the extension %q; want %q", given, name, valid, Extension(name), want)
		}
	}
	for _, given := range []string{"meta.json", "../sh", "a b", "sh\x00", "files/x"} {
		if _, valid := Canonical(given); valid {
			t.Errorf("%q was taken for a name", given)
		}
	}
}

func TestInstalledPassesOverWhatIsDamaged(t *testing.T) {
	spec := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	root := fstest.MapFS{
		"usr/bin/bash": {},
		"opt/conda/share/jupyter/kernels/ir/kernel.json": spec(`{"argv": ["first"], "language": "R"}`),
		"usr/share/jupyter/kernels/ir/kernel.json":       spec(`{"argv": ["second"], "language": "R"}`),
		"usr/share/jupyter/kernels/python3/kernel.json":  spec(`{"argv": ["python"], "language": "python"}`),
		"usr/share/jupyter/kernels/cut/kernel.json":      spec(`{"argv": ["x"], "language": "cut"`),
		"usr/share/jupyter/kernels/empty/kernel.json":    spec(`{"argv": [], "language": "empty"}`),
	}
	const searchPath = "/opt/conda/bin:/usr/bin"
	if got := Installed(root, searchPath); !slices.Equal(got, []string{"bash", "python", "r"}) {
		t.Errorf("Installed = %q", got)
	}
	if got := KernelSpecs(root, searchPath)["r"]; got.Argv[0] != "first" || got.Folder != "/opt/conda/share/jupyter/kernels/ir" {
		t.Errorf("the kernel for R is %+v", got)
	}
}
