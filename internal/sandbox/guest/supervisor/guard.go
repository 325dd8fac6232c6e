//go:build linux

package supervisor

import (
	"fmt"
	"sync"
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

// guard holds a sandbox to its limits on memory, processes and CPU, with no help from cgroups. An execution
// locks it and drives it; between executions it patrols by itself, for the sake of background work.
type guard struct {
	sync.Mutex
	limits   sandbox.Limits
	keeper   *keeper
	memory   *memoryMeter
	throttle *throttle
	patrol   sync.Once
	news     []string // what the patrol did, for the next execution to tell
}

func newGuard(cfg Config, limits sandbox.Limits, k *keeper) *guard {
	return &guard{limits: limits, keeper: k, memory: newMemoryMeter(cfg), throttle: &throttle{cpus: limits.CPUs}}
}

// begin readies the guard for an execution, and returns what has happened since the last.
func (g *guard) begin() []string {
	g.throttle.reset()
	news := g.news
	g.news = nil
	return news
}

// startPatrol is put off until code has been sent, so that a sandbox waiting in a pool never wakes.
func (g *guard) startPatrol() { g.patrol.Do(func() { go g.keepPatrolling() }) }

func (g *guard) keepPatrolling() {
	for now := range time.Tick(idleCheckEvery) {
		if !g.TryLock() {
			continue
		}
		limit := g.exceeded()
		switch limit {
		case wire.LimitMemory:
			g.freeMemory(func() {})
		case wire.LimitProcesses:
			py := g.keeper.peek()
			sweep(py.id(), nil, func() {})
			if py != nil && py.used && py.tidy() {
				g.freeThreads(py)
			}
		default:
			g.throttle.step(now)
		}
		if limit != "" {
			g.news = []string{fmt.Sprintf("Before this code ran, background work passed the limit on %s and was killed.", limit)}
		}
		g.Unlock()
	}
}

// exceeded names the limit that the sandbox is past, if any. It costs one system call when there is none.
func (g *guard) exceeded() string {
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

func (g *guard) cause(limit string) cause {
	if limit == wire.LimitMemory {
		reason := fmt.Sprintf("The code needed more than the memory limit of %s.", wire.Size(g.limits.MemoryBytes))
		if n := len(processes()); n > manyProcesses {
			reason += fmt.Sprintf(" It had %d processes running.", n)
		}
		return cause{event.StatusOutOfMemory, limit, reason}
	}
	return cause{event.StatusError, wire.LimitProcesses,
		fmt.Sprintf("The code was stopped at the limit of %d processes and threads.", g.limits.Processes)}
}

// freeMemory gives up the least that it can: other processes, and temporary files if they are the bulk, and only
// then Python. Python stays frozen meanwhile, so nothing grows while memory is being handed back.
func (g *guard) freeMemory(beforeThaw func()) {
	g.throttle.resume()
	py := g.keeper.peek()
	sweep(py.id(), nil, func() {
		defer beforeThaw()
		for range g.memory.scratch {
			if g.memory.scratchBytes() > g.limits.MemoryBytes/2 {
				g.memory.clearScratch()
			}
		}
		if g.memory.fallsBelow(g.limits.MemoryBytes) {
			return
		}
		if py != nil {
			py.kill()
		}
		if !g.memory.fallsBelow(g.limits.MemoryBytes) {
			g.memory.clearScratch()
		}
	})
}

// freeThreads kills a Python whose own threads leave later code no room, and reports whether it lives.
func (g *guard) freeThreads(py *python) bool {
	for range 100 {
		if p, ok := readProcess(py.pid); !ok || p.threads <= g.limits.Processes*3/4+1 {
			return !py.gone()
		}
		time.Sleep(checkEvery)
	}
	py.kill()
	return false
}
