package audit

import (
	"encoding/json"
	"fmt"
	"slices"
)

// chain verifies the record's hash chain, in which each entry holds the digest of the one before it (a link), and the
// signed head holds the digest of the last.
//
// When an entry disagrees with the one before it, either may have been changed. The next link tells which: if it
// fails too, the later one was. So a broken link is kept in pendingFault until the next has been checked.
type chain struct {
	tally
	saved   []Head
	tenants map[string]tenantState
	// observe, if set, is given each entry, with the state of its tenant before it.
	observe func(e Entry, before tenantState)

	last         Entry
	digest       string
	pendingFault *Fault
	// tenantFault is the first entry that does not follow its tenant's last. A break in the record's chain explains it better.
	tenantFault *Fault
}

// maxName is above the length of any tenant's name or action's id. Both are kept in memory before they are proved.
const maxName = 256

func parseEntry(index int64, line []byte) (e Entry, _ *Fault) {
	if err := json.Unmarshal(line, &e); err != nil {
		return e, &Fault{Index: index, Problem: "it is not valid JSON"}
	}
	if len(e.Execution) > maxName || len(e.Tenant) > maxName {
		return e, &Fault{Index: index, Problem: "it was changed"}
	}
	return e, nil
}

// tally counts a chain's actions, and notes those that were pruned.
type tally struct {
	executions, otherActions int64
	pruned                   map[string]bool
}

func (t *tally) count(e Entry) {
	switch e.Kind {
	case Start:
		if slices.Contains([]string{"", "execution", "replay", "process"}, e.Action) {
			t.executions++
		} else {
			t.otherActions++
		}
	case Prune:
		t.markPruned(e.Execution)
	}
}

func (t *tally) markPruned(id string) {
	if t.pruned == nil {
		t.pruned = map[string]bool{}
	}
	t.pruned[id] = true
}

func (c *chain) walk(src Source, head Head) error {
	c.tenants = map[string]tenantState{}
	for line, err := range src.Lines() {
		if err != nil {
			return unreadableEntry(c.last.Index+1, err)
		}
		if c.last.Index == head.Entries {
			if err := c.link(head.Last); err != nil {
				return err
			}
			return &Fault{Index: head.Entries + 1, Problem: "it is not covered by the signed head"}
		}
		if err := c.add(line); err != nil {
			return err
		}
	}
	if c.last.Index < head.Entries {
		return c.first(&Fault{Index: c.last.Index + 1, Problem: fmt.Sprintf("it is missing: the signed head counts %d entries", head.Entries)})
	}
	if err := c.link(head.Last); err != nil {
		return err
	}
	if c.pendingFault != nil {
		return c.pendingFault
	}
	if c.tenantFault != nil {
		return c.tenantFault
	}
	for _, saved := range c.saved {
		if saved.Entries > head.Entries {
			return &Fault{Index: head.Entries + 1, Problem: fmt.Sprintf("the record was rolled back: a saved head counts %d entries", saved.Entries)}
		}
	}
	return nil
}

func (c *chain) add(line []byte) error {
	index := c.last.Index + 1
	e, fault := parseEntry(index, line)
	if fault != nil {
		return c.first(fault)
	}
	if e.Index != index {
		return c.first(&Fault{Index: index, Problem: fmt.Sprintf("it was removed or moved: entry %d stands in its place", e.Index)})
	}
	if err := c.link(e.Previous); err != nil {
		return err
	}
	c.last, c.digest = e, Digest(line)
	for _, saved := range c.saved {
		if saved.Entries == index && saved.Last != c.digest {
			return c.first(&Fault{index, e.Execution, "the record was rewritten at or before it: a saved head names another entry"})
		}
	}
	before := c.tenants[e.Tenant]
	if !before.precedes(e) && c.tenantFault == nil {
		c.tenantFault = &Fault{index, e.Execution, "it does not follow its tenant's previous entry"}
	}
	c.tenants[e.Tenant] = tenantState{before.entries + 1, TenantDigest(before.digest, line)}
	if c.count(e); c.observe != nil {
		c.observe(e, before)
	}
	return nil
}

// link compares the last entry with the digest that its successor, or the head, holds for it.
func (c *chain) link(digest string) error {
	if digest == c.digest {
		if c.pendingFault != nil {
			return c.pendingFault
		}
		return nil
	}
	changed := &Fault{max(c.last.Index, 1), c.last.Execution, "it was changed"}
	if c.pendingFault != nil {
		return changed
	}
	c.pendingFault = changed
	return nil
}

func (c *chain) first(later *Fault) error {
	if c.pendingFault != nil {
		return c.pendingFault
	}
	return later
}
