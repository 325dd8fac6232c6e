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

// informerLag bounds the wait for this process's own change to show in its informer.
const informerLag = 2 * time.Second

// Backend hands out pods. It keeps only copies of what is in the cluster, and its claims outlive it.
type Backend struct {
	cfg       Config
	api       api
	key       gate.Key
	isolation *isolation
	claims    *informer[claim]
	pools     *informer[warmPool]
	// admitting makes counting the claims and creating one atomic, within this process.
	admitting sync.Mutex
}

var _ sandbox.Backend = (*Backend)(nil)

// Open makes no request, so that it adds nothing to a cold start. Ready says whether the cluster is fit.
func Open(cfg Config) (*Backend, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	a, err := newAPI(cfg.Cluster, cfg.Namespace)
	if err != nil {
		return nil, err
	}
	return newBackend(cfg, a), nil
}

func newBackend(cfg Config, a api) *Backend {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	b := &Backend{cfg: cfg, api: a, key: gate.NewKey(cfg.Secret)}
	warn := func(err error) { cfg.Logger.Warn("could not watch the cluster", "error", err) }
	b.claims = newInformer[claim](a.watchedClaims, claimLabels.String(), warn)
	b.pools = newInformer[warmPool](a.watchedPools, "", warn)
	b.isolation = &isolation{api: a, revision: cfg.Revision, probe: b.probe, lock: make(chan struct{}, 1)}
	return b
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

// admit creates a claim (a SandboxClaim, which reserves a pod), once fewer than MaxSandboxes exist.
func (b *Backend) admit(ctx context.Context, name string) (claim, error) {
	hasCapacity := func(claims map[string]claim) bool {
		names := activeNames(claims)
		return len(names) < b.cfg.MaxSandboxes || slices.Contains(names, name)
	}
	for {
		if c, created, err := b.createIf(ctx, name, hasCapacity); created || err != nil {
			return c, err
		}
		if b.claims.waitUntil(ctx, hasCapacity) != nil {
			return claim{}, pending{errAtCapacity}
		}
	}
}

// createIf creates a claim if the claims that exist allow it. The next call counts the new claim.
func (b *Backend) createIf(ctx context.Context, name string, allow func(map[string]claim) bool) (c claim, created bool, err error) {
	b.admitting.Lock()
	defer b.admitting.Unlock()
	claims, err := b.claims.list(ctx)
	if err != nil || !allow(claims) {
		return c, false, err
	}
	if c, err = b.newClaim(ctx, name); err == nil {
		b.awaitInformer(ctx, func(claims map[string]claim) bool { return claims[name].UID == c.UID })
	}
	return c, err == nil, err
}

// awaitInformer waits until the informer shows a change that this process has made. It gives up soon, because
// another process may have undone the change.
func (b *Backend) awaitInformer(ctx context.Context, shows func(map[string]claim) bool) {
	ctx, cancel := context.WithTimeout(ctx, informerLag)
	defer cancel()
	_ = b.claims.waitUntil(ctx, shows)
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
func (b *Backend) Release(ctx context.Context, name string) error {
	if err := b.api.remove(ctx, name, ""); err != nil {
		return err
	}
	b.awaitInformer(ctx, func(claims map[string]claim) bool { return !slices.Contains(activeNames(claims), name) })
	return nil
}

// Claims implements sandbox.Backend.
func (b *Backend) Claims(ctx context.Context) ([]string, error) {
	claims, err := b.claims.list(ctx)
	return activeNames(claims), err
}

// Full implements sandbox.Backend. Waiting claims may be in other processes and cannot be seen from here, so it
// reports true whenever the limit is reached. Idle sandboxes are then released, which frees capacity for them.
func (b *Backend) Full(ctx context.Context) bool {
	names, err := b.Claims(ctx)
	return err == nil && len(names) >= b.cfg.MaxSandboxes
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
func (b *Backend) Close() error {
	b.claims.stop()
	b.pools.stop()
	return nil
}
