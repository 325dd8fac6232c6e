//go:build linux

// This file starts the kernel, the Python process that runs the code, and exchanges JSON lines with it over a socket.

package supervisor

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sandchain/pkg/event"
)

const (
	// interruptSignal is one that code leaves alone, unlike SIGINT. The kernel's interrupts.py has the same number.
	interruptSignal = syscall.Signal(41)
	// bootTimeout is long, to allow for a busy or emulated machine. The host applies a shorter timeout of its own.
	bootTimeout   = 10 * time.Minute
	maxKernelLine = 16 << 20
)

// kernelRequest and kernelReply are the JSON lines between the supervisor and Python: one reply to each request.
type kernelRequest struct {
	Op string `json:"op"` // bind (set limits and seeds), run or cleanup

	Entropy []byte `json:"entropy,omitempty"`
	Tasks   int    `json:"tasks,omitempty"`
	Threads int    `json:"threads,omitempty"`
	WarmUp  bool   `json:"warm_up,omitempty"`

	Path    string  `json:"path,omitempty"`
	Timeout float64 `json:"timeout,omitempty"`
	Proxy   string  `json:"proxy,omitempty"`
}

type kernelReply struct {
	ExitCode int `json:"exit_code"`
	// Limit names a limit that the code's uncaught exception points to.
	Limit string `json:"limit"`
	// Fallback is to be printed if nothing else was.
	Fallback string          `json:"fallback"`
	Displays []event.Display `json:"displays"`
}

// python is one Python process, from its start to its exit.
type python struct {
	pid     int
	control *net.UnixConn
	replies chan kernelReply
	dead    chan struct{}
	status  syscall.WaitStatus // set once dead is closed
	used    bool               // it has run code; guarded by the limitEnforcer's lock
}

// startPython returns a Python that has imported and warmed its libraries.
func startPython(r *reaper, l launchConfig) (*python, error) {
	l.prepareHome()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "control"), os.NewFile(uintptr(pair[1]), "control")
	defer func() { _, _ = ours.Close(), theirs.Close() }()
	control, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	log, err := memoryFile("log")
	if err != nil {
		return nil, errors.Join(err, control.Close())
	}
	defer func() { _ = log.Close() }()

	p := &python{control: control.(*net.UnixConn), replies: make(chan kernelReply, 1), dead: make(chan struct{})}
	p.pid, err = r.spawn([]string{l.program, "/proc/self/fd/4"}, &syscall.ProcAttr{
		Dir: "/", Env: l.environment(), Sys: &syscall.SysProcAttr{Setsid: true},
		Files: []uintptr{l.null.Fd(), log.Fd(), log.Fd(), theirs.Fd(), l.kernel.Fd()},
	}, func(status syscall.WaitStatus) {
		p.status = status
		close(p.dead)
		_ = p.control.Close()
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", l.program, err), control.Close())
	}
	go p.listen()
	if !p.awaitReply(bootTimeout) {
		output, _ := io.ReadAll(io.NewSectionReader(log, 0, 4<<10))
		return nil, fmt.Errorf("%s did not become ready (exit code %d): %s", l.program, p.exitCode(), output)
	}
	return p, nil
}

func (p *python) listen() {
	lines := bufio.NewScanner(p.control)
	lines.Buffer(nil, maxKernelLine)
	for lines.Scan() {
		var reply kernelReply
		if json.Unmarshal(lines.Bytes(), &reply) != nil {
			break
		}
		select {
		case p.replies <- reply:
		default:
		}
	}
	if lines.Err() != nil || len(lines.Bytes()) > 0 {
		p.signal(unix.SIGKILL) // The code wrote on the control socket; nothing more on it can be trusted.
	}
}

// send makes a request, passing descriptors with it. A Python that cannot take one is killed.
func (p *python) send(request kernelRequest, fds ...int) {
	select {
	case <-p.replies: // Not an answer to this.
	default:
	}
	line, _ := json.Marshal(request)
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	if _, _, err := p.control.WriteMsgUnix(append(line, '\n'), rights, nil); err != nil {
		p.signal(unix.SIGKILL)
	}
}

// awaitReply waits for a reply, and kills a Python that gives none in time.
func (p *python) awaitReply(within time.Duration) bool {
	select {
	case <-p.replies:
		return true
	case <-p.dead:
	case <-time.After(within):
		p.kill()
	}
	return false
}

// pendingReply returns a reply that came just before Python died.
func (p *python) pendingReply() (kernelReply, bool) {
	select {
	case reply := <-p.replies:
		return reply, true
	default:
		return kernelReply{}, false
	}
}

// cleanUp has Python end the last execution's threads and reap its killed children. It reports whether Python lives.
func (p *python) cleanUp() bool {
	p.send(kernelRequest{Op: "cleanup"})
	return p.awaitReply(interruptGrace)
}

// signal sends s to the main thread. If another thread received an interrupt, the main one would stay asleep.
func (p *python) signal(s syscall.Signal) {
	if !p.gone() {
		_ = unix.Tgkill(p.pid, p.pid, s)
	}
}

func (p *python) kill() {
	if !p.gone() {
		_ = unix.Kill(p.pid, unix.SIGKILL)
	}
	<-p.dead
}

func (p *python) gone() bool {
	select {
	case <-p.dead:
		return true
	default:
		return false
	}
}

// id is the pid of a living Python, or 0.
func (p *python) id() int {
	if p == nil || p.gone() {
		return 0
	}
	return p.pid
}

// exitCode is as a shell would give it.
func (p *python) exitCode() int {
	if p.status.Signaled() {
		return 128 + int(p.status.Signal())
	}
	return p.status.ExitStatus()
}

func closeAll(fds []int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}
