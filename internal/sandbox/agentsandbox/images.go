package agentsandbox

import (
	"context"

	"sandchain/internal/sandbox"
)

// Images implements sandbox.Backend. A cluster has one warm pool, and so one image.
func (*Backend) Images() []string { return []string{sandbox.StandardImage} }

// ClaimImage implements sandbox.Backend.
func (b *Backend) ClaimImage(ctx context.Context, name, image string) (sandbox.Sandbox, error) {
	if err := sandbox.CheckImage(image, b.Images()); err != nil {
		return nil, err
	}
	return b.Claim(ctx, name)
}
