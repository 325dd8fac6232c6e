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
func (in *interpreter) claimFor(ctx context.Context, x *record.Execution, w *store.Workspace, tenant store.Tenant) (sandbox.Sandbox, error) {
	chosen := *w
	chosen.Image, chosen.MemoryMB = cmp.Or(x.Meta.Image, w.Image), cmp.Or(x.Meta.MemoryMB, w.MemoryMB)
	x.Meta.Image, x.Meta.MemoryMB = in.Workspaces.Image(chosen), chosen.MemoryMB
	in.applyLimits(&x.Meta, tenant)
	if err := sandbox.CheckImage(x.Meta.Image, in.Workspaces.Backend.Images()); err != nil {
		return nil, function.Fail(err)
	}
	asked := time.Now()
	box, err := in.Workspaces.Claim(ctx, w, x.Meta.KeyID, x.Meta.Image)
	if err != nil {
		return nil, err
	}
	in.Metrics.Claim(time.Since(asked))
	x.Meta.Claim, x.Meta.SandboxID, x.Meta.RootDigest = w.Claim, box.ID(), box.RootDigest()
	if w.ID == "" || chosen.Image == w.Image && chosen.MemoryMB == w.MemoryMB {
		return box, nil
	}
	if err := in.Store.Workspaces.SetSandbox(ctx, chosen); err != nil {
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
	m.MemoryMB = in.Workspaces.MemoryMB(m.MemoryMB, tenant)
}
