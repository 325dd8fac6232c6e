package scheduler

import (
	"strings"
	"testing"
	"time"
)

var now = time.Unix(1_000_000, 0)

func TestWhoGetsTheNextSlot(t *testing.T) {
	recently, earlier, longAgo := now.Add(-time.Second), now.Add(-2*time.Second), now.Add(-time.Hour)
	running := func(tenant string) Slot { return Slot{Tenant: tenant, Unfinished: 1, Running: 1} }
	idle := func(tenant, workspace string, usedAt time.Time) Slot {
		return Slot{Tenant: tenant, Workspace: workspace, UsedAt: usedAt}
	}
	between := Slot{Tenant: "a", Workspace: "busy", UsedAt: recently, Unfinished: 5}
	for name, c := range map[string]struct {
		total, perTenant int
		slots            []Slot
		// A request is its tenant's letter, and then /workspace if it has one. a was served last.
		queue, want string
	}{
		"the tenant with the fewest goes first":      {3, 3, []Slot{running("a"), running("a")}, "a a b", "b"},
		"equals take turns":                          {1, 1, nil, "a a b", "b"},
		"free slots are dealt evenly":                {4, 4, nil, "a a a a b b b", "b a b a"},
		"a tenant stops at its limit":                {4, 2, []Slot{running("a")}, "a a a", "a"},
		"at its limit its own idle one gives way":    {4, 1, []Slot{idle("a", "x", recently)}, "a a", "a<x"},
		"running code never gives way":               {2, 2, []Slot{running("a"), running("a")}, "b", ""},
		"the longest idle gives way":                 {2, 2, []Slot{idle("a", "x", recently), idle("a", "y", earlier)}, "a", "a<y"},
		"the largest holder gives way":               {3, 3, []Slot{idle("c", "x", earlier), idle("a", "y", recently), running("a")}, "b", "b<y"},
		"a flood spares another's variables":         {3, 3, []Slot{running("a"), running("a"), idle("b", "x", earlier)}, "a a", ""},
		"but not for ever":                           {3, 3, []Slot{running("a"), running("a"), idle("b", "x", longAgo)}, "a a", "a<x"},
		"a workspace with a slot need not wait":      {3, 3, []Slot{running("a"), running("a"), idle("b", "x", earlier)}, "a b/x", "b/x"},
		"a backlog gives way to another tenant":      {1, 1, []Slot{between}, "a/busy b", "b<busy"},
		"a backlog does not give way to its own":     {1, 1, []Slot{between}, "a a/busy", "a/busy"},
		"one that is due a slot keeps its variables": {4, 4, []Slot{running("a"), running("a"), running("a"), idle("b", "x", earlier)}, "b", ""},
	} {
		s := State{Limits: Limits{Total: c.total, PerTenant: c.perTenant, IdleTimeout: time.Minute}, Now: now, Slots: c.slots, LastServed: map[string]int64{"a": 2, "b": 1}}
		for word := range strings.FieldsSeq(c.queue) {
			tenant, workspace, _ := strings.Cut(word, "/")
			s.Queue = append(s.Queue, Request{word, tenant, workspace})
		}
		var granted []string
		for _, grant := range Schedule(s) {
			granted = append(granted, strings.TrimSuffix(grant.EventID+"<"+grant.Evicted, "<"))
		}
		if got := strings.Join(granted, " "); got != c.want {
			t.Errorf("%s: granted %q, want %q", name, got, c.want)
		}
	}
}
