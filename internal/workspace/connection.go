package workspace

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/store"
)

const (
	// saveEvery is how often the folder of a workspace in use is stored, with the output of its processes.
	saveEvery = 10 * time.Second
	// A workspace's processes are busy for busyFor after they start, print, or use more than busyCPU in a second.
	busyFor = 2 * time.Second
	busyCPU = 20 * time.Millisecond
	// connectionIdle is how long an unused connection stays open.
	connectionIdle = time.Minute
)

// connection is this process's one connection to a running workspace's sandbox, which requests and processes share.
type connection struct {
	sandbox.Sandbox
	workspace store.Workspace
	synced    atomic.Bool

	// The manager's lock guards these.
	users  int
	usedAt time.Time

	mu sync.Mutex
	// ports holds those whose opening is on record, each with the key that opened it.
	ports map[openedPort]bool
	// processes counts those that this manager serves. While they are busy, the hold keeps the workspace from being idle.
	processes int
	busyUntil time.Time
	busy      *store.Hold
}

type openedPort struct {
	port  int
	keyID string
}

// connect returns the connection to w's sandbox, or nil if it has none. The caller calls disconnect.
func (m *Manager) connect(ctx context.Context, w store.Workspace) (*connection, error) {
	if c := m.share(w.Claim, nil); c != nil {
		return c, nil
	}
	box, err := m.attach(ctx, w.Claim)
	if box == nil {
		return nil, err
	}
	opened := &connection{Sandbox: box, workspace: w, ports: map[openedPort]bool{}}
	c := m.share(w.Claim, opened)
	if c != opened {
		_ = box.Close()
	}
	if c == nil {
		return nil, m.ctx.Err()
	}
	return c, nil
}

// share adds a user to a claim's living connection. If there is none, opened becomes that.
func (m *Manager) share(claim string, opened *connection) *connection {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.connections[claim]
	if c == nil || isClosed(c.Done()) {
		if opened == nil || m.ctx.Err() != nil {
			return nil
		}
		c, m.connections[claim] = opened, opened
		m.work.Go(func() { m.maintain(opened) })
	}
	c.users++
	return c
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (m *Manager) disconnect(c *connection) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c.users, c.usedAt = c.users-1, time.Now()
}

// maintain saves a connection's workspace at intervals, and closes the connection once it is unused.
func (m *Manager) maintain(c *connection) {
	defer func() { _ = c.Close() }()
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var last, kept sandbox.Status
	for saved := time.Now(); ; {
		select {
		case <-ticker.C:
		case <-c.Done():
		case <-m.ctx.Done():
		}
		usedAt, open := m.keepOpen(c)
		if !open {
			return
		}
		if m.countProcesses(c, 0, false) > 0 {
			if now, err := c.Status(m.ctx); err == nil {
				m.countProcesses(c, 0, now.OutputBytes != last.OutputBytes || now.CPU-last.CPU > busyCPU)
				last = now
			}
		}
		if usedAt.Before(saved) || time.Since(saved) < saveEvery {
			continue
		}
		saved = time.Now()
		m.warn("save a working folder", c.workspace, m.trySave(m.ctx, c.workspace, nil, sandbox.Outcome{}))
		if last.OutputBytes != kept.OutputBytes && m.keepOutput(m.ctx, c, c.workspace, lostOutcome) == nil {
			kept = last
		}
	}
}

// keepOpen returns when a connection was last used. It forgets one that has ended, or has long been unused.
func (m *Manager) keepOpen(c *connection) (usedAt time.Time, open bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.users > 0 {
		c.usedAt = time.Now()
	}
	open = m.ctx.Err() == nil && !isClosed(c.Done()) && time.Since(c.usedAt) < connectionIdle
	if !open && m.connections[c.workspace.Claim] == c {
		delete(m.connections, c.workspace.Claim)
	}
	return c.usedAt, open
}

// countProcesses adds to the count of a connection's processes, and returns it. It takes or gives up their hold to suit.
func (m *Manager) countProcesses(c *connection, add int, busy bool) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.processes += add; busy {
		c.busyUntil = time.Now().Add(busyFor)
	}
	switch wanted := c.processes > 0 && time.Now().Before(c.busyUntil); {
	case wanted && c.busy == nil:
		c.busy, _ = m.Store.Workspaces.Use(m.ctx, c.workspace) // It is tried again in a second.
	case !wanted && c.busy != nil:
		m.endUse(c.busy)
		c.busy = nil
	}
	return c.processes
}

// endUse releases a hold on a workspace, whose slot may then go to queued code.
func (m *Manager) endUse(hold *store.Hold) {
	hold.Release()
	_ = m.Runtime.Dispatch(m.ctx) // The sweeper tries again.
}
