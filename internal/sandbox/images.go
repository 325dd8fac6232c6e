package sandbox

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// An image is a named root file system from which sandboxes start. These two names are reserved.
const (
	// StandardImage is the built-in image.
	StandardImage = "standard"
	// CustomImage is the OCI image that the operator gives in SANDCHAIN_IMAGE.
	CustomImage = "custom"
)

var imageName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,28}[a-z0-9])?$`)

// ValidImageName reports whether an image may have this name. It must fit in the name of a Kubernetes object.
func ValidImageName(name string) bool { return imageName.MatchString(name) }

// CheckImage returns an error that lists the known images, unless name is one of them.
func CheckImage(name string, known []string) error {
	if slices.Contains(known, name) {
		return nil
	}
	return fmt.Errorf("there is no image %.80q on this server: choose one of %s", name, strings.Join(known, ", "))
}
