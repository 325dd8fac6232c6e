package store

import (
	"context"
	"errors"
	"sync"
	"time"
)

// A hold is a lease on something other than a step. It renews itself until it is released, and lapses if its process dies.

// The kinds of hold.
const (
	// holdUse says that a request or a busy process is using a workspace, which is therefore not idle. There may be many.
	holdUse = "use"
	// holdFolder is the one right to save a workspace's working folder, or to pause it, while it has no step. A step
	// that comes meanwhile waits.
	holdFolder = "folder"
	// holdAction is the one right to finish a pending action.
	holdAction = "action"
)

// Hold is one such lease.
type Hold struct {
	store                *Store
	kind, subject, token string
	// Lost is closed if the hold has lapsed and been removed.
	Lost chan struct{}

	mu       sync.Mutex
	timer    *time.Timer
	released bool
}

// held is a condition: that a hold of this kind on the subject is in force at the time $1.
func held(kind, subject string) string {
	return `EXISTS (SELECT 1 FROM holds WHERE subject = ` + subject + ` AND kind = '` + kind + `' AND expires_at > $1)`
}

func holdTopic(subject string) string { return "hold/" + subject }

// writeHold runs a transaction that may take a hold, which is renewed from its commit on. It returns nil if fn takes none.
func (s *Store) writeHold(ctx context.Context, d durability, fn func(t *tx, take func(kind, subject, claim string) error) error) (h *Hold, err error) {
	err = s.db.write(ctx, d, func(t *tx) error {
		return fn(t, func(kind, subject, claim string) error {
			h = &Hold{store: s, kind: kind, subject: subject, token: randomHex(12), Lost: make(chan struct{})}
			if err := t.exec(`DELETE FROM holds WHERE subject = $1 AND expires_at <= $2`, subject, t.now); err != nil {
				return err
			}
			return t.exec(`INSERT INTO holds (token, kind, subject, claim, expires_at) VALUES ($1, $2, $3, $4, $5)`, h.token, kind, subject, claim, t.after(LeaseTerm))
		})
	})
	if err != nil || h == nil {
		return nil, err
	}
	h.renewLater()
	return h, nil
}

func (h *Hold) renewLater() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.released {
		return
	}
	h.timer = time.AfterFunc(LeaseTerm/3, func() {
		if err := h.store.db.write(context.Background(), lazy, h.renew); errors.Is(err, ErrLeaseLost) {
			close(h.Lost)
		} else { // After another error, the store may be back before the hold lapses.
			h.renewLater()
		}
	})
}

// renew is also the Effect by which a write fails unless the hold is still in force.
func (h *Hold) renew(t *tx) error {
	if h.kind == holdUse {
		if err := touchWorkspace(t, h.subject); err != nil {
			return err
		}
	}
	return requireLease(t.changes(`UPDATE holds SET expires_at = $1 WHERE token = $2`, t.after(LeaseTerm), h.token))
}

// Required returns an Effect that fails with ErrLeaseLost if the hold has passed to another.
func (h *Hold) Required() Effect { return h.renew }

// Release gives the hold up, if there is one. If the store is down, it lapses instead.
func (h *Hold) Release() {
	if h != nil && h.stop() {
		_ = h.store.db.write(context.Background(), lazy, h.remove)
	}
}

// stop ends the renewing, and reports whether it had not ended before.
func (h *Hold) stop() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	first := !h.released
	h.released = true
	h.timer.Stop()
	return first
}

func (h *Hold) remove(t *tx) error {
	t.topics = append(t.topics, holdTopic(h.subject))
	return requireLease(t.changes(`DELETE FROM holds WHERE token = $1`, h.token))
}

// WatchHolds watches for the end of a hold on the workspace or the action with this id.
func (s *Store) WatchHolds(subject string) *Watch { return s.watches.watch(holdTopic(subject)) }

// DropLapsedHolds deletes the holds of processes that have died.
func (s *Store) DropLapsedHolds(ctx context.Context) error {
	return s.db.write(ctx, lazy, func(t *tx) error { return t.exec(`DELETE FROM holds WHERE expires_at <= $1`, t.now) })
}
