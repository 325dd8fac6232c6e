package runsc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"sandchain/internal/sandbox"
)

var errClosed = errors.New("the sandbox pool is closed")

// instance is one started sandbox.
type instance interface {
	sandbox.Sandbox
	// Done is closed when it dies or is destroyed.
	Done() <-chan struct{}
	// destroy returns when nothing of it is left. It is called once.
	destroy()
}

// handle is what a claimant holds. The connection belongs to the pool, so closing a handle does nothing.
type handle struct{ sandbox.Sandbox }

func (handle) Close() error { return nil }

type poolConfig struct {
	min, max int
	parallel int // the most starts at once
	// start makes a sandbox. It may run at low priority until urgent is closed; nil means normal priority.
	start func(ctx context.Context, urgent <-chan struct{}) (instance, error)
	log   *slog.Logger
}

// pool keeps sandboxes warm (started and unused) and hands them to claims, which reserve one under a name. It gives
// each sandbox to one name only, serves claims in the order that they came, and never holds more than max. Nothing
// slow happens under its lock.
type pool struct {
	poolConfig
	ctx    context.Context // ends when the pool is drained
	cancel context.CancelFunc
	work   sync.WaitGroup

	mu      sync.Mutex
	warm    []instance
	claimed map[string]instance
	waiters []*waiter
	refill
}

type waiter struct {
	name string
	done chan struct{}
	got  instance
	err  error
}

func newPool(cfg poolConfig, first instance) *pool {
	p := &pool{poolConfig: cfg, claimed: map[string]instance{}}
	p.target, p.urgent = cfg.min, make(chan struct{})
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.admit(first)
	p.trim()
	p.balance()
	p.work.Go(p.shrinkWhenIdle)
	return p
}

// Claim implements sandbox.Backend.
func (p *pool) Claim(ctx context.Context, name string) (sandbox.Sandbox, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	w := &waiter{name: name, done: make(chan struct{})}
	p.mu.Lock()
	if p.ctx.Err() != nil {
		p.mu.Unlock()
		return nil, errClosed
	}
	p.waiters = append(p.waiters, w)
	p.serve()
	p.noteClaim(w.got != nil)
	p.balance()
	p.mu.Unlock()

	select {
	case <-w.done:
	case <-ctx.Done():
		p.mu.Lock()
		if i := slices.Index(p.waiters, w); i >= 0 {
			p.waiters = slices.Delete(p.waiters, i, i+1)
			w.err = fmt.Errorf("waiting for a sandbox: %w", ctx.Err())
		}
		p.mu.Unlock()
	}
	if w.err != nil {
		return nil, w.err
	}
	return handle{w.got}, nil
}

// Attach implements sandbox.Backend.
func (p *pool) Attach(_ context.Context, name string) (sandbox.Sandbox, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if in := p.claimed[name]; in != nil && alive(in) {
		return handle{in}, nil
	}
	return nil, sandbox.ErrGone
}

// Release implements sandbox.Backend.
func (p *pool) Release(_ context.Context, name string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if in := p.claimed[name]; in != nil {
		delete(p.claimed, name)
		p.discard(in)
		p.pause(quietPeriod)
		p.balance()
	}
	return nil
}

// Claims implements sandbox.Backend.
func (p *pool) Claims(context.Context) ([]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.claimed)), nil
}

// Full implements sandbox.Backend.
func (p *pool) Full(context.Context) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.claimed)+p.demand() > p.max
}

// Ready implements sandbox.Backend.
func (p *pool) Ready(context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return errClosed
	}
	if len(p.warm) > 0 {
		return nil
	}
	return p.broken
}

// Stats returns the counts at this moment.
func (p *pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Stats{Warm: len(p.warm), Claimed: len(p.claimed), Starting: p.starting, Waiting: len(p.waiters)}
}

// drain ends all claims and waits until every sandbox is destroyed.
func (p *pool) drain() {
	p.mu.Lock()
	p.cancel()
	p.failWaiters(errClosed)
	for _, in := range slices.AppendSeq(p.warm, maps.Values(p.claimed)) {
		p.discard(in)
	}
	p.warm = nil
	clear(p.claimed)
	p.mu.Unlock()
	p.work.Wait()
}

// The methods below are called with the lock held.

// admit makes a new sandbox warm, and replaces it if it dies.
func (p *pool) admit(in instance) {
	p.warm = append(p.warm, in)
	p.work.Go(func() {
		<-in.Done()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.serve()
		p.balance()
	})
}

// serve discards dead sandboxes, then gives warm ones to the waiting claims, oldest first.
func (p *pool) serve() {
	dead := func(in instance) bool {
		if alive(in) {
			return false
		}
		p.log.Warn("a sandbox died", "sandbox", in.ID())
		p.discard(in)
		return true
	}
	p.warm = slices.DeleteFunc(p.warm, dead)
	maps.DeleteFunc(p.claimed, func(_ string, in instance) bool { return dead(in) })
	p.waiters = slices.DeleteFunc(p.waiters, func(w *waiter) bool {
		if p.claimed[w.name] == nil && len(p.warm) > 0 {
			p.claimed[w.name] = p.warm[0]
			p.warm = slices.Delete(p.warm, 0, 1)
			p.minWarm = min(p.minWarm, len(p.warm))
		}
		if w.got = p.claimed[w.name]; w.got != nil {
			close(w.done)
		}
		return w.got != nil
	})
}

// demand is how many sandboxes the waiters need.
func (p *pool) demand() int {
	names := map[string]bool{}
	for _, w := range p.waiters {
		names[w.name] = true
	}
	return len(names)
}

// failWaiters ends every waiting claim with err.
func (p *pool) failWaiters(err error) {
	for _, w := range p.waiters {
		w.err = err
		close(w.done)
	}
	p.waiters = nil
}

// discard destroys a sandbox once the request that was using it has had time to be answered.
func (p *pool) discard(in instance) {
	p.work.Go(func() {
		p.sleep(quietPeriod)
		in.destroy()
	})
}

func alive(in instance) bool { return !closed(in.Done()) }

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
