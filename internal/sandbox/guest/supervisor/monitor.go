//go:build linux

package supervisor

import (
	"cmp"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox/wire"
	"sandchain/pkg/event"
)

const (
	checkEvery = 10 * time.Millisecond
	// A kernel is interrupted again and again, and killed if it has not come back within the grace.
	interruptEvery = 500 * time.Millisecond
	interruptGrace = 3 * time.Second
)

// stopCause is why the supervisor stopped some code.
type stopCause struct {
	status event.Status
	limit  string
	reason string
}

var cancellation = stopCause{status: event.StatusCancelled, reason: "The code was cancelled."}

// monitor waits for running code until its kernel replies or dies. It stops the code on a cancel or at a limit: first by
// interrupting the kernel, then by killing it.
type monitor struct {
	e       *execution
	kernel  *kernel
	earlier processSnapshot
	started time.Time

	cause     *stopCause
	stoppedAt time.Time
	signalled time.Time
}

func newMonitor(e *execution, k *kernel) *monitor {
	return &monitor{e: e, kernel: k, earlier: snapshotProcesses(k.pid), started: time.Now()}
}

func (m *monitor) wait() kernelReply {
	ticker := time.NewTicker(checkEvery)
	defer ticker.Stop()
	cancelled := m.e.cancelled
	for {
		select {
		case reply := <-m.kernel.replies:
			m.conclude(reply, false)
			return reply
		case <-m.kernel.dead:
			reply, answered := m.kernel.pendingReply()
			if !answered {
				reply.ExitCode = exitCode(m.kernel.status)
			}
			m.conclude(reply, true)
			return reply
		case <-cancelled:
			cancelled = nil
			m.stop(cancellation)
		case now := <-ticker.C:
			m.check(now)
		}
	}
}

func (m *monitor) check(now time.Time) {
	if now.Sub(m.started) >= m.e.request.Timeout {
		m.stop(stopCause{event.StatusTimeout, wire.LimitTime, fmt.Sprintf("The code was stopped at the time limit of %s.", m.e.request.Timeout)})
	}
	g := m.e.enforcer
	switch limit := g.exceeded(); limit {
	case wire.LimitMemory:
		freeze()
		if m.cause == nil {
			m.cause = new(g.cause(limit))
		}
		g.freeMemory(m.kernel, m.kernel.interrupt)
		m.signalled = time.Now()
		m.stoppedAt = cmp.Or(m.stoppedAt, m.signalled)
		return
	case wire.LimitProcesses:
		m.stop(g.cause(limit))
	}
	switch {
	case m.cause == nil:
		g.throttle.step(now)
	case now.Sub(m.stoppedAt) >= interruptGrace:
		m.kernel.kill()
	case now.Sub(m.signalled) >= interruptEvery:
		m.interrupt()
	}
}

func (m *monitor) stop(c stopCause) {
	if m.cause == nil {
		m.cause = &c
		m.interrupt()
		m.stoppedAt = time.Now()
	}
}

func (m *monitor) interrupt() {
	// Signalled while all is frozen, the kernel cannot see a child die and carry on with its next line.
	m.killChildren(m.kernel.interrupt)
	m.signalled = time.Now()
}

// killChildren kills the processes that the code has started, and no others.
func (m *monitor) killChildren(whileFrozen func()) {
	jobs := m.e.jobs
	jobs.mu.Lock() // No job starts meanwhile.
	defer jobs.mu.Unlock()
	killProcesses([]*kernel{m.kernel}, func(p process, table map[int]process) bool {
		return descends(p, table, func(p process) bool { return m.earlier.holds(p) || jobs.leads(p.session) })
	}, whileFrozen)
}

// conclude fills in the execution's result, and cleans up after code that was stopped.
func (m *monitor) conclude(reply kernelReply, died bool) {
	e, g := m.e, m.e.enforcer
	g.throttle.resume()
	e.result.Duration = time.Since(m.started)
	e.result.ExitCode = reply.ExitCode & 0xff
	if e.result.ExitCode != 0 {
		e.result.Status = event.StatusError
	}
	if m.cause == nil {
		// The code may have met a limit between two checks.
		limit := g.exceeded()
		if limit == wire.LimitMemory {
			g.freeMemory(m.kernel, func() {})
			died = died || m.kernel.gone()
		}
		if limit == "" && reply.Limit != wire.LimitDisk {
			limit = reply.Limit
		}
		if limit != "" {
			m.cause = new(g.cause(limit))
		}
	}
	if m.cause != nil {
		e.recordStop(*m.cause)
		m.killChildren(func() {})
		died = died || !m.kernel.cleanUp() || (m.cause.limit == wire.LimitProcesses && !g.freeThreads(m.kernel))
	}
	switch {
	case died && m.cause != nil:
		e.note("", m.kernel.title+" had to be restarted, so its variables are gone.")
	case died && m.kernel.status.Signaled():
		e.note("", fmt.Sprintf("%s was killed by %s, so its variables are gone.", m.kernel.title, unix.SignalName(m.kernel.status.Signal())))
	case died:
		e.note("", m.kernel.title+" exited, so its variables are gone.")
	}
	if g.throttle.slowed {
		e.note(wire.LimitCPU, fmt.Sprintf("The code was slowed to keep within the CPU limit of %g.", g.limits.CPUs))
	}
}
