package store

import (
	"sync"
	"time"
)

// maxClockAge is how long a process may go by a reading of the database's clock. Every write brings a new one.
const maxClockAge = time.Minute

// postgresClock tells the database's time without a round trip: from its last readings, and the time that has passed
// since. This machine's own time of day plays no part, so processes agree on when a lease lapses.
type postgresClock struct {
	mu sync.Mutex
	// At the instant readAt, the database's time was at.
	readAt, at time.Time
}

func (c *postgresClock) isStale() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.readAt) > maxClockAge
}

// now returns milliseconds since 1970.
func (c *postgresClock) now() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.at.Add(time.Since(c.readAt)).UnixMilli()
}

// reading returns a query that corrects the clock.
func (c *postgresClock) reading() statement {
	asked := time.Now()
	return statement{text: `SELECT clock_timestamp()`, scan: func(r rows) error {
		var told time.Time
		err := r.Scan(&told)
		if err == nil {
			c.correct(asked, told)
		}
		return err
	}}
}

// correct takes a time that the database told at some instant since asked. It moves the clock no further than it must to
// agree with that, so a reply that was slow does not set it back.
func (c *postgresClock) correct(asked, told time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	at, latest := c.at.Add(now.Sub(c.readAt)), told.Add(now.Sub(asked))
	if c.readAt.IsZero() || at.Before(told) {
		at = told
	} else if at.After(latest) {
		at = latest
	}
	c.readAt, c.at = now, at
}
