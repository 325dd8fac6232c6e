// This file holds the life of a timed workspace, which E2B's SDKs call a sandbox:
//
//	running → paused   on request, or at its timeout if its terms say so
//	paused  → running  on Connect, or on any use if its terms say so
//	either  → deleted  on request, at its timeout, or when it has been paused for its retention
//
// That is the state which its user is told. It is read from the terms and the clock, so it changes at the very moment of a
// timeout, and Sweep then does the work. Beneath it, a running one gets its sandbox at its first use, and gives that up
// while it is idle, like any workspace.

package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"sandchain/internal/store"
	"sandchain/internal/workspace"
	"sandchain/pkg/client"
)

// Stored things that protocols only read, or pass back.
type (
	// Terms says how long a timed workspace lasts.
	Terms = store.Terms
	// Ending is what is done to one at its timeout.
	Ending = store.Ending
)

// The endings.
const (
	EndByDelete = store.EndByDelete
	EndByPause  = store.EndByPause
	EndByStop   = store.EndByStop
)

// TimedWorkspaces makes and keeps workspaces that have a random name, a timeout, and tokens that open them alone.
type TimedWorkspaces struct {
	workspaces *Workspaces
	keys       *Keys

	ending sync.Map // has the id of each that Sweep is pausing or deleting
	work   sync.WaitGroup
}

// Timed describes one.
type Timed struct {
	Terms
	Name    string
	Labels  map[string]string
	Offline bool
	Paused  bool
	// These are its limits.
	CPUs, MemoryMB, DiskMB int
}

// ErrTimedGone means that there is no such timed workspace, or that its time is over.
var ErrTimedGone = NotFound.Errorf("the sandbox was not found: it was killed or has reached its timeout, so create another")

func isDue(w store.TimedWorkspace) bool { return !w.DueAt().IsZero() && !w.Now.Before(w.DueAt()) }

func isOver(w store.TimedWorkspace) bool {
	return isDue(w) && (w.OnTimeout == EndByDelete || !w.PausedAt.IsZero())
}

func isPaused(w store.TimedWorkspace) bool { return isDue(w) || !w.PausedAt.IsZero() }

// living refuses what the store has returned, unless it is a timed workspace that can be used or resumed.
func living(w store.TimedWorkspace, err error) (store.TimedWorkspace, error) {
	if errors.Is(err, store.ErrNotFound) || err == nil && (isOver(w) || w.SnapshotOf != "") {
		err = ErrTimedGone
	}
	return w, err
}

func (t *TimedWorkspaces) find(ctx context.Context, caller Caller, name string) (store.TimedWorkspace, error) {
	if !IsPrintable(name) {
		return store.TimedWorkspace{}, ErrTimedGone
	}
	return living(t.workspaces.store.TimedWorkspaces.Get(ctx, caller.Tenant, name))
}

func (t *TimedWorkspaces) update(ctx context.Context, caller Caller, name string, change func(*store.TimedWorkspace) error) (store.TimedWorkspace, error) {
	w, err := t.workspaces.store.TimedWorkspaces.Update(ctx, caller.Tenant, name, func(w *store.TimedWorkspace) error {
		if _, err := living(*w, nil); err != nil {
			return err
		}
		return change(w)
	})
	if errors.Is(err, store.ErrNotFound) {
		err = ErrTimedGone
	}
	return w, err
}

func (t *TimedWorkspaces) describe(w store.TimedWorkspace) Timed {
	limits := t.workspaces.limits
	return Timed{
		Terms: w.Terms, Name: w.Name, Labels: w.Labels, Offline: w.Offline, Paused: isPaused(w),
		CPUs: t.CPUs(), MemoryMB: cmp.Or(w.MemoryMB, int(limits.MemoryBytes>>20)), DiskMB: int(limits.DiskBytes >> 20),
	}
}

// CPUs returns how many processors each may use, rounded up.
func (t *TimedWorkspaces) CPUs() int { return int(math.Ceil(t.workspaces.limits.CPUs)) }

// Get returns one of the caller's.
func (t *TimedWorkspaces) Get(ctx context.Context, caller Caller, name string) (Timed, error) {
	w, err := t.find(ctx, caller, name)
	return t.describe(w), err
}

// NewTimed asks for a timed workspace.
type NewTimed struct {
	// Terms needs Timeout, and may have OnTimeout, AutoResume and Retention. Its Template names a snapshot, or else Image counts.
	Terms
	Image       string
	MemoryMB    int
	Env, Labels map[string]string
	Offline     bool
	// IdempotencyKey, if set, has a repeated request find the workspace that the first made.
	IdempotencyKey string
}

func newTimedName() string { return strings.ToLower(rand.Text()) }

// Create makes one. Unless it comes from a snapshot, that is one write to the store.
func (t *TimedWorkspaces) Create(ctx context.Context, caller Caller, n NewTimed) (Timed, error) {
	ws, name := t.workspaces, newTimedName()
	earlier := func() (Timed, error) {
		w, err := ws.store.TimedWorkspaces.OfRequest(ctx, caller.Tenant, n.IdempotencyKey)
		if err == nil {
			w, err = t.update(ctx, caller, w.Name, func(w *store.TimedWorkspace) error { addHolder(w, caller); return nil })
		}
		return t.describe(w), err
	}
	var (
		from     store.TimedWorkspace
		settings = client.WorkspaceSettings{Image: &n.Image, MemoryMB: &n.MemoryMB, Env: &n.Env, Labels: &n.Labels}
		err      error
	)
	if n.Image != "" && !slices.Contains(ws.runs.cfg.Limits.Images, n.Image) {
		if from, err = t.findSnapshot(ctx, caller, n.Template); err == nil {
			n.Image = from.Image
		} else if !errors.Is(err, errNoSnapshot) {
			return Timed{}, err
		}
	}
	if err := ws.checkSettings(ctx, caller, settings); err != nil {
		return Timed{}, err
	}
	set := func(w *store.TimedWorkspace) {
		w.Image, w.MemoryMB, w.Labels, w.Offline = n.Image, cmp.Or(n.MemoryMB, w.MemoryMB), n.Labels, n.Offline
		w.Env, w.Terms, w.NamedContexts = workspace.Merge(w.Env, n.Env), n.Terms, from.NamedContexts
		begin(w, caller, n.Timeout)
	}
	var w store.TimedWorkspace
	if from.Name == "" {
		w, err = ws.store.TimedWorkspaces.Add(ctx, caller.Tenant, name, n.IdempotencyKey, set)
	} else {
		w, err = t.copy(ctx, caller, from.Name, n.IdempotencyKey, set)
	}
	if errors.Is(err, store.ErrConflict) {
		return earlier()
	}
	return t.describe(w), err
}

// begin starts the clock of a new one.
func begin(w *store.TimedWorkspace, caller Caller, timeout time.Duration) {
	w.StartedAt, w.PausedAt, w.KeyIDs = w.Now, time.Time{}, []string{caller.KeyID}
	w.EndsAt, w.Timeout = w.Now.Add(timeout), timeout
}

func addHolder(w *store.TimedWorkspace, caller Caller) {
	if !slices.Contains(w.KeyIDs, caller.KeyID) {
		w.KeyIDs = append(w.KeyIDs, caller.KeyID)
	}
}

// Connect resumes one if it is paused, lets it run for at least timeout from now, and gives the caller's key tokens for it.
// Without memory, a paused one comes back with only its files.
func (t *TimedWorkspaces) Connect(ctx context.Context, caller Caller, name string, timeout time.Duration, memory bool) (_ Timed, resumed bool, err error) {
	w, err := t.find(ctx, caller, name)
	if err == nil && isPaused(w) && (!memory || isDue(w) && w.OnTimeout == EndByStop) {
		err = t.workspaces.Pause(ctx, caller, name, false)
	}
	if err != nil {
		return Timed{}, false, err
	}
	w, err = t.update(ctx, caller, name, func(w *store.TimedWorkspace) error {
		if resumed = isPaused(*w); resumed || w.Now.Add(timeout).After(w.EndsAt) {
			w.EndsAt, w.Timeout, w.PausedAt = w.Now.Add(timeout), timeout, time.Time{}
		}
		addHolder(w, caller)
		return nil
	})
	if err == nil && resumed { // Its processes are to go on now, and not at its next use.
		err = t.workspaces.Resume(ctx, caller, name)
	}
	return t.describe(w), resumed, err
}

// ErrTimedPaused refuses what only a running one can do.
var ErrTimedPaused = Conflict.Errorf("the sandbox is paused: connect to it, which resumes it")

// leastAutoResume is the least time that one gets when a use resumes it.
const leastAutoResume = 5 * time.Minute

// Enter returns one that is about to be used. If it is paused, it is resumed only if its terms allow that.
func (t *TimedWorkspaces) Enter(ctx context.Context, caller Caller, name string) (Timed, error) {
	w, err := t.Get(ctx, caller, name)
	switch {
	case err != nil || !w.Paused:
	case w.AutoResume:
		w, _, err = t.Connect(ctx, caller, name, max(w.Timeout, leastAutoResume), true)
	default:
		err = ErrTimedPaused
	}
	return w, err
}

// Leave follows a use that makes its workspace if there is none, as running code does. If the timed one was deleted just
// before that use, Leave deletes what was made in its place.
func (t *TimedWorkspaces) Leave(ctx context.Context, caller Caller, name string) {
	ctx = context.WithoutCancel(ctx)
	if _, err := t.workspaces.store.TimedWorkspaces.Get(ctx, caller.Tenant, name); errors.Is(err, store.ErrNotFound) {
		_ = t.workspaces.Delete(ctx, caller, name) // There is seldom one.
	}
}

// SetTimeout has a running one end that long from now.
func (t *TimedWorkspaces) SetTimeout(ctx context.Context, caller Caller, name string, timeout time.Duration) error {
	_, err := t.update(ctx, caller, name, func(w *store.TimedWorkspace) error {
		if isPaused(*w) {
			return ErrTimedPaused
		}
		w.EndsAt, w.Timeout = w.Now.Add(timeout), timeout
		return nil
	})
	return err
}

// SetRetention sets how long one is kept once it is paused. With nil that has no end.
func (t *TimedWorkspaces) SetRetention(ctx context.Context, caller Caller, name string, retention *time.Duration) error {
	_, err := t.update(ctx, caller, name, func(w *store.TimedWorkspace) error { w.Retention = retention; return nil })
	return err
}

// SetOffline turns its network off, or back to its tenant's allowlist.
func (t *TimedWorkspaces) SetOffline(ctx context.Context, caller Caller, name string, offline bool) error {
	_, err := t.update(ctx, caller, name, func(w *store.TimedWorkspace) error { w.Offline = offline; return nil })
	return err
}

// Pause pauses a running one. Without memory, only its files are kept.
func (t *TimedWorkspaces) Pause(ctx context.Context, caller Caller, name string, memory bool) error {
	// It is marked first, so that no request resumes it as soon as it is paused.
	marked, err := t.update(ctx, caller, name, func(w *store.TimedWorkspace) error {
		if isPaused(*w) {
			return ErrTimedPaused
		}
		w.PausedAt = w.Now
		return nil
	})
	if err != nil {
		return err
	}
	if err = t.workspaces.Pause(ctx, caller, name, memory); err != nil {
		_, _ = t.update(context.WithoutCancel(ctx), caller, name, func(w *store.TimedWorkspace) error {
			if w.PausedAt.Equal(marked.PausedAt) {
				w.PausedAt = time.Time{}
			}
			return nil
		})
	}
	return err
}

// Delete deletes one.
func (t *TimedWorkspaces) Delete(ctx context.Context, caller Caller, name string) error {
	if _, err := t.find(ctx, caller, name); err != nil {
		return err
	}
	return t.workspaces.Delete(ctx, caller, name)
}

// Sweep begins to pause or delete those whose time has come. Any number of processes may sweep at once.
func (t *TimedWorkspaces) Sweep(ctx context.Context) error {
	due, err := t.workspaces.store.TimedWorkspaces.Due(ctx)
	for _, w := range due {
		if _, begun := t.ending.LoadOrStore(w.ID, true); begun {
			continue
		}
		t.work.Go(func() {
			defer t.ending.Delete(w.ID)
			cfg := t.workspaces.runs.cfg
			if err := t.end(ctx, w); err != nil && cfg.Draining.Err() == nil && !isKind(err, NotFound) {
				cfg.Logger.Warn("could not end a workspace at its timeout", "tenant", w.Tenant, "workspace", w.Name, "error", err)
				select {
				case <-ctx.Done():
				case <-time.After(10 * time.Second):
				}
			}
		})
	}
	return err
}

func isKind(err error, kind Kind) bool {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		e = explainSandbox(err)
	}
	return e != nil && e.Kind == kind
}

func (t *TimedWorkspaces) end(ctx context.Context, w store.TimedWorkspace) error {
	caller := Caller{Tenant: w.Tenant, Recheck: func() error { return nil }}
	if isOver(w) {
		return t.workspaces.Delete(ctx, caller, w.Name)
	}
	// A pause waits behind the workspace's cells, and their time is over too.
	err := t.cancelCells(ctx, caller, w.Name)
	if err == nil {
		err = t.workspaces.Pause(ctx, caller, w.Name, w.OnTimeout == EndByPause)
	}
	if isKind(err, OutOfSpace) {
		err = t.workspaces.Pause(ctx, caller, w.Name, false)
	}
	if err != nil {
		return err
	}
	_, err = t.update(ctx, caller, w.Name, func(w *store.TimedWorkspace) error {
		if isDue(*w) { // It has not been resumed meanwhile.
			w.PausedAt = w.Now
		}
		return nil
	})
	return err
}

// Close waits for what Sweep has begun. The context that Sweep was given must have ended.
func (t *TimedWorkspaces) Close() error {
	t.work.Wait()
	return nil
}
