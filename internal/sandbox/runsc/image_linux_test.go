package runsc_test

import (
	"archive/tar"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runsc/runsctest"
)

var notForPython = []string{"site-packages", "locale-archive", "libexec", "node_modules", "perl5"}

// barePython is the built root with only Python and its libraries: no packages, users or mount points.
type barePython struct{ fs.ReadLinkFS }

func (b barePython) ReadDir(dir string) ([]fs.DirEntry, error) {
	all, err := fs.ReadDir(b.ReadLinkFS, dir)
	var kept []fs.DirEntry
	for _, e := range all {
		path := filepath.Join(dir, e.Name())
		wanted := path == "usr" || path == "usr/bin" || path == "lib" || path == "lib64" ||
			strings.HasPrefix(path, "usr/bin/python") || strings.HasPrefix(path, "usr/lib")
		if wanted && !slices.Contains(notForPython, e.Name()) {
			kept = append(kept, e)
		}
	}
	return kept, err
}

func TestAnImageReplacesTheRoot(t *testing.T) {
	cfg := config(t)
	cfg.CacheDir, cfg.Image, cfg.MaxSandboxes = t.TempDir(), filepath.Join(t.TempDir(), "image.tar"), 1

	file, err := os.Create(filepath.Join(t.TempDir(), "layer.tar"))
	must(t, err)
	w := tar.NewWriter(file)
	must(t, w.AddFS(barePython{os.DirFS(filepath.Join(cfg.RuntimeDir, "root")).(fs.ReadLinkFS)}))
	must(t, w.Close())
	must(t, file.Close())
	layer, err := tarball.LayerFromFile(file.Name(), tarball.WithCompressionLevel(0))
	must(t, err)
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH})
	must(t, err)
	img, err = mutate.AppendLayers(img, layer)
	must(t, err)
	must(t, tarball.WriteToFile(cfg.Image, name.MustParseReference("local.test/python"), img))
	id, err := img.ConfigName()
	must(t, err)

	b := runsctest.OpenConfig(t, cfg)
	if got := run(t, b, "a", "import importlib.util, os; print(importlib.util.find_spec('pandas'), os.getuid())"); got != "None 1000" {
		t.Errorf("got %q", got)
	}
	if got := run(t, b, "a", "import IPython; print(os.access(IPython.__path__[0], os.W_OK), os.path.samefile('/home/user', '.'))"); got != "False True" {
		t.Errorf("whether IPython can be written, and /home/user is the working folder: %q", got)
	}
	if got := b.Images(); got[0] != sandbox.CustomImage || got[1] != sandbox.StandardImage {
		t.Errorf("the images are %q", got)
	}
	box, err := b.Attach(t.Context(), "a")
	must(t, err)
	if box.RootDigest() != id.String() {
		t.Errorf("the root's digest is %s, want %s", box.RootDigest(), id)
	}
}
