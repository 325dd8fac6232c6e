package client

import (
	"sync"
	"time"
)

// deadline ends a connection whose call has gone on too long, which unblocks whatever the call was doing.
type deadline struct {
	mu       sync.Mutex
	at       time.Time
	timer    *time.Timer
	fileTime time.Duration
	stopped  bool
}

// startDeadline ends the connection after d, unless the deadline is moved or stopped.
func (c *Client) startDeadline(d time.Duration) *deadline {
	return &deadline{at: time.Now().Add(d), timer: time.AfterFunc(d, func() { _ = c.fail(errTimeout) })}
}

// allowFile adds the time that moving and storing a file may take.
func (d *deadline) allowFile(size int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	extra := 50*time.Millisecond + time.Duration(size)*maxTimePerByte
	d.fileTime += extra
	d.move(d.at.Add(extra))
}

// shorten brings the deadline forward to left from now, plus the time that allowFile has added.
func (d *deadline) shorten(left time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if at := time.Now().Add(left + d.fileTime); at.Before(d.at) {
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
