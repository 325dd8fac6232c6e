package agentsandbox

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/rest"
)

// Report is what an operator wants to know of the sandboxes.
type Report struct {
	Pool      PoolReport    `json:"pool"`
	Claims    []ClaimReport `json:"claims"`
	Isolation Isolation     `json:"isolation"`
}

// PoolReport counts the warm sandboxes.
type PoolReport struct {
	Name  string `json:"name"`
	Size  int    `json:"size"`
	Ready int    `json:"ready"`
}

// ClaimReport describes one claim.
type ClaimReport struct {
	Name    string    `json:"name"`
	Pod     string    `json:"pod"`
	Ready   bool      `json:"ready"`
	State   string    `json:"state"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
}

// Inspect reads the state of a warm pool and its namespace's claims. It needs no key, and changes nothing.
func Inspect(ctx context.Context, cluster *rest.Config, namespace, pool string) (Report, error) {
	a, err := newAPI(cluster, namespace)
	if err != nil {
		return Report{}, err
	}
	return a.report(ctx, pool)
}

func (a api) report(ctx context.Context, poolName string) (Report, error) {
	pool, err := get[warmPool](ctx, a.pools, poolName)
	if err != nil {
		return Report{}, fmt.Errorf("read the warm pool %s: %w", poolName, err)
	}
	r := Report{Pool: PoolReport{Name: poolName, Size: pool.Spec.Replicas, Ready: pool.Status.Ready}, Claims: []ClaimReport{}}
	activeClaims, err := a.activeClaims(ctx)
	if err != nil {
		return Report{}, err
	}
	for _, c := range activeClaims {
		r.Claims = append(r.Claims, ClaimReport{
			Name: c.Name, Pod: c.Status.Sandbox.Name, Ready: c.ready(), State: c.state(),
			Created: c.CreationTimestamp.Time, Expires: c.Spec.Lifecycle.ShutdownTime.Time,
		})
	}
	r.Isolation, err = a.isolation(ctx)
	return r, err
}
