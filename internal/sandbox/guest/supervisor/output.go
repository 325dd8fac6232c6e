//go:build linux

package supervisor

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox/wire"
)

const (
	// Code that ends within pumpAfter has its output read all at once. In gVisor, each wake-up costs more than a print.
	pumpAfter = 20 * time.Millisecond
	// A pause between reads turns a flood of small writes into a few large frames.
	readPause = time.Millisecond
	// What background work prints between executions is read slowly and discarded, so that the work does not block. Until
	// there is some, the pipe is looked at only now and then.
	discardPause = 20 * time.Millisecond
	idleLook     = 500 * time.Millisecond
	maxPipeBytes = 1 << 20
)

var buffers = sync.Pool{New: func() any { return new([wire.ChunkBytes]byte) }}

// outputPipe reads the stdout or stderr of one kernel and of all that it starts. What they print goes to the execution
// that is under way in the kernel, whichever execution started them.
type outputPipe struct {
	mu      sync.Mutex
	fd      int      // the reading end, or -1 once every writer has closed the pipe
	capture *capture // nil between executions
	timer   *time.Timer
	pump    *os.File // a copy of fd on which a goroutine waits, if one does
}

func newOutputPipe() (p *outputPipe, writer int, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, 0, err
	}
	if _, err := unix.FcntlInt(uintptr(ends[0]), unix.F_SETFL, unix.O_NONBLOCK); err != nil {
		return nil, 0, errors.Join(err, unix.Close(ends[0]), unix.Close(ends[1]))
	}
	_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETPIPE_SZ, maxPipeBytes) // With less, much output would wait for pumpAfter.
	p = &outputPipe{fd: ends[0]}
	p.timer = time.AfterFunc(time.Hour, p.look)
	return p, ends[1], nil
}

// attach discards what has been printed so far, and gives c all that follows.
func (p *outputPipe) attach(c *capture) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopPump()
	p.drain()
	p.capture = c
	p.timer.Reset(pumpAfter)
}

// detach gives the capture what is in the pipe, and nothing more.
func (p *outputPipe) detach() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drain()
	p.capture = nil
	p.timer.Reset(idleLook)
}

// rest stops all reading until the next attach.
func (p *outputPipe) rest() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopPump()
	p.capture = nil
	p.timer.Stop()
}

// print adds text that the kernel sent some other way, after what is in the pipe.
func (p *outputPipe) print(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drain(); p.capture != nil {
		p.capture.add([]byte(text))
	}
}

// look starts a goroutine that waits on the pipe, if code is running or background work is printing.
func (p *outputPipe) look() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fd < 0 || p.pump != nil {
		return
	}
	if p.capture == nil && !p.drain() {
		p.timer.Reset(idleLook)
	} else if fd, err := unix.FcntlInt(uintptr(p.fd), unix.F_DUPFD_CLOEXEC, 0); err == nil {
		p.pump = os.NewFile(uintptr(fd), "output")
		go p.readUntilClosed(p.pump)
	}
}

func (p *outputPipe) stopPump() {
	if pump := p.pump; pump != nil {
		p.pump = nil
		go func() { _ = pump.Close() }() // Close waits for the reader, which may be waiting for our lock.
	}
}

func (p *outputPipe) readUntilClosed(pump *os.File) {
	raw, err := pump.SyscallConn()
	for err == nil {
		var pause time.Duration
		err = raw.Read(func(uintptr) bool {
			p.mu.Lock()
			defer p.mu.Unlock()
			n := p.read()
			if p.capture == nil {
				pause = discardPause
			} else if n < wire.ChunkBytes/2 {
				pause = readPause
			}
			return n > 0
		})
		time.Sleep(pause)
		runtime.Gosched() // A flood must not hold up the checks on limits.
	}
}

// drain reads what is in the pipe, and reports whether there was anything.
func (p *outputPipe) drain() bool {
	total := 0
	for n := wire.ChunkBytes; n == wire.ChunkBytes && total < maxPipeBytes; total += n { // A short read has emptied it.
		n = p.read()
	}
	return total > 0
}

// read makes one read that does not wait, and returns its size.
func (p *outputPipe) read() int {
	if p.fd < 0 {
		return 0
	}
	buffer := buffers.Get().(*[wire.ChunkBytes]byte)
	defer buffers.Put(buffer)
	n, err := rawTransfer(unix.SYS_READ, p.fd, buffer[:])
	if n == 0 && err == nil {
		_ = unix.Close(p.fd)
		p.fd = -1
		p.stopPump()
	}
	if n > 0 && p.capture != nil {
		p.capture.add(buffer[:n])
	}
	return n
}
