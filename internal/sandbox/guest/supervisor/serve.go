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

// ServeStdio serves the host on standard input and output, until it hangs up.
func (s *Supervisor) ServeStdio() error {
	// A checkpoint is taken during this call, which leaves no state behind in the streams that a restore replaces.
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: 0, Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	var streams [2]*os.File
	for fd := range streams {
		if err := unix.SetNonblock(fd, true); err != nil {
			return err
		}
		streams[fd] = os.NewFile(uintptr(fd), "host")
	}
	conn := wire.NewConn(struct {
		io.Reader
		io.Writer
	}{streams[0], streams[1]}, helloBytes)
	hello, err := readHello(conn)
	if err == nil {
		err = s.serve(conn, hello, func() {})
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// ServeListener serves each connection that says Hello, dropping the one before, until SIGTERM. An execution
// outlives its connection.
func (s *Supervisor) ServeListener(listener net.Listener) error {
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
			disconnect := func() { _ = stream.Close() }
			defer disconnect()
			conn := wire.NewConn(stream, helloBytes)
			_ = stream.SetReadDeadline(time.Now().Add(helloTimeout))
			if hello, err := readHello(conn); err == nil {
				_ = stream.SetReadDeadline(time.Time{})
				_ = s.serve(conn, hello, disconnect) // The host has been told, or is gone.
			}
		}()
	}
}

func readHello(conn *wire.Conn) (wire.Hello, error) {
	var hello wire.Hello
	frame, err := conn.Read()
	if err != nil {
		return hello, err
	}
	if frame.Kind != wire.KindHello || frame.Decode(&hello) != nil || hello.Version != wire.Version {
		return hello, refuse(conn, fmt.Errorf("the first frame must be a hello in protocol %d: use a runner and a server of one build", wire.Version))
	}
	return hello, nil
}

func (s *Supervisor) serve(conn *wire.Conn, hello wire.Hello, disconnect func()) error {
	if err := s.takeOver(hello, disconnect); err != nil {
		return refuse(conn, err)
	}
	s.serving.Lock()
	defer s.serving.Unlock()
	if err := s.bind(hello); err != nil {
		return refuse(conn, err)
	}
	for _, file := range s.files.held() {
		if err := conn.SendJSON(wire.KindHeld, file); err != nil {
			return err
		}
	}
	if err := conn.SendJSON(wire.KindWelcome, wire.Welcome{Version: wire.Version, Now: time.Now()}); err != nil {
		return err
	}
	conn.SetLimit(wire.MaxRequestBytes)
	c := &connection{Supervisor: s, conn: conn}
	defer disconnect()
	return c.serve()
}

// takeOver closes the active connection in favour of a new one, unless that was meant for another sandbox.
func (s *Supervisor) takeOver(hello wire.Hello, disconnect func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bound != nil && s.bound.ID != hello.ID {
		return errors.New("this sandbox is known by another id")
	}
	if s.disconnect != nil {
		s.disconnect()
	}
	s.disconnect = disconnect
	return nil
}

func refuse(conn *wire.Conn, reason error) error {
	_ = conn.SendJSON(wire.KindRefused, wire.Refusal{Reason: reason.Error()})
	return reason
}

// warmCodecs has encoding/json learn the protocol's types before the checkpoint, not during a first request.
func warmCodecs() {
	for _, v := range []any{&wire.Hello{}, &wire.Welcome{}, &wire.Run{}, &wire.Result{}, &sandbox.File{}} {
		data, _ := json.Marshal(v)
		_ = json.Unmarshal(data, v)
	}
}
