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
	// Python is interrupted again and again, and killed if it has not come back within the grace.
	interruptEvery = 500 * time.Millisecond
	interruptGrace = 3 * time.Second
)

// cause is why the supervisor stopped some code.
type cause struct {
	status event.Status
	limit  string
	reason string
}

var cancellation = cause{status: event.StatusCancelled, reason: "The code was cancelled."}

// watch stays with running code until Python answers or dies, and stops it when it has to.
type watch struct {
	e       *execution
	py      *python
	earlier lineage
	started time.Time

	cause     *cause
	stoppedAt time.Time
	signalled time.Time
}

func newWatch(e *execution, py *python) *watch {
	return &watch{e: e, py: py, earlier: currentLineage(py.pid), started: time.Now()}
}

func (w *watch) wait() kernelReply {
	ticker := time.NewTicker(checkEvery)
	defer ticker.Stop()
	cancelled := w.e.cancelled
	for {
		select {
		case reply := <-w.py.replies:
			w.conclude(reply, false)
			return reply
		case <-w.py.dead:
			reply, answered := w.py.lastWords()
			if !answered {
				reply.ExitCode = w.py.exitCode()
			}
			w.conclude(reply, true)
			return reply
		case <-cancelled:
			cancelled = nil
			w.stop(cancellation)
		case now := <-ticker.C:
			w.check(now)
		}
	}
}

func (w *watch) check(now time.Time) {
	if now.Sub(w.started) >= w.e.request.Timeout {
		w.stop(cause{event.StatusTimeout, wire.LimitTime, fmt.Sprintf("The code was stopped at the time limit of %s.", w.e.request.Timeout)})
	}
	g := w.e.guard
	switch limit := g.exceeded(); limit {
	case wire.LimitMemory:
		freeze()
		if w.cause == nil {
			w.cause = new(g.cause(limit))
		}
		g.freeMemory(func() { w.py.signal(interruptSignal) })
		w.signalled = time.Now()
		w.stoppedAt = cmp.Or(w.stoppedAt, w.signalled)
		return
	case wire.LimitProcesses:
		w.stop(g.cause(limit))
	}
	switch {
	case w.cause == nil:
		g.throttle.step(now)
	case now.Sub(w.stoppedAt) >= interruptGrace:
		w.py.kill()
	case now.Sub(w.signalled) >= interruptEvery:
		w.interrupt()
	}
}

func (w *watch) stop(c cause) {
	if w.cause == nil {
		w.cause = &c
		w.interrupt()
		w.stoppedAt = time.Now()
	}
}

func (w *watch) interrupt() {
	// Signalled while all is frozen, Python cannot see a child die and carry on with its next line.
	sweep(w.py.pid, w.earlier, func() { w.py.signal(interruptSignal) })
	w.signalled = time.Now()
}

func (w *watch) conclude(reply kernelReply, died bool) {
	e, g := w.e, w.e.guard
	g.throttle.resume()
	e.result.Duration = time.Since(w.started)
	e.result.ExitCode = reply.ExitCode & 0xff
	if e.result.ExitCode != 0 {
		e.result.Status = event.StatusError
	}
	if w.cause == nil {
		// The code may have met a limit between two checks.
		limit := g.exceeded()
		if limit == wire.LimitMemory {
			g.freeMemory(func() {})
			died = died || w.py.gone()
		}
		if limit == "" && reply.Limit != wire.LimitDisk {
			limit = reply.Limit
		}
		if limit != "" {
			w.cause = new(g.cause(limit))
		}
	}
	if w.cause != nil {
		e.blame(*w.cause)
		sweep(w.py.pid, w.earlier, func() {})
		died = died || !w.py.tidy() || (w.cause.limit == wire.LimitProcesses && !g.freeThreads(w.py))
	}
	switch {
	case died && w.cause != nil:
		e.note("", "Python had to be restarted, so its variables are gone.")
	case died && w.py.status.Signaled():
		e.note("", fmt.Sprintf("Python was killed by %s, so its variables are gone.", unix.SignalName(w.py.status.Signal())))
	case died:
		e.note("", "Python exited, so its variables are gone.")
	}
	if g.throttle.slowed {
		e.note(wire.LimitCPU, fmt.Sprintf("The code was slowed to keep within the CPU limit of %g.", g.limits.CPUs))
	}
}
