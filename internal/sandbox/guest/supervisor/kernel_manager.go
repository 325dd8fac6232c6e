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

// taskMargin is added to the process limit to give RLIMIT_NPROC. With that margin, the supervisor detects a fork loop
// and reports it before the operating system starts refusing forks.
const taskMargin = 24

// kernelManager starts the kernel (the Python process that runs the code), and restarts it when it dies. The restart
// waits until the execution has been cleaned up, because the clean-up kills stray processes and would kill a
// half-started Python.
type kernelManager struct {
	reaper       *reaper
	launchConfig launchConfig
	limits       sandbox.Limits

	mu      sync.Mutex
	current *python
	booting chan struct{} // not nil while a Python is starting
	failure error
}

func startKernelManager(cfg Config) (*kernelManager, error) {
	l, err := newLaunchConfig(cfg)
	if err != nil {
		return nil, err
	}
	k := &kernelManager{reaper: startReaper(), launchConfig: l}
	k.current, err = startPython(k.reaper, l)
	return k, err
}

// bind gives the first Python its limits and seeds.
func (k *kernelManager) bind(hello wire.Hello) error {
	k.limits = hello.Limits
	return k.configure(k.current, hello.Entropy, !hello.SkipWarmUp)
}

func (k *kernelManager) configure(p *python, entropy []byte, warmUp bool) error {
	p.send(kernelRequest{
		Op: "bind", Entropy: entropy, Tasks: k.limits.Processes + taskMargin, Threads: int(math.Ceil(k.limits.CPUs)), WarmUp: warmUp,
	})
	if !p.awaitReply(bootTimeout) {
		return errors.New("the Python process died as it was given its limits")
	}
	return nil
}

// peek returns the Python that is ready now, or nil.
func (k *kernelManager) peek() *python {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.current.id() == 0 {
		return nil
	}
	return k.current
}

// ensureStarted starts a Python if there is none, and returns a channel that is closed when the attempt is over.
// It returns nil if Python is alive.
func (k *kernelManager) ensureStarted() <-chan struct{} {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.current.id() == 0 && k.booting == nil {
		k.booting = make(chan struct{})
		go k.boot()
	}
	return k.booting
}

func (k *kernelManager) boot() {
	p, err := startPython(k.reaper, k.launchConfig)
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
func (k *kernelManager) await(cancelled <-chan struct{}) (*python, error) {
	for range 2 {
		if booted := k.ensureStarted(); booted != nil {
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
