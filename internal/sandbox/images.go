package sandbox

import "regexp"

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
