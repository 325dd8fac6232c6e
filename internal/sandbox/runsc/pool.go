package runsc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"sandchain/internal/sandbox"
)

var errClosed = errors.New("the sandbox pool is closed")

// instance is one started sandbox.
type instance interface {
	sandbox.Sandbox
	// Done is closed when it dies or is destroyed.
	Done() <-chan struct{}
	// warmUp speeds up its first use of the image's libraries, at the cost of a good part of a second.
	warmUp(ctx context.Context)
	// destroy returns when nothing of it is left. It is called once.
	destroy()
}

// handle is what a claimant holds. The connection belongs to the pool, so closing a handle does nothing.
type handle struct{ sandbox.Sandbox }

func (handle) Close() error { return nil }

type poolConfig struct {
	images []string // the first is the default
	// min is how many sandboxes of the default image stay warm, and minOthers how many of each other image.
	min, minOthers int
	max            int
	parallel       int // the most starts at once, for one image
	// start makes a sandbox. It may run at low priority until urgent is closed; nil means normal priority.
	start func(ctx context.Context, image string, urgent <-chan struct{}) (instance, error)
	log   *slog.Logger
}

// pool keeps sandboxes warm (started and unused) and hands them to claims, which reserve one under a name. It gives
// each sandbox to one name only, serves claims in the order that they came, and never holds more than max, of all
// images together. Nothing slow happens under its lock.
type pool struct {
	poolConfig
	ctx    context.Context // ends when the pool is drained
	cancel context.CancelFunc
	work   sync.WaitGroup

	mu      sync.Mutex
	byImage []*imagePool // in the order of images
	claimed map[string]held
	waiters []*waiter
	// restores waits for capacity, in order of arrival, and restoring counts those that have been given it.
	restores  []chan struct{}
	restoring int
	claimedAt time.Time     // when the latest claim came
	admitted  chan struct{} // has a token if a sandbox has become warm since warmUpWhenIdle last looked
	paused    bool          // while it is set, sandboxes start only for waiters
}

// held is a claimed sandbox.
type held struct {
	instance
	image *imagePool
}

type waiter struct {
	name  string
	image *imagePool
	done  chan struct{}
	got   instance
	err   error
}

// newPool takes a first sandbox, of the default image.
func newPool(cfg poolConfig, first instance) *pool {
	p := &pool{poolConfig: cfg, claimed: map[string]held{}, claimedAt: time.Now(), admitted: make(chan struct{}, 1)}
	least := cfg.min
	for _, name := range cfg.images {
		p.byImage = append(p.byImage, &imagePool{name: name, min: least, target: least, urgent: make(chan struct{})})
		least = cfg.minOthers
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.admit(p.byImage[0], first)
	p.trim(p.byImage[0])
	p.balance()
	p.work.Go(p.shrinkWhenIdle)
	p.work.Go(p.warmUpWhenIdle)
	return p
}

// Images implements sandbox.Backend.
func (p *pool) Images() []string { return p.images }

// Claim implements sandbox.Backend.
func (p *pool) Claim(ctx context.Context, name string) (sandbox.Sandbox, error) {
	return p.ClaimImage(ctx, name, p.images[0])
}

// ClaimImage implements sandbox.Backend.
func (p *pool) ClaimImage(ctx context.Context, name, image string) (sandbox.Sandbox, error) {
	if err := cmp.Or(ctx.Err(), sandbox.CheckImage(image, p.images)); err != nil {
		return nil, err
	}
	w := &waiter{name: name, image: p.byImage[slices.Index(p.images, image)], done: make(chan struct{})}
	p.mu.Lock()
	if p.ctx.Err() != nil {
		p.mu.Unlock()
		return nil, errClosed
	}
	p.waiters = append(p.waiters, w)
	p.serve()
	p.noteClaim(w.image, w.got != nil)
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

// restore holds, under name, a sandbox that does not come from the pool. It calls start once there is capacity.
func (p *pool) restore(ctx context.Context, name, image string, start func(context.Context) (instance, error)) (sandbox.Sandbox, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.ctx, cancel)()
	granted := make(chan struct{})
	p.mu.Lock()
	p.restores = append(p.restores, granted)
	p.balance()
	p.mu.Unlock()
	var (
		in  instance
		err error
	)
	select {
	case <-granted:
		in, err = start(ctx)
	case <-ctx.Done():
		err = fmt.Errorf("waiting for a sandbox: %w", ctx.Err())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.balance()
	if p.restores = slices.DeleteFunc(p.restores, func(c chan struct{}) bool { return c == granted }); closed(granted) {
		p.restoring--
		defer p.work.Done()
	}
	if err != nil {
		return nil, err
	}
	if _, taken := p.claimed[name]; taken || p.ctx.Err() != nil {
		p.discard(in)
		return nil, errors.New("the sandbox pool is closed, or the name is taken")
	}
	p.claimed[name] = held{in, p.byImage[slices.Index(p.images, image)]}
	p.watch(in)
	return handle{in}, nil
}

// Attach implements sandbox.Backend.
func (p *pool) Attach(_ context.Context, name string) (sandbox.Sandbox, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if in, ok := p.claimed[name]; ok && alive(in) {
		return handle{in}, nil
	}
	return nil, sandbox.ErrGone
}

// Release implements sandbox.Backend.
func (p *pool) Release(_ context.Context, name string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if in, ok := p.claimed[name]; ok {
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
	return len(p.claimed)+len(p.demand())+len(p.restores)+p.restoring > p.max
}

// Ready implements sandbox.Backend. It asks only about the default image.
func (p *pool) Ready(context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return errClosed
	}
	if len(p.byImage[0].warm) > 0 {
		return nil
	}
	return p.byImage[0].broken
}

// Stats returns the counts at this moment.
func (p *pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stats()
}

// drain ends all claims and waits until every sandbox is destroyed.
func (p *pool) drain() {
	p.mu.Lock()
	p.cancel()
	for _, image := range p.byImage {
		p.failWaiters(image, errClosed)
		image.target = 0
		p.trim(image)
	}
	for _, in := range p.claimed {
		p.discard(in)
	}
	clear(p.claimed)
	p.mu.Unlock()
	p.work.Wait()
}

// The methods below are called with the lock held.

func (p *pool) stats() Stats {
	s := Stats{Claimed: len(p.claimed), Starting: p.restoring, Waiting: len(p.waiters) + len(p.restores)}
	for _, image := range p.byImage {
		s.Warm, s.Starting = s.Warm+len(image.warm), s.Starting+image.starting
	}
	return s
}

// admit makes a new sandbox warm.
func (p *pool) admit(image *imagePool, in instance) {
	image.warm, image.notWarmedUp = append(image.warm, in), append(image.notWarmedUp, in)
	select {
	case p.admitted <- struct{}{}:
	default:
	}
	p.watch(in)
}

// watch replaces a sandbox if it dies.
func (p *pool) watch(in instance) {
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
	for _, image := range p.byImage {
		image.warm = slices.DeleteFunc(image.warm, dead)
	}
	maps.DeleteFunc(p.claimed, func(_ string, in held) bool { return dead(in) })
	p.waiters = slices.DeleteFunc(p.waiters, func(w *waiter) bool {
		in, ok := p.claimed[w.name]
		if ok && in.image != w.image {
			delete(p.claimed, w.name)
			p.discard(in)
			ok = false
		}
		if !ok && len(w.image.warm) == 0 {
			return false
		}
		if !ok {
			p.claimed[w.name] = held{w.image.take(), w.image}
		}
		w.got = p.claimed[w.name].instance
		close(w.done)
		return true
	})
}

// demand returns the image of each sandbox that the waiters need, oldest first.
func (p *pool) demand() (images []*imagePool) {
	names := map[string]bool{}
	for _, w := range p.waiters {
		if !names[w.name] {
			names[w.name], images = true, append(images, w.image)
		}
	}
	return images
}

// failWaiters ends every claim that waits for the image with err.
func (p *pool) failWaiters(image *imagePool, err error) {
	p.waiters = slices.DeleteFunc(p.waiters, func(w *waiter) bool {
		if w.image == image {
			w.err = err
			close(w.done)
		}
		return w.image == image
	})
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
