//go:build linux

package supervisor

import (
	"cmp"
	"crypto/rand"
	"errors"
	"math"
	"sync"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// taskMargin puts the kernel's hard limit on processes past ours, and past the supervisor's own threads, so that
// the guard sees a fork loop and can name it.
const taskMargin = 24

// keeper sees to it that there is a Python. One that has died is replaced once the execution that it died in has
// been cleared up, so that a sweep never meets its successor half started.
type keeper struct {
	reaper *reaper
	launch launch
	limits sandbox.Limits

	mu      sync.Mutex
	current *python
	booting chan struct{} // not nil while a Python is starting
	failure error
}

func startKeeper(cfg Config) (*keeper, error) {
	l, err := newLaunch(cfg)
	if err != nil {
		return nil, err
	}
	k := &keeper{reaper: startReaper(), launch: l}
	k.current, err = startPython(k.reaper, l)
	return k, err
}

// bind gives the first Python its limits and seeds.
func (k *keeper) bind(hello wire.Hello) error {
	k.limits = hello.Limits
	return k.configure(k.current, hello.Entropy, !hello.Hurry)
}

func (k *keeper) configure(p *python, entropy []byte, rehearse bool) error {
	p.send(kernelRequest{
		Op: "bind", Entropy: entropy, Tasks: k.limits.Processes + taskMargin, Threads: int(math.Ceil(k.limits.CPUs)), Rehearse: rehearse,
	})
	if !p.answers(bootTime) {
		return errors.New("the Python process died as it was given its limits")
	}
	return nil
}

// peek returns the Python that is ready now, or nil.
func (k *keeper) peek() *python {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.current.id() == 0 {
		return nil
	}
	return k.current
}

// revive starts a Python if there is none, and returns a channel that is closed when the attempt is over.
// It returns nil if Python is alive.
func (k *keeper) revive() <-chan struct{} {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.current.id() == 0 && k.booting == nil {
		k.booting = make(chan struct{})
		go k.boot()
	}
	return k.booting
}

func (k *keeper) boot() {
	p, err := startPython(k.reaper, k.launch)
	if err == nil {
		err = k.configure(p, []byte(rand.Text()), false)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.current, k.failure = p, err
	close(k.booting)
	k.booting = nil
}

// await returns a living Python, or nil if cancelled comes first.
func (k *keeper) await(cancelled <-chan struct{}) (*python, error) {
	for range 2 {
		if booted := k.revive(); booted != nil {
			select {
			case <-booted:
			case <-cancelled:
				return nil, nil
			}
		}
		if p := k.peek(); p != nil {
			return p, nil
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return nil, cmp.Or(k.failure, errors.New("the Python process dies as soon as it starts"))
}
