// This file sizes the pool of warm sandboxes, which are started ahead of time so that a claim (a request for a
// sandbox) need not wait.

package runsc

import (
	"fmt"
	"slices"
	"time"
)

const (
	// quietPeriod is how long refill and teardown hold back after a claim or a release, so that a short execution
	// has the processors to itself.
	quietPeriod = 20 * time.Millisecond
	// idlePeriod is how long a warm sandbox above the minimum must go unneeded before the pool shrinks.
	idlePeriod = 30 * time.Second
	// warmUpDelay is how long there must have been no claim before processor time is spent on warming up.
	warmUpDelay = 500 * time.Millisecond
	// After maxFailures failed starts in a row, waiting claims fail instead of hanging.
	maxFailures = 3
	retryDelay  = 500 * time.Millisecond
)

// imagePool is the part of a pool that belongs to one image. It decides how many sandboxes to keep warm: one more
// after each claim that found none, and fewer after each idlePeriod in which some were never needed.
type imagePool struct {
	name        string
	warm        []instance
	notWarmedUp []instance // those that warmUpWhenIdle has yet to look at
	warmingUp   instance
	min, target int
	minWarm     int // the fewest that were warm in this idlePeriod
	starting    int
	urgent      chan struct{} // closed when a claim waits for those now starting
	failures    int
	broken      error
}

// take removes the oldest warm sandbox, but not one that is busy warming up while there is another.
func (image *imagePool) take() instance {
	i := max(0, slices.IndexFunc(image.warm, func(in instance) bool { return in != image.warmingUp }))
	in := image.warm[i]
	image.warm = slices.Delete(image.warm, i, i+1)
	image.notWarmedUp = slices.DeleteFunc(image.notWarmedUp, func(other instance) bool { return other == in })
	image.minWarm = min(image.minWarm, len(image.warm))
	return in
}

func (p *pool) noteClaim(image *imagePool, served bool) {
	switch p.claimedAt = time.Now(); {
	case served:
		p.pause(quietPeriod)
	case image.min > 0:
		image.target = min(image.target+1, p.max)
	}
}

// pause holds back the refill for d. A pause is never extended, so steady traffic cannot starve the pool.
func (p *pool) pause(d time.Duration) {
	if p.paused {
		return
	}
	p.paused = true
	p.work.Go(func() {
		p.sleep(d)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.paused = false
		p.balance()
	})
}

// balance starts as many sandboxes as are wanted and allowed: first those that are restored from snapshots, then for the
// waiting claims, in their order, and then to refill each image's pool. It is called, locked, after every change.
func (p *pool) balance() {
	if p.ctx.Err() != nil {
		return
	}
	for len(p.restores) > 0 && (p.hasCapacity() || p.evictWarm()) {
		close(p.restores[0])
		p.restores, p.restoring = p.restores[1:], p.restoring+1
		p.work.Add(1)
	}
	demand := map[*imagePool]int{}
	for _, image := range p.demand() {
		if !closed(image.urgent) {
			close(image.urgent)
		}
		demand[image]++
		if image.starting < min(demand[image], p.parallel) && (p.hasCapacity() || p.evictWarm()) {
			p.startOne(image)
		}
	}
	for _, image := range p.byImage {
		p.refill(image, demand[image])
	}
}

// refill starts sandboxes to be kept warm, beyond those that the waiting claims demand.
func (p *pool) refill(image *imagePool, demand int) {
	switch {
	case demand > 0:
	case p.paused:
		return
	case closed(image.urgent):
		image.urgent = make(chan struct{})
	}
	want := demand + image.target
	switch {
	case image.broken == nil:
	case image == p.byImage[0]:
		want = max(want, 1) // only a start that works can make the pool ready again
	default:
		return // the image's next claim tries again
	}
	for image.starting < max(1, p.parallel/2) && len(image.warm)+image.starting < want && p.hasCapacity() {
		p.startOne(image)
	}
}

func (p *pool) hasCapacity() bool {
	s := p.stats()
	return s.Warm+s.Starting+s.Claimed < p.max
}

// evictWarm destroys a warm sandbox of the image that has the most, and reports whether there was one. A claim
// waits only if its own image has none.
func (p *pool) evictWarm() bool {
	image := slices.MaxFunc(p.byImage, func(a, b *imagePool) int { return len(a.warm) - len(b.warm) })
	if len(image.warm) == 0 {
		return false
	}
	p.discard(image.take())
	return true
}

// startOne starts a sandbox in the background.
func (p *pool) startOne(image *imagePool) {
	image.starting++
	urgent, delay := image.urgent, time.Duration(min(image.failures, 10))*retryDelay
	p.work.Go(func() {
		p.sleep(delay)
		in, err := p.start(p.ctx, image.name, urgent)
		p.mu.Lock()
		defer p.mu.Unlock()
		image.starting--
		p.started(image, in, err)
		p.balance()
	})
}

func (p *pool) started(image *imagePool, in instance, err error) {
	switch {
	case p.ctx.Err() != nil:
		if err == nil {
			p.discard(in)
		}
	case err != nil:
		p.log.Error("a sandbox did not start", "image", image.name, "error", err)
		if image.failures++; image.failures >= maxFailures {
			image.broken = fmt.Errorf("sandboxes do not start: %w", err)
			p.failWaiters(image, image.broken)
		}
	default:
		image.failures, image.broken = 0, nil
		p.admit(image, in)
		waiting := len(p.waiters)
		p.serve()
		p.trim(image)
		if len(p.waiters) < waiting {
			p.pause(quietPeriod)
		}
	}
}

// trim destroys the image's warm sandboxes beyond its target.
func (p *pool) trim(image *imagePool) {
	for len(image.warm) > image.target {
		p.discard(image.take())
	}
}

func (p *pool) shrinkWhenIdle() {
	for p.sleep(idlePeriod) {
		p.mu.Lock()
		for _, image := range p.byImage {
			image.target = max(image.min, image.target-(image.minWarm+1)/2)
			p.trim(image)
			image.minWarm = len(image.warm)
		}
		p.balance()
		p.mu.Unlock()
	}
}

// warmUpWhenIdle warms up each sandbox in the pool, one at a time and in the order in which they will be taken. Under steady
// load it does nothing, since a sandbox would spend more on that than its one user saves. It leaves an image's only
// sandbox alone, which a claim would have to wait for.
func (p *pool) warmUpWhenIdle() {
	for {
		select {
		case <-p.ctx.Done():
			return
		case <-p.admitted:
		}
		for more := true; more; {
			var wait time.Duration
			if wait, more = p.warmUpOne(); !p.sleep(wait) {
				return
			}
		}
	}
}

// warmUpOne reports whether there may be more to do, and how long to wait before that.
func (p *pool) warmUpOne() (wait time.Duration, more bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.byImage, func(image *imagePool) bool { return len(image.notWarmedUp) > 0 && len(image.warm) > 1 })
	if wait = warmUpDelay - time.Since(p.claimedAt); i < 0 || wait > 0 {
		return max(wait, 0), i >= 0
	}
	image := p.byImage[i]
	in := image.notWarmedUp[0]
	image.warmingUp, image.notWarmedUp = in, image.notWarmedUp[1:]
	p.mu.Unlock()
	in.warmUp(p.ctx)
	p.mu.Lock()
	image.warmingUp = nil
	return 0, true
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
