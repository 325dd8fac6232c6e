//go:build linux

package supervisor

import (
	"context"
	"sync"

	"sandchain/internal/sandbox"
)

const (
	maxWatchers = 64
	// maxKeptBytes bounds the changes that one watcher keeps, and maxTakenBytes those of one reply. Each change counts as
	// its name and changeBytes more.
	maxKeptBytes  = 1 << 20
	maxTakenBytes = 128 << 10
	changeBytes   = 16
)

// watcherTable holds the watchers: watches of a folder that keep their changes until the host (the Sandchain server) asks.
type watcherTable struct {
	mu   sync.Mutex
	byID map[string]*watcher
}

type watcher struct {
	stop    func()
	changes []sandbox.Change
	bytes   int
	// failure is why it has stopped, if it has.
	failure error
}

var errNoWatcher = sandbox.NotFound.Errorf("there is no such watcher: it was ended, or its sandbox was stopped, so start another")

// startWatcher returns once the folder is being watched.
func (s *Supervisor) startWatcher(id, folder string, recursive bool) error {
	ctx, stop := context.WithCancel(context.Background())
	t, w, started := &s.watchers, &watcher{stop: stop}, make(chan error, 2)
	go func() {
		defer stop()
		err := s.watch(ctx, folder, recursive, func(change sandbox.Change) error {
			if change.Type != "" {
				return t.keep(w, change)
			}
			err := t.add(id, w)
			started <- err
			return err
		})
		t.mu.Lock()
		defer t.mu.Unlock()
		w.failure = err
		started <- err
	}()
	return <-started
}

func (t *watcherTable) add(id string, w *watcher) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.byID) >= maxWatchers {
		return sandbox.TooMany.Errorf("the workspace has %d watchers, which is the limit: end one first", maxWatchers)
	}
	if t.byID == nil {
		t.byID = map[string]*watcher{}
	}
	t.byID[id] = w
	return nil
}

func (t *watcherTable) keep(w *watcher, change sandbox.Change) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if w.bytes > maxKeptBytes {
		return sandbox.Conflict.Errorf("changes were missed, as too many came before they were asked for: list the folder, and watch it again")
	}
	w.changes, w.bytes = append(w.changes, change), w.bytes+len(change.Name)+changeBytes
	return nil
}

// take reports a watcher's failure once all that it saw before has been taken.
func (t *watcherTable) take(id string) (taken []sandbox.Change, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	w := t.byID[id]
	if w == nil {
		return nil, errNoWatcher
	}
	if len(w.changes) == 0 {
		return nil, w.failure
	}
	for before := w.bytes; len(w.changes) > 0 && before-w.bytes < maxTakenBytes; w.changes = w.changes[1:] {
		taken, w.bytes = append(taken, w.changes[0]), w.bytes-len(w.changes[0].Name)-changeBytes
	}
	return taken, nil
}

func (t *watcherTable) end(id string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	w := t.byID[id]
	if w == nil {
		return errNoWatcher
	}
	w.stop()
	delete(t.byID, id)
	return nil
}
