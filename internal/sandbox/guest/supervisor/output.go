//go:build linux

package supervisor

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox/wire"
)

const (
	// Code that ends within pumpAfter has its output read all at once. In gVisor, each wake-up costs more than a print.
	pumpAfter = 4 * time.Millisecond
	// A pause between reads turns a flood of small writes into a few large frames.
	readPause = time.Millisecond
	// Output that background processes write after their execution is read slowly and discarded, so that they do not
	// block.
	discardPause = 20 * time.Millisecond
	maxPipeBytes = 1 << 20
)

var buffers = sync.Pool{New: func() any { return new([wire.ChunkBytes]byte) }}

// outputPipe captures stdout or stderr of one execution. Each has a new pipe, so what a background process prints
// later never reaches another execution. It sends the host the first limit bytes as they come, and the tail at the
// end.
type outputPipe struct {
	kind  wire.Kind
	limit int

	mu       sync.Mutex
	conn     *wire.Conn
	fd       int // the pipe's reading end, or -1
	starter  *time.Timer
	finished bool
	head     []byte
	tail     []byte
}

func newOutputPipe(kind wire.Kind, limit int) *outputPipe {
	return &outputPipe{kind: kind, limit: limit, fd: -1}
}

// open makes a new pipe to read, and returns its writing end.
func (s *outputPipe) open(conn *wire.Conn) (int, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	if _, err := unix.FcntlInt(uintptr(ends[0]), unix.F_SETFL, unix.O_NONBLOCK); err != nil {
		closeAll(ends[:])
		return 0, err
	}
	s.conn, s.fd = conn, ends[0]
	s.starter = time.AfterFunc(pumpAfter, func() { s.pump(ends[0]) })
	return ends[1], nil
}

// pump reads the pipe until every writer has closed it.
func (s *outputPipe) pump(fd int) {
	pipe := os.NewFile(uintptr(fd), "output")
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.fd = -1
		_ = pipe.Close()
	}()
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	for {
		var n int
		var late bool
		err := raw.Read(func(uintptr) bool {
			s.mu.Lock()
			defer s.mu.Unlock()
			var err error
			n, err = s.read()
			late = s.finished
			return !errors.Is(err, unix.EAGAIN)
		})
		switch {
		case err != nil || n <= 0:
			return
		case late:
			time.Sleep(discardPause)
		case n < wire.ChunkBytes/2:
			time.Sleep(readPause)
		}
	}
}

func (s *outputPipe) read() (int, error) {
	buffer := buffers.Get().(*[wire.ChunkBytes]byte)
	defer buffers.Put(buffer)
	n, err := unix.Read(s.fd, buffer[:])
	if n > 0 && !s.finished {
		s.take(buffer[:n])
	}
	return n, err
}

func (s *outputPipe) take(data []byte) {
	n := min(len(data), s.limit-len(s.head))
	s.head = append(s.head, data[:n]...)
	_ = s.send(s.conn, data[:n]) // The execution outlives its connection.
	s.tail = append(s.tail, data[n:]...)
	if keep := wire.TailBytes(s.limit); len(s.tail) > 2*keep {
		s.tail = append(s.tail[:0], s.tail[len(s.tail)-keep:]...)
	}
}

// finish takes what is in the pipe, or else fallback if nothing at all was printed, and sends the tail.
func (s *outputPipe) finish(fallback string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for left := maxPipeBytes; s.fd >= 0 && left > 0; {
		n, err := s.read()
		if n == 0 && err == nil && s.starter.Stop() { // No process holds the pipe, so it needs no pump.
			_ = unix.Close(s.fd)
			s.fd = -1
		}
		if n <= 0 {
			break
		}
		left -= n
	}
	if len(s.head) == 0 {
		s.take([]byte(fallback))
	}
	s.finished = true
	s.tail = s.tail[max(0, len(s.tail)-wire.TailBytes(s.limit)):]
	_ = s.send(s.conn, s.tail)
}

func (s *outputPipe) replay(conn *wire.Conn) error {
	return errors.Join(s.send(conn, s.head), s.send(conn, s.tail))
}

func (s *outputPipe) send(conn *wire.Conn, data []byte) error {
	for chunk := range slices.Chunk(data, wire.ChunkBytes) {
		if err := conn.Send(s.kind, chunk); err != nil {
			return err
		}
	}
	return nil
}
