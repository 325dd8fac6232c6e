package main

// This file builds the container images without Docker, and pushes them to a registry.

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"sandchain/internal/sandbox/runtimedir"
)

const (
	imageDir      = "bin/images"
	referenceFile = imageDir + "/references.json"
	// Knative does not look up a tag under this prefix.
	local = "dev.local/"
)

// references maps each image's name in the manifests to where it now is. A tag is a digest of the content.
type references map[string]reference

type reference struct{ Name, Tag string }

type imageSpec struct {
	name   string
	config v1.Config
	layers [][]entry
}

func imageSpecs() []imageSpec {
	const nobody = "65532:65532"
	return []imageSpec{
		{"sandchain", v1.Config{Entrypoint: []string{"/usr/bin/sandchain"}, User: nobody, Env: []string{"PATH=/usr/bin"}}, [][]entry{{
			{"bin/runtime/root/usr/ssl/cacert.pem", "etc/ssl/certs/ca-certificates.crt"}, {"bin/linux/sandchain", "usr/bin/sandchain"},
		}}},
		{"agent-sandbox-controller", v1.Config{Entrypoint: []string{"/controller"}, User: nobody}, [][]entry{{
			{"bin/linux/agent-sandbox-controller", "controller"},
		}}},
		{"sandchain-sandbox", v1.Config{
			Entrypoint: []string{runtimedir.RunnerPath}, User: "1000:1000", WorkingDir: "/workspace",
			Env: []string{"HOME=/home/sandbox", "PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8"},
		}, [][]entry{{{"bin/runtime/root", "."}}, {{"bin/runtime/" + runtimedir.Runner, runtimedir.RunnerPath[1:]}}}},
	}
}

func (r imageSpec) image(arch string) (v1.Image, error) {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch, Config: r.config, RootFS: v1.RootFS{Type: "layers"}})
	for _, entries := range r.layers {
		var l *layer
		if err == nil {
			l, err = newLayer(entries...)
		}
		if err == nil {
			image, err = mutate.AppendLayers(image, l)
		}
	}
	return image, err
}

// pack writes the image as docker save would, unless the file already holds it.
func (r imageSpec) pack(dir, arch string) (reference, error) {
	image, err := r.image(arch)
	if err != nil {
		return reference{}, err
	}
	id, err := image.ConfigName()
	if err != nil {
		return reference{}, err
	}
	ref, file := reference{local + r.name, id.Hex[:16]}, filepath.Join(dir, r.name+".tar")
	tag, err := name.NewTag(ref.Name + ":" + ref.Tag)
	if err != nil {
		return ref, err
	}
	if _, err := tarball.ImageFromPath(file, &tag); err == nil {
		return ref, nil
	}
	if err := tarball.WriteToFile(file+".partial", tag, image); err != nil {
		return ref, err
	}
	return ref, os.Rename(file+".partial", file)
}

func packAll(arch string) error {
	if err := os.MkdirAll(imageDir, 0o755); err != nil {
		return err
	}
	packed := references{}
	for _, r := range imageSpecs() {
		ref, err := r.pack(imageDir, arch)
		if err != nil {
			return fmt.Errorf("pack %s: %w", r.name, err)
		}
		packed[ref.Name] = ref
		fmt.Printf("%s/%s.tar holds %s:%s\n", imageDir, r.name, ref.Name, ref.Tag)
	}
	return writeJSON(referenceFile, packed)
}

func readReferences() (images references, err error) {
	text, err := os.ReadFile(referenceFile)
	if err != nil {
		return nil, fmt.Errorf("there are no images yet; run make docker-build: %w", err)
	}
	err = json.Unmarshal(text, &images)
	return images, err
}

// pushAll signs in as Docker's config.json says, and points the next overlay at the copies.
func pushAll(ctx context.Context, repository string) error {
	images, err := readReferences()
	if err != nil {
		return err
	}
	for original, ref := range images {
		ref.Name = repository + "/" + path.Base(original)
		tag, err := name.NewTag(ref.Name + ":" + ref.Tag)
		if err != nil {
			return fmt.Errorf("REGISTRY must be a host and a path, with no scheme: %w", err)
		}
		image, err := tarball.ImageFromPath(filepath.Join(imageDir, path.Base(original)+".tar"), nil)
		if err == nil {
			fmt.Println("Pushing", tag)
			err = remote.Write(tag, image, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
		}
		if err != nil {
			return fmt.Errorf("push %s: %w", tag, err)
		}
		images[original] = ref
	}
	return writeJSON(referenceFile, images)
}
