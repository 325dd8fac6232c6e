//go:build linux

// This file accepts connections from the host (the Sandchain server), on standard streams or TCP, and makes the
// handshake. A checkpoint is a snapshot of the sandbox, from which copies are later restored.

package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

const (
	helloBytes   = 16 << 10
	helloTimeout = 30 * time.Second
)

// ServeStdio serves the host on standard input and output, until it hangs up. In a sandbox that is restored from a
// checkpoint they lead to a new host, which it then serves.
func (s *Supervisor) ServeStdio() error {
	awaitInput()
	for restored := (*wire.Restored)(nil); ; {
		streams, err := openStdio()
		if err != nil {
			return err
		}
		conn := wire.NewConn(streams, helloBytes)
		var first wire.Frame
		if restored != nil {
			first = restored.Frame
		} else if first, err = conn.Read(); err != nil {
			return err
		}
		err = s.serve(conn, streams, first, restored != nil)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if !errors.As(err, &restored) {
			return err
		}
	}
}

// awaitInput is the call during which every checkpoint is taken. A restore replaces the standard streams, and Go's poller
// hears nothing of the new ones until they are opened again; poll does.
func awaitInput() {
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: 0, Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// stdio holds copies of standard input and output.
type stdio struct{ in, out polledFile }

func (s stdio) Read(p []byte) (int, error)  { return s.in.Read(p) }
func (s stdio) Write(p []byte) (int, error) { return s.out.Write(p) }
func (s stdio) Close() error                { return errors.Join(s.in.Close(), s.out.Close()) }

func openStdio() (s stdio, err error) {
	for fd, file := range []*polledFile{&s.in, &s.out} {
		if fd, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0); err == nil {
			*file, err = newPolledFile(fd)
		}
		if err != nil {
			return s, err
		}
	}
	return s, nil
}

// pollable returns a descriptor as a file whose reads and writes can be given deadlines, and end when it is closed.
func pollable(fd int) (*os.File, error) {
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "stream"), nil
}

// ServeListener serves every connection that says Hello, side by side, until SIGTERM. Executions and processes
// outlive their connections.
func (s *Supervisor) ServeListener(listener net.Listener) error {
	defer s.reservePort(listener)()
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, unix.SIGTERM)
	go func() {
		<-terminated
		_ = listener.Close()
	}()
	for {
		stream, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		if err != nil {
			time.Sleep(100 * time.Millisecond) // Out of descriptors, most likely.
			continue
		}
		go func() {
			defer func() { _ = stream.Close() }()
			conn := wire.NewConn(stream, helloBytes)
			_ = stream.SetReadDeadline(time.Now().Add(helloTimeout))
			if first, err := conn.Read(); err == nil {
				_ = stream.SetReadDeadline(time.Time{})
				_ = s.serve(conn, stream, first, false) // The host has been told, or is gone.
			}
		}()
	}
}

// serve answers the host's first frame, and then each of its streams, until the connection ends.
func (s *Supervisor) serve(conn *wire.Conn, closer io.Closer, first wire.Frame, restored bool) error {
	var hello wire.Hello
	if first.Kind != wire.KindHello || first.Decode(&hello) != nil || hello.Version != wire.Version {
		return conn.Refuse(fmt.Errorf("the first frame must be a hello in protocol %d: use a runner and a server of one build", wire.Version))
	}
	if err := s.bind(hello, restored); err != nil {
		return conn.Refuse(err)
	}
	if err := conn.SendJSON(wire.KindWelcome, wire.Welcome{Version: wire.Version, Now: time.Now(), HoldsFiles: s.used.Load()}); err != nil {
		return err
	}
	session := wire.NewRunnerSession(conn, closer, awaitInput)
	defer func() { _ = session.Close() }()
	for {
		stream, err := session.Accept(wire.MaxRequestBytes)
		if err != nil {
			return err
		}
		go func() {
			defer func() { _ = stream.Close() }()
			// Whatever fails, the host has been told, or is gone.
			if frame, err := stream.Read(); err == nil && frame.Kind == wire.KindCells {
				_ = (&connection{Supervisor: s, session: session, conn: stream.Conn}).serve()
			} else if err == nil {
				_ = s.answer(session, stream, frame)
			}
		}()
	}
}

// warmCodecs has encoding/json learn the protocol's types before the checkpoint, not during a first request.
func warmCodecs() {
	for _, v := range []any{&wire.Hello{}, &wire.Welcome{}, &wire.Run{}, &wire.Result{}, &sandbox.File{}} {
		data, _ := json.Marshal(v)
		_ = json.Unmarshal(data, v)
	}
}
