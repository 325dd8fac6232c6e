//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox/wire"
	"sandchain/pkg/event"
)

// startLogBytes is how much a kernel that fails to start may say about why.
const startLogBytes = wire.MaxReasonBytes / 3

var errCancelled = errors.New("it was cancelled")

// driver speaks the protocol of one kind of kernel. It passes each of the kernel's replies to kernel.deliver, and the
// first of them says that the kernel is ready.
type driver interface {
	// run has the kernel begin an execution whose code is in the file at path.
	run(e *execution, path string) error
	// interrupt asks the kernel to stop its code. It is called while every process is paused.
	interrupt()
	// cleanUp ends what code that was stopped has left running inside the kernel. It reports whether the kernel lives.
	cleanUp() bool
}

// kernelReply is how an execution ended, as its kernel tells it.
type kernelReply struct {
	ExitCode int `json:"exit_code"`
	// Limit names a limit that the code's uncaught exception points to.
	Limit string `json:"limit"`
	// Fallback is to be printed if nothing else was.
	Fallback string          `json:"fallback"`
	Displays []event.Display `json:"displays"`
}

// kernel is the process that runs one context's code and holds its variables, from its start to its exit.
type kernel struct {
	driver
	title          string // names it at the start of a sentence
	pid            int
	stdout, stderr *outputPipe
	replies        chan kernelReply
	dead           chan struct{}
	status         syscall.WaitStatus // set once dead is closed
	used           bool               // it has run code
	forked         bool               // it has run none since its sandbox was copied from another
	// notebook is set while it runs code that asked for notebook form, and cells counts such executions.
	notebook atomic.Pointer[notebook]
	cells    int
}

// spawnKernel starts a program in the working folder. The files follow its standard streams, from descriptor 3.
func spawnKernel(l *launcher, title string, argv, env []string, files ...*os.File) (*kernel, error) {
	k := &kernel{title: title, replies: make(chan kernelReply, 1), dead: make(chan struct{})}
	descriptors := []uintptr{l.null.Fd()}
	for _, pipe := range []**outputPipe{&k.stdout, &k.stderr} {
		reader, writer, err := newOutputPipe()
		if err != nil {
			return nil, err
		}
		defer func() { _ = unix.Close(writer) }()
		*pipe, descriptors = reader, append(descriptors, uintptr(writer))
	}
	for _, file := range files {
		descriptors = append(descriptors, file.Fd())
	}
	var err error
	k.pid, err = l.reaper.spawn(argv[0], argv, &syscall.ProcAttr{
		Dir: l.cfg.Workspace, Env: env, Sys: &syscall.SysProcAttr{Setsid: true}, Files: descriptors,
	}, func(status syscall.WaitStatus) {
		k.status = status
		close(k.dead)
	})
	if err != nil {
		k.detach() // The pipes close themselves once they are found to have no writer.
		return nil, fmt.Errorf("start %s: %w", argv[0], err)
	}
	return k, nil
}

// awaitReady waits for a new kernel's first reply. One that gives none is killed, and the error has what it printed.
func (k *kernel) awaitReady(within time.Duration, cancelled <-chan struct{}) (err error) {
	log := &capture{limit: startLogBytes}
	k.attach(log, log)
	select {
	case <-k.replies:
		k.rest()
		return nil
	case <-k.dead:
		err = fmt.Errorf("%s ended as it started, with exit code %d", k.title, exitCode(k.status))
	case <-time.After(within):
		err = fmt.Errorf("%s was not ready after %s", k.title, within)
	case <-cancelled:
		err = errCancelled
	}
	_ = unix.Kill(-k.pid, unix.SIGKILL)
	<-k.dead
	k.detach()
	log.finish("")
	if printed := strings.TrimSpace(string(log.head) + string(log.tail)); printed != "" {
		err = fmt.Errorf("%w: %s", err, printed)
	}
	return err
}

// attach sends what the kernel and its children print from now on to the given captures, until detach.
func (k *kernel) attach(stdout, stderr *capture) {
	k.stdout.attach(stdout)
	k.stderr.attach(stderr)
}

func (k *kernel) detach() {
	k.stdout.detach()
	k.stderr.detach()
}

// rest is detach for a kernel that has run no user's code, and so prints nothing: its pipes are left unread.
func (k *kernel) rest() {
	k.stdout.rest()
	k.stderr.rest()
}

// show adds an output to the notebook, after all that has been printed. It reports whether there is a notebook.
func (k *kernel) show(o cellOutput) bool {
	n := k.notebook.Load()
	if n != nil {
		k.stdout.print("")
		k.stderr.print("")
		n.add(o)
	}
	return n != nil
}

func (k *kernel) deliver(reply kernelReply) {
	select {
	case k.replies <- reply:
	default:
	}
}

// awaitReply waits for a reply, and kills a kernel that gives none in time.
func (k *kernel) awaitReply(within time.Duration) bool {
	select {
	case <-k.replies:
		return true
	case <-k.dead:
	case <-time.After(within):
		k.kill()
	}
	return false
}

// awaitExit reports whether the kernel died in time.
func (k *kernel) awaitExit(within time.Duration) bool {
	select {
	case <-k.dead:
		return true
	case <-time.After(within):
		return false
	}
}

// pendingReply returns a reply that nobody has taken, such as one that came just before the kernel died.
func (k *kernel) pendingReply() (kernelReply, bool) {
	select {
	case reply := <-k.replies:
		return reply, true
	default:
		return kernelReply{}, false
	}
}

// signal sends s to the main thread. If another thread received an interrupt, the main one would stay asleep.
func (k *kernel) signal(s syscall.Signal) {
	if !k.gone() {
		_ = unix.Tgkill(k.pid, k.pid, s)
	}
}

func (k *kernel) kill() {
	if !k.gone() {
		_ = unix.Kill(k.pid, unix.SIGKILL)
	}
	<-k.dead
}

func (k *kernel) gone() bool {
	select {
	case <-k.dead:
		return true
	default:
		return false
	}
}

// exitCode is as a shell would give it.
func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
