package language

import (
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// KernelSpec is Jupyter's description of how to start a kernel: the file kernel.json, in a folder of its own.
type KernelSpec struct {
	Argv     []string          `json:"argv"`
	Language string            `json:"language"`
	Env      map[string]string `json:"env"`
	// InterruptMode is "message" for a kernel that is interrupted by a request, and not by SIGINT.
	InterruptMode string `json:"interrupt_mode"`
	// Folder is the absolute path of the folder that holds the file.
	Folder string `json:"-"`
}

// KernelSpecs returns the Jupyter kernels in a root file system, by language. searchPath is its PATH: kernels are looked
// for in ../share/jupyter/kernels from each folder on it, then in the system's. The first for a language wins, and a file
// that cannot be read is passed over.
func KernelSpecs(root fs.FS, searchPath string) map[string]KernelSpec {
	specs := map[string]KernelSpec{}
	for _, programs := range append(strings.Split(searchPath, ":"), "/usr/local/bin", "/usr/bin") {
		files, _ := fs.Glob(root, path.Join("/", programs, "../share/jupyter/kernels/*/kernel.json")[1:])
		for _, file := range files {
			spec := KernelSpec{Folder: "/" + path.Dir(file)}
			data, err := fs.ReadFile(root, file)
			if err != nil || json.Unmarshal(data, &spec) != nil || len(spec.Argv) == 0 {
				continue
			}
			if name, valid := Canonical(spec.Language); valid && specs[name].Argv == nil {
				specs[name] = spec
			}
		}
	}
	return specs
}

// Installed lists the languages of a root file system whose PATH is searchPath, in alphabetical order.
func Installed(root fs.FS, searchPath string) []string {
	names := append(slices.Collect(maps.Keys(KernelSpecs(root, searchPath))), Python)
	for programs := range strings.SplitSeq(searchPath, ":") {
		if _, err := fs.Lstat(root, path.Join("/", programs, Bash)[1:]); err == nil {
			names = append(names, Bash)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
