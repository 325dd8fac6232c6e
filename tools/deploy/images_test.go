package main

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestAnImageIsTaggedByItsContentAndCanBePushed(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.MkdirAll(imageDir, 0o755), os.MkdirAll("root/usr", 0o700), os.WriteFile("root/usr/tool", []byte("one"), 0o700), os.Symlink("usr", "root/bin"))
	r := imageSpec{name: "sample", layers: [][]entry{{{"root", "."}}}}
	pack := func(arch string) reference {
		ref, err := r.pack(imageDir, arch)
		check(t, err)
		return ref
	}
	first := pack("amd64")
	check(t, os.Chtimes("root/usr/tool", time.Time{}, time.Unix(1, 0)))
	if pack("amd64") != first || pack("arm64") == first {
		t.Error("the tag follows the clock, or does not follow the architecture")
	}
	check(t, os.WriteFile("root/usr/tool", []byte("two"), 0o700))
	last := pack("arm64")

	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	check(t, writeJSON(referenceFile, references{last.Name: last}), pushAll(t.Context(), server.Listener.Addr().String()+"/team"))
	images, err := readReferences()
	check(t, err)
	tag, err := name.NewTag(images[last.Name].Name + ":" + last.Tag)
	check(t, err)
	image, err := remote.Image(tag)
	check(t, err)
	check(t, validate.Image(image))
	var files []string
	archive := tar.NewReader(mutate.Extract(image))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		content, _ := io.ReadAll(archive)
		files = append(files, fmt.Sprintf("%s %o %s%s", header.Name, header.Mode, content, header.Linkname))
	}
	if !slices.Contains(files, "usr/tool 755 two") || !slices.Contains(files, "bin 755 usr") {
		t.Errorf("%q", files)
	}
}
