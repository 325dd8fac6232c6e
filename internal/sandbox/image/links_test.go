package image

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestLinksToTheWorkingFolderReplaceNothingOfTheImages(t *testing.T) {
	root, err := Unpack(t.Context(), save(t, build(t, runtime.GOARCH, []string{"home/user/.venv/bin/python3=kept"})), t.TempDir())
	must(t, err)
	if target, err := os.Readlink(filepath.Join(root.Dir, "mnt/data")); target != "/workspace" {
		t.Errorf("/mnt/data leads to %q: %v", target, err)
	}
	_, err = os.Stat(filepath.Join(root.Dir, "home/user/.venv/bin/python3"))
	must(t, err)
}
