// This file makes each warm pool follow demand. A pool is a SandboxWarmPool: pods that are started in advance, and
// replaced as claims take them. Two annotations on it give its least and greatest size; a pool with neither is left alone.

package agentsandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

const (
	minSizeAnnotation = "sandchain.dev/min-size"
	maxSizeAnnotation = "sandchain.dev/max-size"

	// demandWindow is about how long a pod takes to start. A pool that holds as many pods as were claimed in that time
	// is refilled before it is empty.
	demandWindow = 10 * time.Second
	// scaleDownDelay is how long demand must stay below a pool's size before the pool shrinks.
	scaleDownDelay = 30 * time.Second
)

// warmPool is the part of a SandboxWarmPool that is read here.
type warmPool struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Replicas int `json:"replicas"`
	} `json:"spec"`
	Status struct {
		Ready int `json:"readyReplicas"`
	} `json:"status"`
}

// bounds returns the least and the greatest size of the pool.
func (p warmPool) bounds() (least, most int, err error) {
	least, leastErr := strconv.Atoi(p.Annotations[minSizeAnnotation])
	most, mostErr := strconv.Atoi(p.Annotations[maxSizeAnnotation])
	if leastErr != nil || mostErr != nil || least < 0 || most < least {
		err = fmt.Errorf("the warm pool %s has %s=%q and %s=%q: make them whole numbers, with the first no greater than the second",
			p.Name, minSizeAnnotation, p.Annotations[minSizeAnnotation], maxSizeAnnotation, p.Annotations[maxSizeAnnotation])
	}
	return least, most, err
}

// stabilizer chooses one pool's size. It grows the pool at once. It shrinks the pool only when demand has been below an
// unchanged size for scaleDownDelay, and then to the highest demand of that time. Any change of size restarts the delay,
// so two gateways that scale one pool do not undo each other's work.
type stabilizer struct {
	size, peak int
	since      time.Time
}

func (s *stabilizer) next(now time.Time, size, wanted int) int {
	if s.since.IsZero() || size != s.size || wanted >= size {
		*s = stabilizer{size: size, since: now}
	}
	if wanted >= size {
		return wanted
	}
	if s.peak = max(s.peak, wanted); now.Sub(s.since) < scaleDownDelay {
		return size
	}
	return s.peak
}

// Autoscaler sets the sizes of a namespace's warm pools. Any number may run at once.
type Autoscaler struct {
	backend     *Backend
	stabilizers map[types.UID]*stabilizer
	// arrivals holds the claims that were made within demandWindow, since many are deleted sooner than that.
	arrivals cache.Store
}

// NewAutoscaler returns an Autoscaler for the back end's namespace. It makes no request.
func NewAutoscaler(b *Backend) *Autoscaler {
	a := &Autoscaler{backend: b, stabilizers: map[types.UID]*stabilizer{}}
	a.arrivals = cache.NewTTLStore(func(c any) (string, error) { return string(c.(*claim).UID), nil }, demandWindow)
	// Neither call can fail while the back end is open.
	_, _ = b.claims.shared.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{AddFunc: func(c any, existedAtStart bool) {
		if !existedAtStart {
			_ = a.arrivals.Add(c)
		}
	}})
	return a
}

// Scale resizes each pool that needs it, and otherwise makes no request. Call it about once a second, from one goroutine.
func (a *Autoscaler) Scale(ctx context.Context) error {
	pools, err := a.backend.pools.list(ctx)
	if err != nil {
		return err
	}
	demand, err := a.demand(ctx)
	if err != nil {
		return err
	}
	stabilizers := map[types.UID]*stabilizer{}
	for _, pool := range pools {
		if pool.Annotations[minSizeAnnotation]+pool.Annotations[maxSizeAnnotation] != "" {
			stabilizers[pool.UID] = cmp.Or(a.stabilizers[pool.UID], new(stabilizer))
			err = errors.Join(err, a.scale(ctx, pool, demand[pool.Name], stabilizers[pool.UID]))
		}
	}
	a.stabilizers = stabilizers
	return err
}

// demand counts, for each pool, the claims that are recent or are still waiting for a pod.
func (a *Autoscaler) demand(ctx context.Context) (map[string]int, error) {
	claims, err := a.backend.claims.list(ctx)
	poolOf := map[types.UID]string{}
	for _, c := range claims {
		if !c.ready() && !c.ended(time.Now()) {
			poolOf[c.UID] = c.Spec.WarmPoolRef.Name
		}
	}
	for _, c := range a.arrivals.List() {
		poolOf[c.(*claim).UID] = c.(*claim).Spec.WarmPoolRef.Name
	}
	demand := map[string]int{}
	for _, pool := range poolOf {
		demand[pool]++
	}
	return demand, err
}

func (a *Autoscaler) scale(ctx context.Context, pool warmPool, demand int, s *stabilizer) error {
	least, most, err := pool.bounds()
	if err != nil {
		return err
	}
	size := min(s.next(time.Now(), pool.Spec.Replicas, min(max(demand, least), most)), most)
	if size == pool.Spec.Replicas {
		return nil
	}
	patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, size)
	if _, err := a.backend.api.pools.Patch(ctx, pool.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "scale"); err != nil {
		return fmt.Errorf("scale the warm pool %s: %w", pool.Name, err)
	}
	a.backend.cfg.Logger.Info("scaled a warm pool", "pool", pool.Name, "from", pool.Spec.Replicas, "to", size, "demand", demand)
	return nil
}
