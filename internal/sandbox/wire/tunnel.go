// This file multiplexes tunnels over the one stream between a sandbox and the host. A tunnel is a TCP connection that
// code in the sandbox asks for and the host makes. The runner is the sandbox's end of the stream.

package wire

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
)

const (
	// MaxTunnels bounds the connections of one execution, and MaxOpenTunnels those open at once.
	MaxTunnels     = 4096
	MaxOpenTunnels = 64

	// A side sends at most window frames of tunnelChunk bytes before the other acknowledges one.
	window      = 8
	tunnelChunk = 32 << 10
)

// Tunnels carries one execution's proxied connections over a Conn. A slow connection never holds up another,
// or the Conn's reader, and nothing is sent once Close has returned.
type Tunnels struct {
	conn *Conn

	sending sync.RWMutex
	closed  chan struct{}
	once    sync.Once

	mu   sync.Mutex
	open map[uint32]*Tunnel
}

// NewTunnels returns an empty set.
func NewTunnels(conn *Conn) *Tunnels {
	return &Tunnels{conn: conn, closed: make(chan struct{}), open: map[uint32]*Tunnel{}}
}

// SplitTunnel parts a tunnel frame's data into the tunnel's number and the rest.
func SplitTunnel(frame Frame) (uint32, []byte, error) {
	if len(frame.Data) < 4 || len(frame.Data) > 4+tunnelChunk {
		return 0, nil, errors.New("a tunnel frame has the wrong size")
	}
	return binary.BigEndian.Uint32(frame.Data), frame.Data[4:], nil
}

// Add starts a tunnel under an unused number.
func (s *Tunnels) Add(id uint32) *Tunnel {
	t := &Tunnel{
		set: s, id: id,
		in: make(chan []byte, window), unacked: make(chan struct{}, window),
		answer: make(chan string, 1), ended: make(chan struct{}),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[id] = t
	return t
}

// Len counts the open tunnels.
func (s *Tunnels) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.open)
}

// Deliver hands a frame to its tunnel, without blocking. It drops one for a tunnel that has ended.
func (s *Tunnels) Deliver(frame Frame) error {
	id, data, err := SplitTunnel(frame)
	if err != nil {
		return err
	}
	s.mu.Lock()
	t := s.open[id]
	s.mu.Unlock()
	if t == nil {
		return nil
	}
	switch frame.Kind {
	case KindTunnelOpen:
		select {
		case t.answer <- string(data):
		default:
		}
	case KindTunnelData:
		select {
		case t.in <- slices.Clone(data):
		default:
			return errors.New("a tunnel sent more than its window")
		}
	case KindTunnelAck:
		select {
		case <-t.unacked:
		default:
		}
	case KindTunnelEnd:
		t.end.Do(func() { close(t.ended) })
	}
	return nil
}

// Close ends every tunnel.
func (s *Tunnels) Close() {
	s.once.Do(func() { close(s.closed) })
	s.sending.Lock()
	defer s.sending.Unlock()
}

// Tunnel is one proxied connection.
type Tunnel struct {
	set     *Tunnels
	id      uint32
	in      chan []byte
	rest    []byte
	unacked chan struct{}
	answer  chan string
	ended   chan struct{}
	end     sync.Once
}

// Open asks the host to dial address, and waits for its answer.
func (t *Tunnel) Open(address string) error {
	if err := t.send(KindTunnelOpen, []byte(address)); err != nil {
		return err
	}
	select {
	case refusal := <-t.answer:
		if refusal != "" {
			return errors.New(refusal)
		}
		return nil
	case <-t.set.closed:
		return net.ErrClosed
	}
}

// Answer tells the runner how the dialling went.
func (t *Tunnel) Answer(failure error) error {
	var text string
	if failure != nil {
		if text = failure.Error(); text == "" {
			text = "refused"
		}
	}
	return t.send(KindTunnelOpen, []byte(text[:min(len(text), MaxReasonBytes)]))
}

// Read gives all that the peer sent before it ended the tunnel.
func (t *Tunnel) Read(p []byte) (int, error) {
	for len(t.rest) == 0 {
		select {
		case t.rest = <-t.in:
		case <-t.ended:
			if len(t.in) == 0 {
				return 0, io.EOF
			}
			continue
		case <-t.set.closed:
			return 0, net.ErrClosed
		}
		if err := t.send(KindTunnelAck, nil); err != nil {
			return 0, err
		}
	}
	n := copy(p, t.rest)
	t.rest = t.rest[n:]
	return n, nil
}

func (t *Tunnel) Write(p []byte) (int, error) {
	written := 0
	for chunk := range slices.Chunk(p, tunnelChunk) {
		select {
		case t.unacked <- struct{}{}:
		case <-t.ended:
			return written, net.ErrClosed
		case <-t.set.closed:
			return written, net.ErrClosed
		}
		if err := t.send(KindTunnelData, chunk); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

// Close ends the tunnel in both directions.
func (t *Tunnel) Close() error {
	t.end.Do(func() { close(t.ended) })
	t.set.mu.Lock()
	_, open := t.set.open[t.id]
	delete(t.set.open, t.id)
	t.set.mu.Unlock()
	if !open {
		return nil
	}
	return t.send(KindTunnelEnd, nil)
}

func (t *Tunnel) send(kind Kind, data []byte) error {
	t.set.sending.RLock()
	defer t.set.sending.RUnlock()
	select {
	case <-t.set.closed:
		return net.ErrClosed
	default:
		return t.set.conn.Send(kind, binary.BigEndian.AppendUint32(nil, t.id), data)
	}
}
