package store

import (
	"strings"
	"testing"
	"time"
)

func TestWhoIsSeatedNext(t *testing.T) {
	const now, recently, earlier, longAgo = 100_000, 99_000, 98_000, 1
	running := func(tenant string) seat { return seat{tenant: tenant, steps: 1, running: 1} }
	idle := func(tenant, workspace string, usedAt int64) seat {
		return seat{tenant: tenant, workspace: workspace, usedAt: usedAt}
	}
	between := seat{tenant: "a", workspace: "busy", usedAt: recently, steps: 5}
	for name, c := range map[string]struct {
		total, perTenant int
		seats            []seat
		// A waiter is its tenant's letter, and then /workspace if it has one. a was served last.
		queue, want string
	}{
		"the tenant with the fewest goes first":       {3, 3, []seat{running("a"), running("a")}, "a a b", "b"},
		"equals take turns":                           {1, 1, nil, "a a b", "b"},
		"free seats are dealt evenly":                 {4, 4, nil, "a a a a b b b", "b a b a"},
		"a tenant stops at its limit":                 {4, 2, []seat{running("a")}, "a a a", "a"},
		"at its limit its own idle one gives way":     {4, 1, []seat{idle("a", "x", recently)}, "a a", "a<x"},
		"running code never gives way":                {2, 2, []seat{running("a"), running("a")}, "b", ""},
		"the longest idle gives way":                  {2, 2, []seat{idle("a", "x", recently), idle("a", "y", earlier)}, "a", "a<y"},
		"the largest holder gives way":                {3, 3, []seat{idle("c", "x", earlier), idle("a", "y", recently), running("a")}, "b", "b<y"},
		"a flood spares another's variables":          {3, 3, []seat{running("a"), running("a"), idle("b", "x", earlier)}, "a a", ""},
		"but not for ever":                            {3, 3, []seat{running("a"), running("a"), idle("b", "x", longAgo)}, "a a", "a<x"},
		"a seated workspace need not wait":            {3, 3, []seat{running("a"), running("a"), idle("b", "x", earlier)}, "a b/x", "b/x"},
		"a backlog gives way to another tenant":       {1, 1, []seat{between}, "a/busy b", "b<busy"},
		"a backlog does not give way to its own":      {1, 1, []seat{between}, "a a/busy", "a/busy"},
		"one that is owed a seat keeps its variables": {4, 4, []seat{running("a"), running("a"), running("a"), idle("b", "x", earlier)}, "b", ""},
	} {
		room := seating{Shares: Shares{c.total, c.perTenant, time.Minute}, now: now, seats: c.seats, served: map[string]int64{"a": 2, "b": 1}}
		for word := range strings.FieldsSeq(c.queue) {
			tenant, workspace, _ := strings.Cut(word, "/")
			room.queue = append(room.queue, waiter{word, tenant, workspace})
		}
		var seated []string
		for w, from, ok := room.next(); ok; w, from, ok = room.next() {
			seated = append(seated, strings.TrimSuffix(w.eventID+"<"+from, "<"))
		}
		if got := strings.Join(seated, " "); got != c.want {
			t.Errorf("%s: seated %q, want %q", name, got, c.want)
		}
	}
}
