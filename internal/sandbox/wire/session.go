// This file multiplexes streams over a connection, with yamux. Each frame of yamux travels inside one of ours, so that
// the connection can be suspended between two of them while the sandbox's memory is copied.

package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
)

// The header of a frame of yamux has its type in byte 1, and its length in the last four.
const (
	muxHeaderBytes  = 12
	muxData         = 0
	muxWindowUpdate = 1
)

// Session carries streams. Each has its own window, so one that is not read holds up no other.
type Session struct {
	mux       *yamux.Session
	transport *transport
}

// Restored ends a runner's session in a sandbox that was restored from a snapshot. It holds the new host's first frame.
type Restored struct{ Frame Frame }

func (*Restored) Error() string { return "the sandbox was restored from a snapshot" }

// NewHostSession returns the host's end. Closing closer must unblock conn's reads and writes.
func NewHostSession(conn *Conn, closer io.Closer) *Session {
	t := newTransport(conn, closer)
	t.control = func(frame Frame) error {
		if frame.Kind == KindSuspended {
			select {
			case t.suspended <- struct{}{}:
				return nil
			default:
			}
		}
		return errOutOfPlace
	}
	mux, _ := yamux.Client(t, muxConfig()) // It fails only for a bad configuration.
	return &Session{mux, t}
}

// NewRunnerSession returns the runner's end. While it is suspended it calls awaitInput, which returns when conn can be read.
func NewRunnerSession(conn *Conn, closer io.Closer, awaitInput func()) *Session {
	t := newTransport(conn, closer)
	t.control = func(frame Frame) error {
		if frame.Kind != KindSuspend {
			return errOutOfPlace
		}
		if err := t.stopWrites(context.Background(), KindSuspended); err != nil {
			return err
		}
		awaitInput()
		frame, err := conn.Read()
		if err == nil && frame.Kind != KindProceed {
			err = &Restored{frame}
		}
		if err == nil {
			<-t.writing
		}
		return err
	}
	mux, _ := yamux.Server(t, muxConfig())
	return &Session{mux, t}
}

// muxConfig turns off the timers that end a whole session: a sandbox may be slow or suspended, and each caller has a
// deadline of its own.
func muxConfig() *yamux.Config {
	cfg := yamux.DefaultConfig()
	cfg.EnableKeepAlive, cfg.StreamOpenTimeout, cfg.ConnectionWriteTimeout, cfg.LogOutput = false, 0, time.Hour, io.Discard
	return cfg
}

// Open starts a stream.
func (s *Session) Open(limit int) (*Stream, error) {
	inner, err := s.mux.OpenStream()
	if err != nil {
		return nil, err
	}
	return newStream(inner, limit), nil
}

// Accept returns the next stream that the peer starts, or why the session has ended.
func (s *Session) Accept(limit int) (*Stream, error) {
	inner, err := s.mux.AcceptStream()
	if err != nil {
		return nil, err
	}
	return newStream(inner, limit), nil
}

// Len counts the streams that either side has yet to close.
func (s *Session) Len() int { return s.mux.NumStreams() }

// Err returns why the connection could no longer be read, if it could not. Its streams see only their end.
func (s *Session) Err() error {
	if err := s.transport.readErr.Load(); err != nil {
		return *err
	}
	return nil
}

// Close ends every stream, and the connection.
func (s *Session) Close() error { return s.mux.Close() }

// Suspend returns once neither side is sending and nothing is on its way, so that a snapshot holds no half of a frame. Streams
// wait until proceed is called. After an error the session is fit only to be closed.
func (s *Session) Suspend(ctx context.Context) (proceed func(), err error) {
	t := s.transport
	defer context.AfterFunc(ctx, func() { _ = t.Close() })()
	if err := t.stopWrites(ctx, KindSuspend); err != nil {
		return nil, err
	}
	select {
	case <-t.suspended:
	case <-t.closed:
		return nil, net.ErrClosed
	}
	return sync.OnceFunc(func() {
		_ = t.conn.Send(KindProceed) // The reader sees a broken connection too.
		<-t.writing
	}), nil
}

var errOutOfPlace = errors.New("a frame is out of place in the session")

// transport is the byte stream that yamux runs on.
type transport struct {
	conn      *Conn
	control   func(Frame) error // takes the frames that are not yamux's
	suspended chan struct{}
	closed    chan struct{}
	close     func() error
	readErr   atomic.Pointer[error]

	unread  []byte
	writing chan struct{} // a lock that stays held while the session is suspended
	header  []byte        // of a frame whose body comes with the next Write
}

func newTransport(conn *Conn, closer io.Closer) *transport {
	t := &transport{conn: conn, suspended: make(chan struct{}, 1), closed: make(chan struct{}), writing: make(chan struct{}, 1)}
	conn.SetLimit(MaxReplyBytes)
	t.close = sync.OnceValue(func() error {
		close(t.closed)
		return closer.Close()
	})
	return t
}

func (t *transport) Close() error { return t.close() }

// Read lets only data and window updates through. yamux answers each ping on a new goroutine, so a peer that sent pings
// and read nothing could fill our memory.
func (t *transport) Read(p []byte) (int, error) {
	for len(t.unread) == 0 {
		frame, err := t.conn.Read()
		switch data := frame.Data; {
		case err != nil:
		case frame.Kind != KindSession:
			err = t.control(frame)
		case len(data) < muxHeaderBytes || data[1] > muxWindowUpdate || len(data)-muxHeaderBytes != bodyBytes(data):
			err = errOutOfPlace
		default:
			t.unread = data
		}
		if err != nil {
			t.readErr.Store(new(err))
			return 0, err
		}
	}
	n := copy(p, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}

// Write relies on yamux writing each header and each body whole, from one goroutine.
func (t *transport) Write(p []byte) (int, error) {
	if len(t.header) == 0 && bodyBytes(p) > 0 {
		t.header = append(t.header, p...)
		return len(p), nil
	}
	if err := t.lock(context.Background()); err != nil {
		return 0, err
	}
	err := t.conn.Send(KindSession, t.header, p)
	t.header = t.header[:0]
	<-t.writing
	return len(p), err
}

func bodyBytes(header []byte) int {
	if header[1] != muxData {
		return 0
	}
	return int(binary.BigEndian.Uint32(header[muxHeaderBytes-4:]))
}

func (t *transport) lock(ctx context.Context) error {
	select {
	case t.writing <- struct{}{}:
		return nil
	case <-t.closed:
		return net.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// stopWrites sends a last frame, and keeps the lock.
func (t *transport) stopWrites(ctx context.Context, last Kind) error {
	if err := t.lock(ctx); err != nil {
		return err
	}
	return t.conn.Send(last)
}
