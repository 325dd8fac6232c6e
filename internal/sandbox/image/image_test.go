package image

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// build makes an image from layers of entries: "name=text", "name->symbolic link" or "name=>hard link".
func build(t *testing.T, arch string, layers ...[]string) v1.Image {
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch, Config: v1.Config{Env: []string{"PATH=/opt/bin"}}})
	must(t, err)
	for _, entries := range layers {
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		for _, entry := range entries {
			if name, target, ok := strings.Cut(entry, "->"); ok {
				must(t, w.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}))
			} else if name, target, ok := strings.Cut(entry, "=>"); ok {
				must(t, w.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeLink, Linkname: target}))
			} else {
				name, text, _ := strings.Cut(entry, "=")
				must(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o4700, Size: int64(len(text))}))
				_, err := io.WriteString(w, text)
				must(t, err)
			}
		}
		must(t, w.Close())
		layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil })
		must(t, err)
		img, err = mutate.AppendLayers(img, layer)
		must(t, err)
	}
	return img
}

func save(t *testing.T, img v1.Image) string {
	path := filepath.Join(t.TempDir(), "image.tar")
	must(t, tarball.WriteToFile(path, name.MustParseReference("local.test/image"), img))
	return path
}

func serve(t *testing.T) string {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestLayersAreAppliedInOrder(t *testing.T) {
	img := build(t, runtime.GOARCH,
		[]string{"usr/bin/a=old", "bin->/usr/bin", "gone=x", "opaque/old=x", "opaque/sub/old=x", "kept=kept"},
		[]string{"bin/a=new", ".wh.gone=", "opaque/sub/new=new", "opaque/.wh..wh..opq=", "twin=>kept"})
	ref, err := name.ParseReference(serve(t) + "/python:3")
	must(t, err)
	must(t, remote.Write(ref, img))
	id, err := img.ConfigName()
	must(t, err)

	for _, source := range []string{ref.String(), save(t, img)} {
		cache := t.TempDir()
		for range 2 { // the second time, from the cache
			root, err := Unpack(t.Context(), source, cache)
			must(t, err)
			if root.Digest != id.String() || !slices.Equal(root.Env, []string{"PATH=/opt/bin"}) {
				t.Errorf("%s: %+v", source, root)
			}
			for file, want := range map[string]string{
				"usr/bin/a": "new", "twin": "kept", "opaque/sub/new": "new", "gone": "", "opaque/old": "", "opaque/sub/old": "",
			} {
				if got, _ := os.ReadFile(filepath.Join(root.Dir, file)); string(got) != want {
					t.Errorf("%s: %s holds %q, want %q", source, file, got, want)
				}
			}
			for file, want := range map[string]os.FileMode{"kept": 0o755, "workspace": os.ModeDir | 0o755, "usr/bin/sandchain-runner": 0o644} {
				if info, err := os.Stat(filepath.Join(root.Dir, file)); err != nil || info.Mode() != want {
					t.Errorf("%s: %s is %v: %v", source, file, info, err)
				}
			}
		}
	}
}

func TestNothingIsWrittenOutsideTheRoot(t *testing.T) {
	base := t.TempDir()
	outside := filepath.Join(base, "outside")
	must(t, os.Mkdir(outside, 0o700))
	must(t, os.WriteFile(filepath.Join(outside, "mine"), []byte("mine"), 0o600))
	img := build(t, runtime.GOARCH, []string{
		"../../outside/a=x", "absolute->" + outside, "absolute/b=x", "relative->../../outside", "relative/c=x",
		"last->" + outside + "/mine", "last=x", "home->" + outside,
	}, []string{"absolute/.wh.mine="})
	_, err := Unpack(t.Context(), save(t, img), filepath.Join(base, "cache"))
	must(t, err)
	entries, _ := os.ReadDir(outside)
	if mine, _ := os.ReadFile(filepath.Join(outside, "mine")); len(entries) != 1 || string(mine) != "mine" {
		t.Errorf("outside holds %v, and mine holds %q", entries, mine)
	}
}

func TestBadImagesAreRefusedAndLeaveNothing(t *testing.T) {
	for want, source := range map[string]string{
		"linux/mips":      save(t, build(t, "mips", []string{"a=x"})),
		"loop of links":   save(t, build(t, runtime.GOARCH, []string{"a->b", "b->a", "a/c=x"})),
		"NAME_UNKNOWN":    serve(t) + "/absent",
		"could not parse": "not a reference",
	} {
		cache := t.TempDir()
		_, err := Unpack(t.Context(), source, cache)
		if left, _ := os.ReadDir(cache); !strings.Contains(fmt.Sprint(err), want) || len(left) > 0 {
			t.Errorf("got %v, want %q; left: %v", err, want, left)
		}
	}
}
