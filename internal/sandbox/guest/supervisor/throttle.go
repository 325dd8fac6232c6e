//go:build linux

package supervisor

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const (
	sampleEvery = 100 * time.Millisecond
	// The kernel counts CPU time in coarse ticks, so code that just fills its share must not be taken to pass it.
	cpuSlack = 1.1
	cpuBurst = 500 * time.Millisecond
)

// throttle keeps the sandbox's average use of CPU within its share, by freezing every process for a while.
type throttle struct {
	cpus    float64
	due     time.Time // of the next sample. Short code is spared the first, which takes a dozen system calls
	sampled time.Time
	spent   time.Duration // by all processes, at the last sample
	debt    time.Duration
	frozen  bool
	slowed  bool
}

func (t *throttle) reset() {
	t.resume()
	*t = throttle{cpus: t.cpus, due: time.Now().Add(sampleEvery)}
}

// step samples CPU use. Use beyond the share adds to debt, and processes stay paused while that is above cpuBurst.
func (t *throttle) step(now time.Time) {
	if t.cpus >= float64(runtime.NumCPU()) || now.Before(t.due) {
		return
	}
	spent := cpuTime()
	if !t.sampled.IsZero() {
		earned := time.Duration(float64(now.Sub(t.sampled)) * t.cpus * cpuSlack)
		t.debt = max(t.debt+max(spent-t.spent, 0)-earned, 0)
	}
	t.due, t.sampled, t.spent = now.Add(sampleEvery), now, spent
	if t.debt > cpuBurst {
		freeze()
		t.frozen, t.slowed = true, true
	} else {
		t.resume()
	}
}

func (t *throttle) resume() {
	if t.frozen {
		thaw()
		t.frozen = false
	}
}

// cpuTime adds up the time of every process but this one, living or reaped.
func cpuTime() time.Duration {
	var reaped unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &reaped)
	total := time.Duration(reaped.Utime.Nano() + reaped.Stime.Nano())
	for _, p := range processes() {
		total += p.cpu
	}
	return total
}
