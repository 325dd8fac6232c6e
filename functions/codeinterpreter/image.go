package codeinterpreter

import (
	"cmp"
	"context"
	"errors"
	"time"

	"sandchain/internal/function"
	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
)

// claimFor claims a sandbox for x, and describes it in x.Meta. The image and the memory are what x asked for, or else
// what its workspace last did, or else the default. The workspace keeps what was asked for.
func (in *interpreter) claimFor(ctx context.Context, x *record.Execution, workspace store.Workspace, tenant store.Tenant) (sandbox.Sandbox, error) {
	chosen := workspace
	chosen.Image, chosen.MemoryMB = cmp.Or(x.Meta.Image, workspace.Image), cmp.Or(x.Meta.MemoryMB, workspace.MemoryMB)
	images := in.Backend.Images()
	x.Meta.Image, x.Meta.MemoryMB = cmp.Or(chosen.Image, images[0]), chosen.MemoryMB
	in.applyLimits(&x.Meta, tenant)
	if err := sandbox.CheckImage(x.Meta.Image, images); err != nil {
		return nil, function.Fail(err)
	}
	asked := time.Now()
	box, err := in.claims.claim(ctx, workspace.Claim, x.Meta.Image)
	if err != nil {
		return nil, err
	}
	in.Metrics.Claim(time.Since(asked))
	x.Meta.Claim, x.Meta.SandboxID, x.Meta.RootDigest = workspace.Claim, box.ID(), box.RootDigest()
	if workspace.ID == "" || chosen.Image == workspace.Image && chosen.MemoryMB == workspace.MemoryMB {
		return box, nil
	}
	if err := in.Store.Workspaces.Configure(ctx, chosen); err != nil {
		return nil, errors.Join(err, box.Close())
	}
	return box, nil
}

// applyLimits gives code the default timeout if it asked for none, and holds its time and memory to today's maxima.
func (in *interpreter) applyLimits(m *record.Meta, tenant store.Tenant) {
	m.TimeoutSeconds = cmp.Or(m.TimeoutSeconds, in.Timeout.Seconds())
	if tenant.TimeoutMS > 0 {
		m.TimeoutSeconds = min(m.TimeoutSeconds, float64(tenant.TimeoutMS)/1000)
	}
	for _, most := range []int64{in.MaxMemoryBytes, tenant.MemoryBytes} {
		if most > 0 && cmp.Or(int64(m.MemoryMB)<<20, in.MemoryBytes) > most {
			m.MemoryMB = int(most >> 20)
		}
	}
}
