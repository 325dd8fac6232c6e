// This file sizes the pool of warm sandboxes, which are started ahead of time so that a claim (a request for a
// sandbox) need not wait.

package runsc

import (
	"fmt"
	"time"
)

const (
	// quietPeriod is how long refill and teardown hold back after a claim or a release, so that a short execution
	// has the processors to itself.
	quietPeriod = 20 * time.Millisecond
	// idlePeriod is how long a warm sandbox above the minimum must go unneeded before the pool shrinks.
	idlePeriod = 30 * time.Second
	// After maxFailures failed starts in a row, waiting claims fail instead of hanging.
	maxFailures = 3
	retryDelay  = 500 * time.Millisecond
)

// refill is the part of a pool that decides how many sandboxes to keep warm: one more after each claim that
// found none, and fewer after each idlePeriod in which some were never needed.
type refill struct {
	target   int
	minWarm  int // the fewest that were warm in this idlePeriod
	starting int
	paused   int           // while above zero, sandboxes start only for waiters
	urgent   chan struct{} // closed when a claim waits for those now starting
	failures int
	broken   error
}

func (p *pool) noteClaim(served bool) {
	switch {
	case served:
		p.pause(quietPeriod)
	case p.min > 0:
		p.target = min(p.target+1, p.max)
	}
}

// pause holds back the refill for d. A pause is never extended, so steady traffic cannot starve the pool.
func (p *pool) pause(d time.Duration) {
	if p.paused > 0 {
		return
	}
	p.paused++
	p.work.Go(func() {
		p.sleep(d)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.paused--
		p.balance()
	})
}

// balance starts as many sandboxes as are wanted and allowed. It is called, locked, after every change.
func (p *pool) balance() {
	if p.ctx.Err() != nil {
		return
	}
	demand := p.demand()
	want, parallel := demand+p.target, max(1, p.parallel/2)
	switch {
	case demand > 0:
		parallel = max(parallel, min(demand, p.parallel))
		if !closed(p.urgent) {
			close(p.urgent)
		}
	case p.paused > 0:
		return
	case closed(p.urgent):
		p.urgent = make(chan struct{})
	}
	if p.broken != nil {
		want = max(want, 1) // only a start that works can clear it
	}
	for p.starting < parallel && len(p.warm)+p.starting < min(want, p.max-len(p.claimed)) {
		p.starting++
		urgent, failures := p.urgent, p.failures
		p.work.Go(func() { p.startOne(urgent, failures) })
	}
}

func (p *pool) startOne(urgent <-chan struct{}, failures int) {
	p.sleep(time.Duration(min(failures, 10)) * retryDelay)
	in, err := p.start(p.ctx, urgent)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.starting--
	switch {
	case p.ctx.Err() != nil:
		if err == nil {
			p.discard(in)
		}
	case err != nil:
		p.log.Error("a sandbox did not start", "error", err)
		if p.failures++; p.failures >= maxFailures {
			p.broken = fmt.Errorf("sandboxes do not start: %w", err)
			p.failWaiters(p.broken)
		}
	default:
		p.failures, p.broken = 0, nil
		p.admit(in)
		waiting := len(p.waiters)
		p.serve()
		p.trim()
		if len(p.waiters) < waiting {
			p.pause(quietPeriod)
		}
	}
	p.balance()
}

// trim destroys the warm sandboxes beyond the target.
func (p *pool) trim() {
	for len(p.warm) > p.target {
		p.discard(p.warm[0])
		p.warm = p.warm[1:]
	}
}

func (p *pool) shrinkWhenIdle() {
	for p.sleep(idlePeriod) {
		p.mu.Lock()
		p.target = max(p.min, p.target-(p.minWarm+1)/2)
		p.trim()
		p.minWarm = len(p.warm)
		p.mu.Unlock()
	}
}

// sleep reports false, early, if the pool is drained.
func (p *pool) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-p.ctx.Done():
		return false
	}
}
