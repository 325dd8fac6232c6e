package scheduler

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

func heldBy(slots []Slot, tenant string) (n int) {
	for _, slot := range slots {
		if slot.Tenant == tenant {
			n++
		}
	}
	return n
}

// randomState returns a state within its limits, with running, idle and long idle slots.
func randomState(random *rand.Rand) State {
	total, tenants := 1+random.IntN(8), 1+random.IntN(5)
	s := State{Limits: Limits{Total: total, PerTenant: 1 + random.IntN(total), IdleTimeout: time.Minute}, Now: now, LastServed: map[string]int64{}}
	tenant := func() string { return fmt.Sprint("t", random.IntN(tenants)) }
	for i := range random.IntN(2 * total) {
		slot := Slot{Tenant: tenant(), Workspace: fmt.Sprint("w", i), UsedAt: now.Add(-time.Duration(random.IntN(90)) * time.Second)}
		switch random.IntN(3) {
		case 0:
			slot.Unfinished, slot.Running = 1, 1
		case 1:
			slot.Workspace, slot.Unfinished, slot.Running = "", 1, 1
		}
		if s.HasFreeSlot(slot.Tenant, len(s.Slots), heldBy(s.Slots, slot.Tenant)) {
			s.Slots = append(s.Slots, slot)
		}
	}
	for i := range random.IntN(10) {
		r := Request{EventID: fmt.Sprint(i), Tenant: tenant(), Workspace: []string{"", fmt.Sprint("new", i)}[random.IntN(2)]}
		s.Queue, s.LastServed[r.Tenant] = append(s.Queue, r), random.Int64N(1000)
	}
	return s
}

func TestEveryScheduleKeepsTheRules(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 20_000 {
		s := randomState(random)
		slots, queue := slices.Clone(s.Slots), slices.Clone(s.Queue)
		grants := Schedule(s)
		require := func(holds bool, rule string) {
			if !holds {
				t.Fatalf("%s:\n%+v\ngave %+v", rule, s, grants)
			}
		}
		require(reflect.DeepEqual(slots, s.Slots) && reflect.DeepEqual(queue, s.Queue), "the state is not changed")
		for _, grant := range grants {
			first := slices.IndexFunc(queue, func(r Request) bool { return r.Tenant == grant.Tenant })
			require(first >= 0 && queue[first] == grant.Request, "a tenant's requests are granted once each, in order")
			require(heldBy(slots, grant.Tenant) == 0 || !slices.ContainsFunc(queue, func(r Request) bool { return heldBy(slots, r.Tenant) == 0 }),
				"a tenant with no slot goes first")
			queue = slices.Delete(queue, first, first+1)
			if grant.Evicted != "" {
				at := slices.IndexFunc(slots, func(slot Slot) bool { return slot.Workspace == grant.Evicted })
				require(at >= 0 && slots[at].Running == 0, "running code is never evicted")
				require(!s.HasFreeSlot(grant.Tenant, len(slots), heldBy(slots, grant.Tenant)), "nobody is evicted while a slot is free")
				victim, own := slots[at], heldBy(slots, grant.Tenant)
				require(victim.Tenant == grant.Tenant || own == 0 || heldBy(slots, victim.Tenant) > own+1 || now.Sub(victim.UsedAt) >= s.IdleTimeout,
					"a tenant within its share keeps a workspace that is in use")
				slots = slices.Delete(slots, at, at+1)
			}
			slots = append(slots, Slot{Tenant: grant.Tenant, Workspace: grant.Workspace, Unfinished: 1, Running: 1})
			require(len(slots) <= s.Total && heldBy(slots, grant.Tenant) <= s.PerTenant, "the limits hold")
		}
		for _, r := range queue {
			own := heldBy(slots, r.Tenant)
			require(!s.HasFreeSlot(r.Tenant, len(slots), own), "no request waits while it could have a free slot")
			require(own > 0 || !slices.ContainsFunc(slots, func(slot Slot) bool { return slot.Running == 0 }), "a tenant with no slot waits only for running code")
			require(slices.ContainsFunc(slots, func(slot Slot) bool { return slot.Running > 0 }), "a request waits only if some code will end")
		}
	}
}
