//go:build linux

// Package supervisor implements the runner, which is process 1 of a sandbox. It runs each context's code in a
// process of its own (a kernel, in Jupyter's sense), enforces the limits on the code, and answers the host (the Sandchain
// server) in the protocol of package wire. Call Start, then ServeStdio or ServeListener.
//
// A supervisor is first warm: Python has imported its libraries and nothing has been read from the host, so the
// sandbox may be checkpointed and copied. It is then bound: the host's first Hello has given it a name, limits and a
// random seed. It ends with its sandbox.
//
// It is not a security boundary: it runs as the same user as the code, and the host checks all that it sends.
package supervisor

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
	"sandchain/pkg/event"
)

// Config says where things are in the sandbox.
type Config struct {
	Workspace string
	Home      string
	// Path is the image's own search path for programs, if it sets one.
	Path string
	// ShareHeap has the first Python send its heap on standard output, and map the file that the host then writes.
	ShareHeap bool
}

// Supervisor serves one owner, over any number of connections.
type Supervisor struct {
	cfg     Config
	kernels *kernelManager

	// binding guards id. The fields below it are set by the first Hello, and do not change after that.
	binding  sync.Mutex
	id       string
	limits   sandbox.Limits
	files    *workspace
	history  *history
	enforcer *limitEnforcer
	jobs     *jobTable

	// used is set by the first request about cells, and synced once the host has put all its files in the working folder.
	used, synced atomic.Bool
	watchers     watcherTable
	ownPorts     sync.Map // those on which the supervisor itself listens
	tunnels      chan struct{}

	// serving is held by the one connection that runs cells, and guards the fields below it.
	serving sync.Mutex
	proxy   *proxy
	seen    map[string]bool
	last    *execution
	// active is that connection's session, or the session of one that is waiting to take over.
	active atomic.Pointer[wire.Session]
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

	k, err := startKernelManager(cfg)
	if err != nil {
		return nil, err
	}
	warmCodecs()
	return &Supervisor{cfg: cfg, kernels: k, seen: map[string]bool{}, tunnels: make(chan struct{}, wire.MaxOpenTunnels)}, nil
}

// bind takes the identity and limits of the first Hello. A later one must have the same id, unless the sandbox has been restored.
func (s *Supervisor) bind(hello wire.Hello, restored bool) error {
	s.binding.Lock()
	defer s.binding.Unlock()
	switch {
	case restored:
		s.id = hello.ID
		s.synced.Store(false)
		if hello.Fork {
			s.enforcer.Lock()
			defer s.enforcer.Unlock()
			s.kernels.reseed(hello.Entropy)
		}
		return nil
	case s.id == hello.ID:
		return nil
	case s.id != "":
		return errors.New("this sandbox is known by another id")
	}
	if err := s.kernels.bind(hello); err != nil {
		return err
	}
	s.id, s.limits = hello.ID, hello.Limits
	s.files = newWorkspace(s.cfg.Workspace, hello.Limits)
	s.history = newHistory(s.cfg.Workspace, hello.Limits.DiskBytes/16)
	s.enforcer = newLimitEnforcer(s.cfg, hello.Limits, s.kernels, s.files.notifier)
	s.jobs = &jobTable{byID: map[string]*job{}, running: map[int]bool{}}
	if hello.SkipWarmUp {
		return nil
	}
	return s.warmUp(hello.Entropy)
}

// warmUpCode has the kinds of statement that most code has.
const warmUpCode = "import os.path as path\nfrom os import sep\nx = {'a': [n * 1.5 for n in range(2)]}\nprint(6 * 7, f'{x}', sep=sep)\nx"

// warmUp runs one trivial execution and discards its traces. That tests the sandbox, and loads the memory pages that
// the first real execution would otherwise wait for.
func (s *Supervisor) warmUp(entropy []byte) error {
	warm := s.kernels.warm
	e := newExecution(s, wire.Run{ID: "warm-up", Code: []byte(warmUpCode), Seed: hex.EncodeToString(entropy), Timeout: bootTimeout})
	e.run(wire.NewConn(&bytes.Buffer{}, 0))
	s.history.clear()
	if e.result.Status != event.StatusOK || !s.kernels.rewarm(warm) {
		return fmt.Errorf("even print(1) fails here: %s %s", e.result.Reason, e.stderr.head)
	}
	return nil
}
