package client

import (
	"sync"
	"time"
)

// deadline ends a connection whose call has gone on too long, which unblocks whatever the call was doing.
type deadline struct {
	mu      sync.Mutex
	at      time.Time
	timer   *time.Timer
	earned  time.Duration
	stopped bool
}

func (c *Client) within(d time.Duration) *deadline {
	return &deadline{at: time.Now().Add(d), timer: time.AfterFunc(d, func() { _ = c.fail(errSilent) })}
}

// allowFile adds the time that moving and storing a file may take.
func (d *deadline) allowFile(size int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	extra := 50*time.Millisecond + time.Duration(size)*slowestByte
	d.earned += extra
	d.move(d.at.Add(extra))
}

// hurry leaves at most left, beside what files have earned.
func (d *deadline) hurry(left time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if at := time.Now().Add(left + d.earned); at.Before(d.at) {
		d.move(at)
	}
}

func (d *deadline) move(at time.Time) {
	if d.at = at; !d.stopped {
		d.timer.Reset(time.Until(at))
	}
}

func (d *deadline) stop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stopped = true
	d.timer.Stop()
}
