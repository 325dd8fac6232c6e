package audit

import (
	"encoding/json"
	"fmt"
)

// chain verifies the record's hash chain, in which each entry holds the digest of the one before it (a link), and the
// signed head holds the digest of the last.
//
// When an entry disagrees with the one before it, either may have been changed. The next link tells which: if it
// fails too, the later one was. So a broken link is kept in pendingFault until the next has been checked.
type chain struct {
	saved      []Head
	pruned     map[string]bool
	executions int64

	last         Entry
	digest       string
	pendingFault *Fault
}

func (c *chain) walk(src Source, head Head) error {
	for line, err := range src.Lines() {
		if err != nil {
			return err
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
	for _, saved := range c.saved {
		if saved.Entries > head.Entries {
			return &Fault{Index: head.Entries + 1, Problem: fmt.Sprintf("the record was rolled back: a saved head counts %d entries", saved.Entries)}
		}
	}
	return nil
}

func (c *chain) add(line []byte) error {
	index := c.last.Index + 1
	var e Entry
	if err := json.Unmarshal(line, &e); err != nil {
		return c.first(&Fault{Index: index, Problem: "it is not valid JSON"})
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
	switch e.Kind {
	case Start:
		c.executions++
	case Prune:
		c.pruned[e.Execution] = true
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
