//go:build linux

package supervisor

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
	"sandchain/pkg/event"
)

const (
	idleCheckEvery = 200 * time.Millisecond
	// A loop that forks Python fills memory before it reaches the limit on processes. Past this many, we say so.
	manyProcesses = 10
)

// limitEnforcer keeps a sandbox within its limits on memory, processes and CPU, without cgroups. A running execution
// holds its lock and makes the checks. Between executions it polls by itself, because code may have left background
// processes running.
type limitEnforcer struct {
	sync.Mutex
	limits   sandbox.Limits
	kernels  *kernelManager
	notifier *notifier // Its queue takes memory that no limit counts.
	memory   *memoryMeter
	throttle *throttle
	// usualMemory is the limit of an execution that asks for none.
	usualMemory int64
	nextMemory  atomic.Int64
	pollOnce    sync.Once
	notices     []string // what polling has killed, for the next execution to report
	// lastKill tells a job why it died.
	lastKill atomic.Pointer[kill]
}

// kill is an occasion on which processes were killed at a limit.
type kill struct {
	stopCause
	at time.Time
}

func newLimitEnforcer(cfg Config, limits sandbox.Limits, k *kernelManager, n *notifier) *limitEnforcer {
	return &limitEnforcer{
		limits: limits, usualMemory: limits.MemoryBytes, kernels: k, notifier: n, memory: newMemoryMeter(cfg), throttle: &throttle{cpus: limits.CPUs},
	}
}

// begin resets the CPU throttle for an execution, sets its limit on memory, and returns what has happened since the
// last. That limit holds until the next begins.
func (g *limitEnforcer) begin(memoryBytes int64) []string {
	g.limits.MemoryBytes = cmp.Or(memoryBytes, g.usualMemory)
	g.throttle.reset()
	notices := g.notices
	g.notices = nil
	return notices
}

// setMemory changes the limit on memory, from the next check between executions.
func (g *limitEnforcer) setMemory(memoryBytes int64) {
	g.nextMemory.Store(cmp.Or(memoryBytes, g.usualMemory))
}

// startPolling starts the checks between executions. It is not called until code has been sent, so that an unused
// sandbox never wakes.
func (g *limitEnforcer) startPolling() { g.pollOnce.Do(func() { go g.poll() }) }

func (g *limitEnforcer) poll() {
	for now := range time.Tick(idleCheckEvery) {
		if g.notifier.drain(); !g.TryLock() {
			continue
		}
		g.limits.MemoryBytes = cmp.Or(g.nextMemory.Swap(0), g.limits.MemoryBytes)
		limit := g.exceeded()
		switch limit {
		case wire.LimitMemory:
			g.freeMemory(nil, func() {})
		case wire.LimitProcesses:
			kernels := g.kernels.living()
			g.lastKill.Store(&kill{g.cause(limit), now})
			killProcesses(kernels, nil, func() {})
			for _, k := range kernels {
				if k.used && k.cleanUp() {
					g.freeThreads(k)
				}
			}
		default:
			g.throttle.step(now)
		}
		if limit != "" {
			g.notices = []string{fmt.Sprintf("Before this code ran, background work passed the limit on %s and was killed.", limit)}
		}
		g.Unlock()
	}
}

// exceeded names the limit that the sandbox is past, if any. It costs one system call when there is none.
func (g *limitEnforcer) exceeded() string {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return ""
	}
	if int(info.Procs) > g.limits.Processes && countTasks() > g.limits.Processes {
		return wire.LimitProcesses
	}
	if g.memory.over(g.limits.MemoryBytes, &info) {
		return wire.LimitMemory
	}
	return ""
}

func (g *limitEnforcer) cause(limit string) stopCause {
	if limit == wire.LimitMemory {
		reason := fmt.Sprintf("The code needed more than the memory limit of %s.", wire.Size(g.limits.MemoryBytes))
		if n := len(processes()); n > manyProcesses {
			reason += fmt.Sprintf(" It had %d processes running.", n)
		}
		return stopCause{event.StatusOutOfMemory, limit, reason}
	}
	return stopCause{event.StatusError, wire.LimitProcesses,
		fmt.Sprintf("The code was stopped at the limit of %d processes and threads.", g.limits.Processes)}
}

// freeMemory gets below the memory limit at the least cost. It kills the processes that are not kernels, then deletes
// temporary files if they are the bulk, and only then kills kernels: the running one if there is one, then the largest.
// The kernels are paused meanwhile, so that they cannot grow.
func (g *limitEnforcer) freeMemory(running *kernel, beforeThaw func()) {
	g.throttle.resume()
	g.lastKill.Store(&kill{g.cause(wire.LimitMemory), time.Now()})
	kernels := g.kernels.living()
	if i := slices.Index(kernels, running); i > 0 {
		kernels = slices.Insert(slices.Delete(kernels, i, i+1), 0, running)
	}
	killProcesses(kernels, nil, func() {
		defer beforeThaw()
		for range g.memory.scratch {
			if g.memory.scratchBytes() > g.limits.MemoryBytes/2 {
				g.memory.clearScratch()
			}
		}
		for _, k := range kernels {
			if g.memory.fallsBelow(g.limits.MemoryBytes) {
				return
			}
			k.kill()
		}
		if !g.memory.fallsBelow(g.limits.MemoryBytes) {
			g.memory.clearScratch()
		}
	})
}

// freeThreads kills a kernel if its own threads go on using most of the process limit. It reports whether the kernel is
// still alive.
func (g *limitEnforcer) freeThreads(k *kernel) bool {
	for range 100 {
		if p, ok := readProcess(k.pid); !ok || p.threads <= g.limits.Processes*3/4+1 {
			return !k.gone()
		}
		time.Sleep(checkEvery)
	}
	k.kill()
	return false
}
