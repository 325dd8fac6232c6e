package wire

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"sandchain/internal/sandbox"
)

// Stream is one stream of a Session. Closing it ends it in both directions, but the peer can still read all that was sent.
type Stream struct {
	*Conn
	socket *socket
}

func newStream(inner net.Conn, limit int) *Stream {
	s := &socket{Conn: inner}
	return &Stream{Conn: NewConn(s, limit), socket: s}
}

// Close never waits.
func (s *Stream) Close() error { return s.socket.Close() }

// Reply sends v, or the error as a refusal.
func (s *Stream) Reply(v any, err error) error {
	if err != nil {
		return s.Refuse(err)
	}
	return s.SendJSON(KindReply, v)
}

// Refuse tells the peer why a request is not met, and returns that reason.
func (c *Conn) Refuse(reason error) error {
	_ = c.SendJSON(KindRefused, sandbox.Refusal{Cause: sandbox.CauseOf(reason), Reason: reason.Error()}) // The peer may be gone.
	return reason
}

// Raw returns the stream as plain bytes, from the end of the last frame that was read.
func (s *Stream) Raw() net.Conn { return rawStream{s.socket, s.r} }

type rawStream struct {
	net.Conn
	buffered io.Reader
}

func (r rawStream) Read(p []byte) (int, error) { return r.buffered.Read(p) }

// Join copies bytes both ways until either connection ends, and closes both.
func Join(a, b io.ReadWriteCloser) {
	var copying sync.WaitGroup
	for _, ends := range [][2]io.ReadWriteCloser{{a, b}, {b, a}} {
		copying.Go(func() {
			_, _ = io.Copy(ends[0], ends[1])
			_ = errors.Join(a.Close(), b.Close())
		})
	}
	copying.Wait()
}

// socket gives a stream of yamux, whose own Close ends only the sending, the Close of a TCP connection.
type socket struct {
	net.Conn
	closed  atomic.Bool
	reading sync.Mutex
}

func (s *socket) Read(p []byte) (int, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.closed.Load() {
		return 0, net.ErrClosed
	}
	return s.Conn.Read(p)
}

func (s *socket) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	_ = s.SetDeadline(time.Unix(1, 0))
	go func() {
		s.reading.Lock() // The deadline has ended any Read, and none begins after it.
		_ = s.SetDeadline(time.Time{})
		s.reading.Unlock()
		_ = s.Conn.Close()
		_, _ = io.Copy(io.Discard, s.Conn) // A peer that is still writing gets no further until this is read.
	}()
	return nil
}
