package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// A claim is the name under which a sandbox is held. Code with no workspace has a claim of its own, named after its event. A
// workspace's claim is in its row, and is replaced when its sandbox is given up. This file finds the claims that can be released.

const eventClaimPrefix = "ex-"

// ClaimForEvent names the sandbox of code that has no workspace.
func ClaimForEvent(e Event) string { return eventClaimPrefix + e.ID }

// stepsUsingSandbox counts the steps that may use workspace w's sandbox. There are none once it has lost its slot (its
// right to a sandbox) and its next code is queued for another.
const stepsUsingSandbox = `(SELECT count(*) FROM steps WHERE workspace_id = w.id
	AND (w.seated = 1 OR NOT EXISTS (SELECT 1 FROM steps WHERE workspace_id = w.id AND seat = 1)))`

func newClaim(workspaceID string) string { return "ws-" + workspaceID + "-" + randomHex(4) }

// IdleClaim is a claim that no execution is using, or is about to.
type IdleClaim struct {
	Name string
	// Since is when its workspace was last used. It is zero if the claim has no owner at all.
	Since time.Time
	// HasSlot is set while its workspace still has the right to it.
	HasSlot bool

	tenant, workspace string
}

// IdleClaims returns those of the named claims that are idle, the longest idle first.
func (s *Slots) IdleClaims(ctx context.Context, names []string) ([]IdleClaim, error) {
	var idle []IdleClaim
	for _, name := range names {
		claim, users := IdleClaim{Name: name}, 0
		var err error
		if id, ok := strings.CutPrefix(name, eventClaimPrefix); ok {
			err = scanOne(ctx, s.db, `SELECT count(*) FROM steps WHERE event_id = $1`, args{id}, &users)
		} else {
			err = scanOne(ctx, s.db, `SELECT tenant, name, used_at, seated, `+stepsUsingSandbox+` FROM workspaces w WHERE claim = $1`,
				args{name}, &claim.tenant, &claim.workspace, millis{&claim.Since}, &claim.HasSlot, &users)
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		if users == 0 {
			idle = append(idle, claim)
		}
	}
	slices.SortFunc(idle, func(a, b IdleClaim) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Name, b.Name)) })
	return idle, nil
}

// RetireClaim reports whether the claim may be released. If so, no execution will ever ask for it again; if not,
// its workspace has been put to use since IdleClaims.
func (s *Slots) RetireClaim(ctx context.Context, c IdleClaim) (retired bool, err error) {
	if c.Since.IsZero() {
		return true, nil
	}
	err = s.db.write(ctx, lazy, func(t *tx) error {
		if err := t.lockWorkspace(c.tenant, c.workspace); err != nil {
			return err
		}
		var id string
		err := t.scan(`SELECT id FROM workspaces w WHERE claim = $1 AND used_at = $2 AND seated = $3 AND `+stepsUsingSandbox+` = 0`,
			args{c.Name, c.Since.UnixMilli(), boolToInt(c.HasSlot)}, &id)
		if err != nil {
			return ignoreNotFound(err)
		}
		// Dispatch does not take the workspace's lock, and may have just given it a slot.
		retired, err = t.changes(`UPDATE workspaces SET claim = $1, seated = 0 WHERE id = $2 AND seated = $3`, newClaim(id), id, boolToInt(c.HasSlot))
		return err
	})
	return retired && err == nil, err
}
