package app

import (
	"os"
	"path/filepath"
	"slices"

	"sandchain/internal/sandbox/language"
	"sandchain/internal/sandbox/runtimedir"
)

// builtLanguages lists every language that some image in a runtime folder has.
func builtLanguages(runtimeDir string) (names []string) {
	folders := []string{runtimeDir}
	images, _ := os.ReadDir(filepath.Join(runtimeDir, runtimedir.Images)) // There may be no such folder.
	for _, image := range images {
		folders = append(folders, filepath.Join(runtimeDir, runtimedir.Images, image.Name()))
	}
	for _, folder := range folders {
		names = append(names, language.Installed(os.DirFS(filepath.Join(folder, runtimedir.Root)), "/usr/bin")...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
