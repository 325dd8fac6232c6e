package codeinterpreter

import (
	"cmp"
	"context"
	"errors"

	"sandchain/internal/function"
	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
)

// claimFor claims a sandbox for x, and settles the image and the memory in x.Meta. Each is what x asked for, or else
// what its workspace last did, or else the default. The workspace keeps what was asked for.
func (in *interpreter) claimFor(ctx context.Context, x *record.Execution, workspace store.Workspace) (sandbox.Sandbox, error) {
	chosen := workspace
	chosen.Image, chosen.MemoryMB = cmp.Or(x.Meta.Image, workspace.Image), cmp.Or(x.Meta.MemoryMB, workspace.MemoryMB)
	images := in.Backend.Images()
	x.Meta.Image, x.Meta.MemoryMB = cmp.Or(chosen.Image, images[0]), chosen.MemoryMB
	if in.MaxMemoryBytes > 0 {
		x.Meta.MemoryMB = min(x.Meta.MemoryMB, int(in.MaxMemoryBytes>>20))
	}
	if err := sandbox.CheckImage(x.Meta.Image, images); err != nil {
		return nil, function.Fail(err)
	}
	box, err := in.claims.claim(ctx, workspace.Claim, x.Meta.Image)
	if err != nil || workspace.ID == "" || chosen.Image == workspace.Image && chosen.MemoryMB == workspace.MemoryMB {
		return box, err
	}
	if err := in.Store.Workspaces.Configure(ctx, chosen); err != nil {
		return nil, errors.Join(err, box.Close())
	}
	return box, nil
}
