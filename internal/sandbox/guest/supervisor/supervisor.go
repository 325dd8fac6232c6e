//go:build linux

// Package supervisor is the program inside a sandbox. It keeps a Python waiting, holds the code to its limits,
// and answers the host in the protocol of package wire.
//
// It is warm (Python has imported its libraries; nothing has been read from the host, so it may be checkpointed
// and copied), then bound (the first Hello gave it a name, limits and entropy), and ends with its sandbox.
// It is no security boundary: it shares a user with the code, and the host believes nothing that it says.
package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox/wire"
	"sandchain/pkg/event"
)

// Config says where things are in the sandbox.
type Config struct {
	Workspace string
	Home      string
	// Path is the image's own search path for programs, if it sets one.
	Path string
}

// Supervisor serves one host, over one connection at a time.
type Supervisor struct {
	cfg    Config
	keeper *keeper

	// serving is held by the connection in charge, and guards the rest.
	serving sync.Mutex
	bound   *wire.Hello
	files   *workspace
	history *history
	guard   *guard
	proxy   *proxy
	seen    map[string]bool
	last    *execution

	mu     sync.Mutex
	hangUp func() // ends the connection in charge
}

// Start returns once Python is warm.
func Start(cfg Config) (*Supervisor, error) {
	if os.Getpid() != 1 {
		return nil, errors.New("this program signals every process that it can see, so it runs only as process 1 of a sandbox")
	}
	// Without this the code could open our streams through /proc, by accident as well.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("hide from the code: %w", err)
	}
	// Caught rather than ignored, since Python would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGABRT, unix.SIGPIPE)

	k, err := startKeeper(cfg)
	if err != nil {
		return nil, err
	}
	warmCodecs()
	return &Supervisor{cfg: cfg, keeper: k, seen: map[string]bool{}}, nil
}

// bind takes the identity and limits of the first Hello.
func (s *Supervisor) bind(hello wire.Hello) error {
	if s.bound != nil {
		return nil
	}
	if err := s.keeper.bind(hello); err != nil {
		return err
	}
	s.files = newWorkspace(s.cfg.Workspace, hello.Limits)
	s.history = newHistory(s.cfg.Workspace, hello.Limits.DiskBytes/16)
	s.guard = newGuard(s.cfg, hello.Limits, s.keeper)
	s.mu.Lock()
	s.bound = &hello
	s.mu.Unlock()
	if hello.Hurry {
		return nil
	}
	return s.rehearse()
}

// rehearse takes one execution from end to end and forgets it. That proves the sandbox, and maps in the pages
// that the first real execution would wait for.
func (s *Supervisor) rehearse() error {
	e := newExecution(s, wire.Run{ID: "rehearsal", Code: []byte("print(1)"), Timeout: bootTime})
	e.run(wire.NewConn(&bytes.Buffer{}, 0), nil)
	s.history.clear()
	py := s.keeper.peek()
	if py == nil || e.result.Status != event.StatusOK {
		return fmt.Errorf("even print(1) fails here: %s %s", e.result.Reason, e.stderr.head)
	}
	py.used = false
	return nil
}
