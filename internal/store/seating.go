package store

import (
	"cmp"
	"slices"
)

// seating decides who gets the next seat. The tenant that holds the fewest goes first, and among equals the one
// whose code last began longest ago. So one below its share waits for at most one execution to end.
type seating struct {
	Shares
	now   int64
	seats []seat
	queue []waiter
	// served orders the queue's tenants by their latest execution.
	served map[string]int64
}

type seat struct {
	tenant, workspace string
	usedAt            int64
	// steps counts the holder's unfinished code, and running how much of that is seated.
	steps, running int
}

type waiter struct{ eventID, tenant, workspace string }

// next seats one waiter, if any can be. from names the workspace that loses its seat to it, if one does.
func (r *seating) next() (w waiter, from string, ok bool) {
	held := map[string]int{}
	for _, s := range r.seats {
		held[s.tenant]++
	}
	slices.SortStableFunc(r.queue, func(a, b waiter) int {
		return cmp.Or(cmp.Compare(held[a.tenant], held[b.tenant]), cmp.Compare(r.served[a.tenant], r.served[b.tenant]))
	})
	for i, w := range r.queue {
		at := r.place(w, held)
		if at < 0 {
			continue
		}
		if at == len(r.seats) {
			r.seats = append(r.seats, seat{})
		} else if r.seats[at].workspace != w.workspace {
			from = r.seats[at].workspace
		}
		r.seats[at] = seat{tenant: w.tenant, workspace: w.workspace, steps: 1, running: 1}
		r.queue = slices.Delete(r.queue, i, i+1)
		return w, from, true
	}
	return waiter{}, "", false
}

// place returns the index of the seat for w: its own, or a new one past the end, or one that gives way, or -1.
func (r *seating) place(w waiter, held map[string]int) int {
	if own := slices.IndexFunc(r.seats, func(s seat) bool { return s.workspace == w.workspace }); own >= 0 && w.workspace != "" {
		return own
	}
	mayGrow := held[w.tenant] < r.PerTenant
	if mayGrow && len(r.seats) < r.Total {
		return len(r.seats)
	}
	// A tenant with no seat may take anyone's: there may be more tenants than seats.
	owes := func(s seat) bool {
		return mayGrow && s.tenant != w.tenant && (held[w.tenant] == 0 || held[s.tenant] > held[w.tenant]+1)
	}
	// A tenant that is owed a seat waits for it, and keeps the variables of its own workspaces.
	owed := slices.ContainsFunc(r.seats, owes)
	best, rank := -1, 0
	for i, s := range r.seats {
		own, weight := s.tenant == w.tenant, held[s.tenant]
		switch {
		case s.running > 0:
			continue
		case s.steps == 0 && r.now-s.usedAt >= r.Idle.Milliseconds() && (own || mayGrow):
			weight = len(r.seats) + 1
		case owes(s), own && s.steps == 0 && !owed:
		default:
			continue
		}
		if weight > rank || weight == rank && s.usedAt < r.seats[best].usedAt {
			best, rank = i, weight
		}
	}
	return best
}
