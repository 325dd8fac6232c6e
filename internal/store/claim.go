package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

const eventClaimPrefix = "ex-"

// EventClaim names the sandbox of code that has no workspace.
func EventClaim(e Event) string { return eventClaimPrefix + e.ID }

// needing counts the steps that may use workspace w's sandbox. There are none once it has lost its seat, and
// its next code is queued for another.
const needing = `(SELECT count(*) FROM steps WHERE workspace_id = w.id
	AND (w.seated = 1 OR NOT EXISTS (SELECT 1 FROM steps WHERE workspace_id = w.id AND seat = 1)))`

func newClaim(workspaceID string) string { return "ws-" + workspaceID + "-" + randomHex(4) }

// IdleClaim is a claim that no execution is using, or is about to.
type IdleClaim struct {
	Name string
	// Since is when its workspace was last used. It is zero if the claim has no owner at all.
	Since time.Time
	// Seated is set while its workspace still has the right to it.
	Seated bool

	tenant, workspace string
}

// IdleClaims returns those of the named claims that are idle, the longest idle first.
func (s *Slots) IdleClaims(ctx context.Context, names []string) ([]IdleClaim, error) {
	var idle []IdleClaim
	for _, name := range names {
		claim, waiting := IdleClaim{Name: name}, 0
		var err error
		if id, ok := strings.CutPrefix(name, eventClaimPrefix); ok {
			err = scanOne(ctx, s.db, `SELECT count(*) FROM steps WHERE event_id = $1`, args{id}, &waiting)
		} else {
			err = scanOne(ctx, s.db, `SELECT tenant, name, used_at, seated, `+needing+` FROM workspaces w WHERE claim = $1`,
				args{name}, &claim.tenant, &claim.workspace, millis{&claim.Since}, &claim.Seated, &waiting)
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		if waiting == 0 {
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
		err := t.scan(`SELECT id FROM workspaces w WHERE claim = $1 AND used_at = $2 AND seated = $3 AND `+needing+` = 0`,
			args{c.Name, c.Since.UnixMilli(), flag(c.Seated)}, &id)
		if err != nil {
			return ignoreNotFound(err)
		}
		// Dispatch does not take the workspace's lock, and may have just seated it.
		retired, err = t.changes(`UPDATE workspaces SET claim = $1, seated = 0 WHERE id = $2 AND seated = $3`, newClaim(id), id, flag(c.Seated))
		return err
	})
	return retired && err == nil, err
}
