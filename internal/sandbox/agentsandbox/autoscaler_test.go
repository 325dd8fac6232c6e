package agentsandbox

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"
)

func TestAPoolGrowsAtOnceAndShrinksAfterADelay(t *testing.T) {
	var s stabilizer
	began := time.Now()
	for _, step := range []struct {
		why                        string
		second, size, wanted, want int
	}{
		{"a new gateway knows no history, so it waits", 0, 8, 4, 8},
		{"demand above the size", 1, 8, 12, 12},
		{"demand falls", 2, 12, 6, 12},
		{"and falls further", 31, 12, 4, 12},
		{"the delay is over: the highest demand within it", 32, 12, 4, 6},
		{"each step down has its own delay", 33, 6, 4, 6},
		{"another gateway has raised it", 62, 10, 4, 10},
		{"which restarts the delay", 91, 10, 4, 10},
		{"as does demand that equals the size", 92, 10, 10, 10},
		{"nearly over", 121, 10, 4, 10},
		{"over", 122, 10, 4, 4},
	} {
		if got := s.next(began.Add(time.Duration(step.second)*time.Second), step.size, step.wanted); got != step.want {
			t.Errorf("%+v: got %d", step, got)
		}
	}
}

func (c *testCluster) addPool(name string, size int64, least, most string) {
	c.add(poolResource, "SandboxWarmPool", name, map[string]string{minSizeAnnotation: least, maxSizeAnnotation: most},
		map[string]any{"spec": map[string]any{"replicas": size}})
}

func TestEachPoolFollowsItsOwnClaimsWithinItsBounds(t *testing.T) {
	c, ctx := newTestCluster(t, 100), t.Context()
	autoscaler := NewAutoscaler(c.backend)
	c.addPool("busy", 1, "1", "5")
	c.addPool("quick", 0, "0", "5")
	c.addPool("idle", 2, "2", "5")
	c.addPool("too-small", 1, "3", "5")
	c.addPool("too-large", 9, "1", "5")
	c.addPool("fixed", 1, "", "")
	c.watch()
	for pool, claims := range map[string]int{"busy": 8, "quick": 3, "fixed": 4} {
		for i := range claims {
			_, err := c.backend.api.create(ctx, fmt.Sprint(pool, i), pool, time.Now().Add(time.Hour))
			c.must(err)
			if pool == "quick" { // These are gone before the autoscaler looks.
				c.must(c.backend.api.remove(ctx, fmt.Sprint(pool, i), ""))
			}
		}
	}
	want := map[string]int{"busy": 5, "quick": 3, "idle": 2, "too-small": 3, "too-large": 5, "fixed": 1}
	c.eventually(fmt.Sprint("the sizes are ", want), func() bool {
		c.must(autoscaler.Scale(ctx))
		pools, _ := c.backend.pools.list(ctx)
		return maps.EqualFunc(pools, want, func(p warmPool, size int) bool { return p.Spec.Replicas == size })
	})
	before := c.requests("")
	if c.must(autoscaler.Scale(ctx)); c.requests("") != before {
		t.Errorf("with nothing to change, it asked for %v", c.Actions()[before:])
	}
}

func TestWrongBoundsAreNamedAndStopNoOtherPool(t *testing.T) {
	c := newTestCluster(t, 1)
	wrong := map[string][2]string{"words": {"few", "8"}, "negative": {"-1", "8"}, "reversed": {"8", "4"}, "half": {"2", ""}}
	for name, bounds := range wrong {
		c.addPool(name, 1, bounds[0], bounds[1])
	}
	c.addPool("right", 1, "2", "4")
	err := NewAutoscaler(c.backend).Scale(t.Context())
	for name := range wrong {
		if err == nil || !strings.Contains(err.Error(), "pool "+name+" has") {
			t.Errorf("%s: %v", name, err)
		}
	}
	if c.requests("patch") != 1 {
		t.Errorf("the requests were %v", c.Actions())
	}
}
