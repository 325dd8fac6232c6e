package activity

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

// SocketName is the socket's name in the folder that is given to Listen.
const SocketName = "trace.sock"

// queuedPoints is more than a socket holds, so reading that many reaches all that were sent before.
const queuedPoints = 4096

// A point can be as long as a socket's buffer, which by default is 208 KiB.
var buffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// Tracer receives the trace points of one sandbox.
type Tracer struct {
	listener *net.UnixListener
	done     chan struct{}

	mu      sync.Mutex
	conn    *net.UnixConn
	raw     syscall.RawConn
	dropped uint32 // how many points gVisor has failed to send
	log     log
}

// Listen makes a socket in dir, to which runsc connects as it starts the sandbox.
func Listen(dir string) (*Tracer, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	// Through the descriptor, the path fits a socket address however long the folder's is.
	listener, err := net.ListenUnix("unixpacket", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), SocketName)})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	t := &Tracer{listener: listener, done: make(chan struct{})}
	go t.serve()
	return t, nil
}

func (t *Tracer) serve() {
	defer close(t.done)
	conn, err := t.listener.AcceptUnix()
	if _ = t.listener.Close(); err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	raw, _ := conn.SyscallConn() // It fails only for a nil connection.
	t.mu.Lock()
	t.conn = conn
	t.mu.Unlock()
	if _, err = conn.Read(make([]byte, 64)); err != nil {
		return
	}
	t.mu.Lock()
	t.raw = raw
	t.mu.Unlock()
	_, err = conn.Write(handshake)
	for ended := err != nil; !ended; {
		if raw.Read(func(fd uintptr) (again bool) { again, ended = t.receive(fd); return again || ended }) != nil {
			return
		}
	}
}

// receive reads the points that are waiting. It reports whether it left some, and whether the sandbox has ended.
func (t *Tracer) receive(fd uintptr) (more, ended bool) {
	buffer := buffers.Get().(*[256 << 10]byte)
	defer buffers.Put(buffer)
	t.mu.Lock()
	defer t.mu.Unlock()
	for range queuedPoints {
		n, _, err := unix.Recvfrom(int(fd), buffer[:], unix.MSG_DONTWAIT|unix.MSG_TRUNC)
		if err != nil || n == 0 {
			return errors.Is(err, unix.EINTR), !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR)
		}
		if whole := t.handle(buffer[:min(n, len(buffer))]); !whole || n > len(buffer) {
			t.log.truncated = true
		}
	}
	return true, false
}

// handle adds a point to the log, and reports whether that is all that it had to tell.
func (t *Tracer) handle(point []byte) (whole bool) {
	if len(point) < headerBytes || int(binary.LittleEndian.Uint16(point)) > len(point) {
		return false
	}
	message, before := point[binary.LittleEndian.Uint16(point):], t.dropped
	t.dropped = binary.LittleEndian.Uint32(point[4:])
	switch binary.LittleEndian.Uint16(point[2:]) {
	case execType:
		var p execPoint
		p, whole = decodeExec(message)
		t.log.addProgram(p)
	case openType:
		var p openPoint
		p, whole = decodeOpen(message)
		t.log.addOpen(p)
	}
	return whole && t.dropped == before
}

// Begin keeps the values of these environment variables out of the arguments that are gathered from now on.
func (t *Tracer) Begin(envs ...map[string]string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.log.hide = hider(envs...)
}

// Take returns all that has happened since the last Take. gVisor sends a point before the system call returns, so that
// covers all that code did before it gave its result. changed lists the files whose new bytes the host has received.
func (t *Tracer) Take(changed []sandbox.File) *event.Activity {
	t.mu.Lock()
	raw := t.raw
	t.mu.Unlock()
	if raw == nil {
		return nil
	}
	_ = raw.Control(func(fd uintptr) { t.receive(fd) }) // After Close there is nothing more to read.
	t.mu.Lock()
	defer t.mu.Unlock()
	activity := t.log.activity(changed)
	t.log = log{hide: t.log.hide}
	return activity
}

// Close is called once the sandbox is gone. Take still returns what came before.
func (t *Tracer) Close() {
	_ = t.listener.Close()
	t.mu.Lock()
	conn := t.conn
	t.mu.Unlock()
	if conn != nil {
		_ = conn.CloseRead() // What is waiting can still be read.
	}
	<-t.done
}
