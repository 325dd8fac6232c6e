// Package scheduler decides whose code gets a sandbox next. It is pure policy: the store reads a State inside a
// transaction, calls Schedule, and writes the grants back.
//
// A slot is the right to one sandbox. Code with no workspace holds a slot while it runs. A workspace keeps its slot between
// executions, and with it its sandbox, until it is evicted in favour of queued code.
//
// The tenant that holds the fewest slots goes first, and among equals the one whose code last began longest ago. So a
// tenant below its fair share waits for at most one execution to end. Running code is never evicted.
package scheduler

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Limits says how many slots there are to share.
type Limits struct {
	Total, PerTenant int
	// OfTenant holds the limits of the tenants that have their own in the place of PerTenant.
	OfTenant map[string]int
	// IdleTimeout is how long an unused workspace keeps its slot against a tenant that holds as many or more.
	IdleTimeout time.Duration
}

// Unlimited gives all code a slot at once.
var Unlimited = Limits{Total: math.MaxInt, PerTenant: math.MaxInt}

// HasFreeSlot reports whether a tenant that holds own of the total slots in use may take one more without evicting anyone.
func (l Limits) HasFreeSlot(tenant string, total, own int) bool {
	return total < l.Total && own < l.of(tenant)
}

func (l Limits) of(tenant string) int { return cmp.Or(l.OfTenant[tenant], l.PerTenant) }

// Slot is a slot in use.
type Slot struct {
	Tenant string
	// Workspace is the id of the workspace that holds it, or empty for code that has none.
	Workspace string
	UsedAt    time.Time
	// Unfinished counts the holder's executions that have not ended, and one more if a request or a busy process is using
	// it. Running counts the executions that have been granted the slot.
	Unfinished, Running int
}

// Request is queued code. A workspace has at most one, since its code runs in order.
type Request struct{ EventID, Tenant, Workspace string }

// Grant gives a request a slot.
type Grant struct {
	Request
	// Evicted is the id of the workspace that loses its slot to the request, if one does.
	Evicted string
}

// State is all that a decision depends on.
type State struct {
	Limits
	Now   time.Time
	Slots []Slot
	// Queue is in order of arrival.
	Queue []Request
	// LastServed orders the queue's tenants by their latest execution: a larger number is more recent.
	LastServed map[string]int64
}

// Schedule returns the requests that can have a slot now, in the order in which they get one.
func Schedule(s State) (grants []Grant) {
	s.Slots, s.Queue = slices.Clone(s.Slots), slices.Clone(s.Queue)
	for grant, ok := s.grantNext(); ok; grant, ok = s.grantNext() {
		grants = append(grants, grant)
	}
	return grants
}

// grantNext gives a slot to the first request, in fair order, that can have one.
func (s *State) grantNext() (grant Grant, ok bool) {
	held := map[string]int{}
	for _, slot := range s.Slots {
		held[slot.Tenant]++
	}
	slices.SortStableFunc(s.Queue, func(a, b Request) int {
		return cmp.Or(cmp.Compare(held[a.Tenant], held[b.Tenant]), cmp.Compare(s.LastServed[a.Tenant], s.LastServed[b.Tenant]))
	})
	for i, r := range s.Queue {
		at := slices.IndexFunc(s.Slots, func(slot Slot) bool { return r.Workspace != "" && slot.Workspace == r.Workspace })
		if at < 0 && s.HasFreeSlot(r.Tenant, len(s.Slots), held[r.Tenant]) {
			at, s.Slots = len(s.Slots), append(s.Slots, Slot{})
		} else if at < 0 {
			if at = s.chooseEviction(r.Tenant, held); at < 0 {
				continue
			}
			grant.Evicted = s.Slots[at].Workspace
		}
		s.Slots[at] = Slot{Tenant: r.Tenant, Workspace: r.Workspace, Unfinished: 1, Running: 1}
		s.Queue = slices.Delete(s.Queue, i, i+1)
		grant.Request = r
		return grant, true
	}
	return Grant{}, false
}

// chooseEviction returns the index of the slot that tenant may take, or -1 if it must wait. held counts each tenant's slots.
// It prefers a workspace past its idle timeout, then the tenant that holds the most, then the longest idle.
func (s *State) chooseEviction(tenant string, held map[string]int) int {
	belowLimit := held[tenant] < s.of(tenant)
	// A tenant with no slot may take anyone's: there may be more tenants than slots.
	overShare := func(slot Slot) bool {
		return belowLimit && slot.Tenant != tenant && (held[tenant] == 0 || held[slot.Tenant] > held[tenant]+1)
	}
	// If another tenant is over its share, this one waits for that tenant's code to end, and does not evict its own workspaces.
	waitsForOther := slices.ContainsFunc(s.Slots, overShare)
	best, bestPriority := -1, 0
	for i, slot := range s.Slots {
		own, priority := slot.Tenant == tenant, held[slot.Tenant]
		switch {
		case slot.Running > 0:
			continue
		case slot.Unfinished == 0 && s.Now.Sub(slot.UsedAt) >= s.IdleTimeout && (own || belowLimit):
			priority = len(s.Slots) + 1
		case overShare(slot), own && slot.Unfinished == 0 && !waitsForOther:
		default:
			continue
		}
		if priority > bestPriority || priority == bestPriority && slot.UsedAt.Before(s.Slots[best].UsedAt) {
			best, bestPriority = i, priority
		}
	}
	return best
}
