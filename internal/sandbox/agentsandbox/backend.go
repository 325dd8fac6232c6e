package agentsandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/guest/gate"
)

// Backend hands out pods. It keeps nothing between calls, and its claims outlive it.
type Backend struct {
	cfg       Config
	api       api
	key       gate.Key
	isolation *isolation
	// admitting makes counting the claims and creating one atomic, within this process.
	admitting sync.Mutex
}

var _ sandbox.Backend = (*Backend)(nil)

// Open makes no request, so that it adds nothing to a cold start. Ready says whether the cluster is fit.
func Open(cfg Config) (*Backend, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	a, err := newAPI(cfg.Cluster, cfg.Namespace)
	if err != nil {
		return nil, err
	}
	b := &Backend{cfg: cfg, api: a, key: gate.NewKey(cfg.Secret)}
	b.isolation = &isolation{api: a, revision: cfg.Revision, probe: b.probe, lock: make(chan struct{}, 1)}
	return b, nil
}

// Claim implements sandbox.Backend. If ctx ends first, the claim stays, for the next attempt to take up.
func (b *Backend) Claim(ctx context.Context, name string) (sandbox.Sandbox, error) {
	if err := b.isolation.ensure(ctx); err != nil {
		return nil, err
	}
	s, err := b.acquire(ctx, name, b.admit)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// errAtCapacity means that MaxSandboxes claims exist already.
var errAtCapacity = errors.New("every sandbox is in use (SANDCHAIN_MAX_SANDBOXES)")

// admit creates a claim (a SandboxClaim, which reserves a pod), unless MaxSandboxes exist already.
func (b *Backend) admit(ctx context.Context, name string) (claim, error) {
	b.admitting.Lock()
	defer b.admitting.Unlock()
	activeClaims, err := b.api.activeClaims(ctx)
	if err != nil {
		return claim{}, err
	}
	if len(activeClaims) >= b.cfg.MaxSandboxes {
		return claim{}, errAtCapacity
	}
	return b.newClaim(ctx, name)
}

func (b *Backend) newClaim(ctx context.Context, name string) (claim, error) {
	return b.api.create(ctx, name, b.cfg.WarmPool, time.Now().Add(b.cfg.Expiry+time.Minute))
}

// Attach implements sandbox.Backend.
func (b *Backend) Attach(ctx context.Context, name string) (sandbox.Sandbox, error) {
	s, err := b.acquire(ctx, name, nil)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Release implements sandbox.Backend.
func (b *Backend) Release(ctx context.Context, name string) error { return b.api.remove(ctx, name, "") }

// Claims implements sandbox.Backend.
func (b *Backend) Claims(ctx context.Context) ([]string, error) {
	activeClaims, err := b.api.activeClaims(ctx)
	names := make([]string, len(activeClaims))
	for i, c := range activeClaims {
		names[i] = c.Name
	}
	return names, err
}

// Full implements sandbox.Backend. Waiting claims may be in other processes and cannot be seen from here, so it
// reports true whenever the limit is reached. Idle sandboxes are then released, which frees capacity for them.
func (b *Backend) Full(ctx context.Context) bool {
	activeClaims, err := b.api.activeClaims(ctx)
	return err == nil && len(activeClaims) >= b.cfg.MaxSandboxes
}

// Ready implements sandbox.Backend. It passes if network isolation has not been checked yet, as Claim checks that.
func (b *Backend) Ready(ctx context.Context) error {
	report, err := b.api.report(ctx, b.cfg.WarmPool)
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("run make apply: %w", err)
	case err != nil:
		return err
	case report.Isolation.Verdict == Breached:
		return errNotIsolated
	case report.Pool.Size > 0 && report.Pool.Ready == 0 && !slices.ContainsFunc(report.Claims, func(c ClaimReport) bool { return c.Ready }):
		return fmt.Errorf("no sandbox of the warm pool is ready; see kubectl -n %s describe pods -l app=python-runtime-sandbox", b.cfg.Namespace)
	}
	return nil
}

// Close implements sandbox.Backend.
func (b *Backend) Close() error { return nil }
