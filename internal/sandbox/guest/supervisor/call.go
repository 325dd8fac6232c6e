//go:build linux

// This file answers the requests that the host (the Sandchain server) makes beside its cells, each on a stream of its own.

package supervisor

import (
	"context"
	"net"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// answer meets the request in a stream's first frame.
func (s *Supervisor) answer(session *wire.Session, stream *wire.Stream, frame wire.Frame) error {
	var call wire.Call
	if err := frame.Decode(&call); err != nil {
		return stream.Refuse(err)
	}
	switch call.Op {
	case wire.OpStatus:
		return stream.Reply(s.status(), nil)
	case wire.OpWarmUp:
		s.enforcer.Lock()
		defer s.enforcer.Unlock()
		if warm := s.kernels.warm; warm != nil {
			warm.call(pythonRequest{Op: "warm up"}, maxStartTimeout)
		}
		return stream.Reply(nil, nil)
	case wire.OpEndContext:
		s.kernels.end(contextID{call.Language, call.ID})
		return stream.Reply(nil, nil)
	case wire.OpDial:
		return s.dialPort(stream, call.Port)
	case wire.OpStart:
		return stream.Reply(s.startJob(*call.Process))
	case wire.OpServe, wire.OpFollow, wire.OpControl, wire.OpOutcome:
		return s.jobs.answer(session, stream, call)
	}
	return s.answerAboutFiles(stream, call)
}

func (s *Supervisor) status() sandbox.Status {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	return sandbox.Status{
		Synced: s.synced.Load(), MemoryBytes: inUse(&info), DiskBytes: tmpfsBytes(s.cfg.Workspace),
		CPU: cpuTime(), OutputBytes: s.jobs.printed.Load(),
	}
}

// untilClosed returns a context that ends when the host closes a stream on which it has nothing more to send.
func untilClosed(stream *wire.Stream) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_ = stream.Wait()
		cancel()
	}()
	return ctx
}

// reservePort keeps dialPort away from one of the supervisor's own listeners, until release closes that.
func (s *Supervisor) reservePort(listener net.Listener) (release func()) {
	port := listener.Addr().(*net.TCPAddr).Port
	s.ownPorts.Store(port, true)
	return func() {
		_ = listener.Close()
		s.ownPorts.Delete(port)
	}
}

func (s *Supervisor) dialPort(stream *wire.Stream, port int) error {
	if _, own := s.ownPorts.Load(port); own {
		return stream.Refuse(sandbox.Denied.Errorf("port %d belongs to Sandchain's own runner or proxy: have the server listen on another", port))
	}
	for _, host := range []string{"127.0.0.1", "::1"} {
		if conn, err := net.DialTimeout("tcp", net.JoinHostPort(host, strconv.Itoa(port)), 10*time.Second); err == nil {
			_ = stream.Reply(nil, nil) // Join finds a broken stream too.
			wire.Join(conn, stream.Raw())
			return nil
		}
	}
	return stream.Refuse(sandbox.Unreachable.Errorf("nothing in the workspace listens on port %d of 127.0.0.1: start the server, or wait until it is up", port))
}
