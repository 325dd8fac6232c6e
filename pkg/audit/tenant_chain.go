package audit

// This file defines and verifies a tenant's own hash chain, which runs through the record beside the chain of all entries.

import (
	"fmt"
	"regexp"
)

var sharedFields = regexp.MustCompile(`^\{"index":\d+,"previous":"[0-9a-f]*",`)

// tenantLine returns an entry without index and previous, which would tell of other tenants.
func tenantLine(line []byte) []byte {
	if at := sharedFields.FindIndex(line); at != nil {
		return append([]byte{'{'}, line[at[1]:]...)
	}
	return line
}

// TenantDigest returns the digest of a tenant's entries up to line, given that of its entries before it. The digest of no
// entries is empty.
func TenantDigest(previous string, line []byte) string {
	return extend(previous, tenantLine(line))
}

func extend(previous string, tenantLine []byte) string {
	return Digest(append([]byte(previous), tenantLine...))
}

// tenantState is the count and the TenantDigest of a tenant's entries so far.
type tenantState struct {
	entries int64
	digest  string
}

// precedes reports whether e may be the tenant's next entry.
func (s tenantState) precedes(e Entry) bool {
	return e.Format < 2 || e.TenantIndex == s.entries+1 && e.TenantPrevious == s.digest
}

// tenantChain verifies the entries of a tenant's bundle. As in chain, a broken link is kept in pendingFault until the
// next one tells which of its two entries was changed.
type tenantChain struct {
	tenantState
	tally
	last Entry
	// unlinked counts the entries since the last link. It passes 1 only in format 1, whose entries have no links.
	unlinked     int64
	pendingFault *Fault
}

func (c *tenantChain) walk(src Source, head tenantHead) error {
	c.entries, c.digest = head.First-1, head.Previous
	end := c.entries + head.Entries
	for line, err := range src.Lines() {
		if err != nil {
			return c.first(unreadableEntry(c.entries+1, err))
		}
		if c.entries == end {
			if err := c.link(head.Last); err != nil {
				return err
			}
			return c.first(&Fault{Index: end + 1, Problem: "it is not covered by the signed head"})
		}
		if err := c.add(line); err != nil {
			return err
		}
	}
	if c.entries < end {
		return c.first(&Fault{Index: c.entries + 1, Problem: fmt.Sprintf("it is missing: the signed head counts up to entry %d", end)})
	}
	if err := c.link(head.Last); err != nil || c.pendingFault == nil {
		return err
	}
	return c.pendingFault
}

func (c *tenantChain) add(line []byte) error {
	index := c.entries + 1
	e, fault := parseEntry(index, line)
	if fault != nil {
		return c.first(fault)
	}
	if e.Format >= 2 {
		if e.TenantIndex != index {
			return c.first(&Fault{Index: index, Problem: fmt.Sprintf("it was removed or moved: entry %d stands in its place", e.TenantIndex)})
		}
		if c.unlinked == 0 && e.TenantPrevious != c.digest { // Only the signed head comes before it.
			return &Fault{index, e.Execution, "it was changed"}
		}
		if err := c.link(e.TenantPrevious); err != nil {
			return err
		}
		c.digest, c.unlinked = e.TenantPrevious, 0
	} else if c.last.Format >= 2 {
		return c.first(&Fault{index, e.Execution, "it was changed or moved"})
	}
	c.last, c.tenantState = e, tenantState{index, extend(c.digest, line)}
	c.unlinked++
	c.count(e)
	return nil
}

// link compares the entries so far with the digest that the next one, or the head, holds for them.
func (c *tenantChain) link(digest string) error {
	changed := &Fault{c.entries, c.last.Execution, "it was changed"}
	if c.unlinked > 1 {
		changed = &Fault{Index: c.entries - c.unlinked + 1, Problem: fmt.Sprintf("it, or a later entry up to %d, was changed", c.entries)}
	}
	switch {
	case digest == c.digest && c.pendingFault != nil:
		return c.pendingFault
	case digest != c.digest && c.pendingFault != nil:
		return changed
	case digest != c.digest:
		c.pendingFault = changed
	}
	return nil
}

func (c *tenantChain) first(later error) error {
	if c.pendingFault != nil {
		return c.pendingFault
	}
	return later
}
