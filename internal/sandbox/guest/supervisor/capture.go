//go:build linux

package supervisor

import (
	"errors"
	"slices"
	"sync"

	"sandchain/internal/sandbox/wire"
)

// capture keeps the stdout or stderr of one execution. It sends the host the first limit bytes as they come, and the
// tail at the end.
type capture struct {
	kind  wire.Kind
	limit int
	conn  *wire.Conn // nil if there is no host to send to

	mu         sync.Mutex
	head, tail []byte
}

func (c *capture) add(data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := min(len(data), c.limit-len(c.head))
	c.head = append(c.head, data[:n]...)
	_ = c.send(c.conn, data[:n]) // The execution outlives its connection.
	c.tail = append(c.tail, data[n:]...)
	if keep := wire.TailBytes(c.limit); len(c.tail) > 2*keep {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-keep:]...)
	}
}

// finish takes fallback if nothing at all was printed, and sends the tail. Nothing may be added after it.
func (c *capture) finish(fallback string) {
	if len(c.head) == 0 {
		c.add([]byte(fallback))
	}
	c.tail = c.tail[max(0, len(c.tail)-wire.TailBytes(c.limit)):]
	_ = c.send(c.conn, c.tail)
}

// replay sends all that has been kept so far.
func (c *capture) replay(conn *wire.Conn) error { return c.replayFrom(conn, 0) }

// sentBytes is how much the host has been sent before the tail.
func (c *capture) sentBytes() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.head)
}

// replayFrom is replay with the first bytes left out, up to sentBytes of them.
func (c *capture) replayFrom(conn *wire.Conn, offset int) error {
	c.mu.Lock()
	head, tail := c.head[offset:], slices.Clone(c.tail[max(0, len(c.tail)-wire.TailBytes(c.limit)):])
	c.mu.Unlock()
	return errors.Join(c.send(conn, head), c.send(conn, tail))
}

func (c *capture) send(conn *wire.Conn, data []byte) error { return sendChunks(conn, c.kind, data) }

func sendChunks(conn *wire.Conn, kind wire.Kind, data []byte) error {
	if conn == nil {
		return nil
	}
	for chunk := range slices.Chunk(data, wire.ChunkBytes) {
		if err := conn.Send(kind, chunk); err != nil {
			return err
		}
	}
	return nil
}
