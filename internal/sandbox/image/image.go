// Package image turns an OCI image into a root file system for sandboxes, without Docker and without root.
package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// layoutVersion ends the name of an unpacked image's folder. It changes with what extract adds to an image.
const layoutVersion = "-2"

// Root is an unpacked image.
type Root struct {
	Dir string
	// Digest is that of the image's configuration, which covers every layer: what Docker calls the image's id.
	Digest string
	Env    []string
}

// Unpack returns the image that source names, unpacking it in cache unless it is there already. source is a
// reference, or the path of a file as docker save writes it. A path starts with / or . or ends in .tar.
func Unpack(ctx context.Context, source, cache string) (Root, error) {
	root, err := unpack(ctx, source, cache)
	if err != nil {
		return Root{}, fmt.Errorf("the sandbox image %s: %w", source, err)
	}
	return root, nil
}

func unpack(ctx context.Context, source, cache string) (Root, error) {
	img, err := open(ctx, source)
	if err != nil {
		return Root{}, err
	}
	config, err := img.ConfigFile()
	if err != nil {
		return Root{}, err
	}
	if config.OS != "linux" || config.Architecture != runtime.GOARCH {
		return Root{}, fmt.Errorf("it is for %s/%s, and this machine needs linux/%s", config.OS, config.Architecture, runtime.GOARCH)
	}
	id, err := img.ConfigName()
	if err != nil {
		return Root{}, err
	}
	root := Root{Dir: filepath.Join(cache, id.Hex+layoutVersion), Digest: id.String(), Env: config.Config.Env}
	if _, err := os.Stat(root.Dir); err == nil {
		return root, nil
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return Root{}, err
	}
	partial, err := os.MkdirTemp(cache, "partial-")
	if err != nil {
		return Root{}, err
	}
	defer func() { _ = os.RemoveAll(partial) }()
	if err := extract(ctx, img, partial); err != nil {
		return Root{}, err
	}
	// If another server has unpacked it meanwhile, its copy is as good.
	if err := os.Rename(partial, root.Dir); err != nil && !errors.Is(err, os.ErrExist) {
		return Root{}, err
	}
	return root, nil
}

func open(ctx context.Context, source string) (v1.Image, error) {
	if strings.HasPrefix(source, "/") || strings.HasPrefix(source, ".") || strings.HasSuffix(source, ".tar") {
		return tarball.ImageFromPath(source, nil)
	}
	ref, err := name.ParseReference(source)
	if err != nil {
		return nil, err
	}
	return remote.Image(ref, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
}
