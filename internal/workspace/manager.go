// Package workspace keeps the sandboxes of workspaces, for the interpreter and the gateway alike, and puts all that it
// does to them on record.
//
// A workspace is stopped (it has only its stored files), running (it holds a sandbox) or paused (it has a snapshot of one).
// Any use makes it running: a cell calls Claim, and a request for a process, a file or a port calls Open. It is paused when
// that is asked for, when it is idle or must give way, and when the server stops. A back end with no snapshots stops it.
//
// One party at a time moves files between the store and the working folder. That is the workspace's step, if it has one: a
// cell, or a pause, a resume or a fork that was asked for. Otherwise it is whoever has the store's hold on the folder.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"sandchain/internal/function"
	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/egress"
	"sandchain/internal/secrets"
	"sandchain/internal/store"
)

// Config is what a Manager needs.
type Config struct {
	Store   *store.Store
	Backend sandbox.Backend
	Runtime *function.Runtime
	// MemoryBytes is what code gets that asks for none. MaxMemoryBytes bounds what a workspace asked for under an earlier,
	// higher maximum, unless it is zero.
	MemoryBytes, MaxMemoryBytes int64
	// Egress is the allowlist of tenants that have none of their own. It is nil if their network is off.
	Egress *egress.Policy
	// Secrets is nil in a process that has no key to them.
	Secrets *secrets.Keyring
	// SnapshotBudget bounds the bytes of all automatic snapshots, and SnapshotLifetime the age of any.
	SnapshotBudget   int64
	SnapshotLifetime time.Duration
	// MaxForks bounds the forks that one tenant has.
	MaxForks int
	Logger   *slog.Logger
}

// Manager may be used from many goroutines. Any number of processes may each have one.
type Manager struct {
	Config
	snapshots sandbox.Snapshotter // nil if the back end keeps none

	ctx    context.Context // ends at Close
	cancel context.CancelFunc
	work   sync.WaitGroup

	evicting sync.Mutex    // lets one waiting claim at a time run evictWhileFull, which serves all of them
	pausing  chan struct{} // holds a token for each automatic pause that is under way
	pauses   sync.WaitGroup

	trimming sync.Mutex
	trimmed  time.Time

	mu          sync.Mutex
	connections map[string]*connection // by claim
}

// New returns a manager, which the caller must Close before it closes the back end.
func New(cfg Config) *Manager {
	m := &Manager{Config: cfg, pausing: make(chan struct{}, runtime.NumCPU()), connections: map[string]*connection{}}
	m.snapshots, _ = cfg.Backend.(sandbox.Snapshotter)
	m.ctx, m.cancel = context.WithCancel(context.Background())
	return m
}

// Close waits for the pauses under way, and leaves running processes for another manager to adopt.
func (m *Manager) Close() error {
	m.pauses.Wait()
	m.mu.Lock()
	m.cancel()
	m.mu.Unlock()
	m.work.Wait()
	return nil
}

// MemoryMB returns the memory that a tenant's code gets when it asks for some, or with 0 for none. That is 0 too for the default.
func (m *Manager) MemoryMB(asked int, tenant store.Tenant) int {
	for _, most := range []int64{m.MaxMemoryBytes, tenant.MemoryBytes} {
		if most > 0 && cmp.Or(int64(asked)<<20, m.MemoryBytes) > most {
			asked = int(most >> 20)
		}
	}
	return asked
}

// Image returns the name of a workspace's image.
func (m *Manager) Image(w store.Workspace) string { return cmp.Or(w.Image, m.Backend.Images()[0]) }

// Get returns a workspace with its files, for its step to use. It waits until nobody is saving or pausing it.
func (m *Manager) Get(ctx context.Context, run store.Run) (store.Workspace, error) {
	watch := m.Store.WatchHolds(run.WorkspaceID)
	defer watch.Close()
	for {
		w, err := m.Store.Workspaces.Get(ctx, run.Tenant, run.Workspace)
		if errors.Is(err, store.ErrNotFound) || err == nil && w.ID != run.WorkspaceID {
			return w, function.Fail(fmt.Errorf("its workspace was deleted, so %w", function.ErrCancelled))
		}
		if err != nil || !w.Saving {
			return w, err
		}
		if err := watch.Wait(ctx); err != nil {
			return w, err
		}
	}
}

func (m *Manager) warn(what string, w store.Workspace, err error) {
	if err != nil && m.ctx.Err() == nil {
		m.Logger.Warn("could not "+what, "tenant", w.Tenant, "workspace", w.Name, "error", err)
	}
}
