//go:build linux

package supervisor

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runner/wire"
	"sandchain/pkg/event"
)

const idleCheckEvery = 200 * time.Millisecond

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
	g.patrol.Do(func() { go g.keepPatrolling() })
	g.throttle.reset()
	news := g.news
	g.news = nil
	return news
}

func (g *guard) keepPatrolling() {
	for now := range time.Tick(idleCheckEvery) {
		if !g.TryLock() {
			continue
		}
		limit := g.exceeded()
		switch limit {
		case wire.LimitMemory:
			g.freeMemory()
		case wire.LimitProcesses:
			py := g.keeper.peek()
			sweep(py.id(), nil, func() {})
			if py != nil && py.used && py.tidy() && g.exceeded() == limit {
				py.kill()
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
		return cause{event.StatusOutOfMemory, limit,
			fmt.Sprintf("The code needed more than the memory limit of %s.", wire.Size(g.limits.MemoryBytes))}
	}
	return cause{event.StatusError, wire.LimitProcesses,
		fmt.Sprintf("The code was stopped at the limit of %d processes and threads.", g.limits.Processes)}
}

// freeMemory gives up the least that it can: temporary files if they are the bulk, then other processes, then
// Python. All stays frozen meanwhile, so nothing grows while memory is being handed back.
func (g *guard) freeMemory() {
	g.throttle.resume()
	py := g.keeper.peek()
	freeze()
	defer thaw()
	if g.memory.scratchBytes() > g.limits.MemoryBytes/2 {
		g.memory.clearScratch()
	}
	for _, p := range processes(py.id()) {
		_ = unix.Kill(p.pid, unix.SIGKILL)
	}
	if g.fallsWithin(500 * time.Millisecond) {
		return
	}
	if py != nil {
		py.kill()
	}
	if !g.fallsWithin(5 * time.Second) {
		g.memory.clearScratch()
	}
}

// fallsWithin waits for memory to come back under its limit: the kernel hands it back in its own time.
func (g *guard) fallsWithin(patience time.Duration) bool {
	var info unix.Sysinfo_t
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(checkEvery) {
		// Code that was stopped just at the limit is given some room, or the next would be stopped at once.
		if unix.Sysinfo(&info) == nil && !g.memory.over(g.limits.MemoryBytes/16*15, &info) {
			return true
		}
	}
	return false
}
