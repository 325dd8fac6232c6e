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

	// Tenant and Workspace are empty if it has no owner.
	Tenant, Workspace string

	// stopping is set if it is idle only because this process, which holds its sandbox, will run no more steps.
	stopping bool
}

// users counts the steps that keep the claim from being idle.
func (c IdleClaim) users() string {
	if c.stopping {
		return `(SELECT count(*) FROM steps WHERE workspace_id = w.id AND lease <> '')`
	}
	return stepsUsingSandbox
}

// IdleClaims returns those of the named claims that are idle, the longest idle first. If the process that holds them is
// stopping, they are idle unless a step is under way.
func (s *Slots) IdleClaims(ctx context.Context, names []string, stopping bool) (idle []IdleClaim, err error) {
	now, err := s.db.now(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		claim, users := IdleClaim{Name: name, stopping: stopping}, 0
		if id, ok := strings.CutPrefix(name, eventClaimPrefix); ok {
			err = scanOne(ctx, s.db, `SELECT count(*) FROM steps WHERE event_id = $1`, args{id}, &users)
		} else {
			err = scanOne(ctx, s.db, `SELECT tenant, name, used_at, seated, `+claim.users()+` FROM workspaces w WHERE claim = $1`,
				args{name}, &claim.Tenant, &claim.Workspace, millis{&claim.Since}, &claim.HasSlot, &users)
			if errors.Is(err, ErrNotFound) { // It may have been retired, and be in the middle of its pause.
				err = scanOne(ctx, s.db, `SELECT count(*) FROM holds WHERE claim = $1 AND expires_at > $2`, args{name, now}, &users)
			}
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

// RetireClaim takes a claim from its workspace, so that no execution will ever ask for it again. The workspace's steps
// wait until the hold that it returns is released, which leaves time to pause the sandbox. The hold is nil if the workspace
// has been put to use since IdleClaims, or is being saved. Requests and processes count as use only while it has a slot.
func (s *Slots) RetireClaim(ctx context.Context, c IdleClaim) (*Hold, error) {
	return (*Store)(s).writeHold(ctx, lazy, func(t *tx, take func(kind, subject, claim string) error) error {
		if err := t.lockWorkspace(c.Tenant, c.Workspace); err != nil {
			return err
		}
		var id string
		err := t.scan(`SELECT id FROM workspaces w WHERE claim = $2 AND seated = $3 AND `+c.users()+` = 0 AND NOT `+held(holdFolder, "w.id")+`
			AND ($4 = 1 OR used_at = $5 AND NOT `+held(holdUse, "w.id")+`)`,
			args{t.now, c.Name, boolToInt(c.HasSlot), boolToInt(c.stopping || !c.HasSlot), c.Since.UnixMilli()}, &id)
		if err != nil {
			return ignoreNotFound(err)
		}
		// Dispatch does not take the workspace's lock, and may have just given it a slot.
		if retired, err := t.changes(`UPDATE workspaces SET claim = $1, seated = 0 WHERE id = $2 AND seated = $3`, newClaim(id), id, boolToInt(c.HasSlot)); !retired {
			return err
		}
		return take(holdFolder, id, c.Name)
	})
}

// Retire returns an Effect by which the step that has a workspace to itself gives up its claim and its slot.
func Retire(w Workspace) Effect {
	return func(t *tx) error {
		return t.exec(`UPDATE workspaces SET claim = $1, seated = 0 WHERE id = $2`, newClaim(w.ID), w.ID)
	}
}
