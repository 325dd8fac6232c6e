// Package wire is the protocol between the host and the runner, which is process 1 of a sandbox and executes the code.
//
// A frame is one byte of Kind, a big-endian 32-bit length, and that many bytes. A connection begins with the host's Hello
// and the runner's Welcome. From then on it carries a Session, in which either side may open streams. A stream's
// first frame says what it is for:
//
//	Cells  → the exchanges below, one after another
//	Call   → Reply*, and for some operations bytes: see Call
//	Tunnel → Reply, then the bytes of a TCP connection. The runner opens this one
//
// On the stream for cells the host speaks first, and the runner only ever answers:
//
//	List                  → Held* Synced
//	(Remove | Put Data*)* → nothing
//	Sync                  → Synced
//	Run, Recall or Save   → (Stdout | Stderr)* Display* Removed* (File Data* | Touched)* Result
//	Interrupt, Archive    → nothing
//
// Refused may stand in for any answer.
package wire

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
)

const (
	// MaxReplyBytes bounds a frame from the runner, and MaxRequestBytes one from the host.
	MaxReplyBytes   = 1 << 20
	MaxRequestBytes = 128 << 20
	// ChunkBytes is the size that files and output are cut into.
	ChunkBytes = 64 << 10

	headerBytes = 5
)

// Frame is one message. Data is valid until the next Read.
type Frame struct {
	Kind Kind
	Data []byte
}

// Decode reads the frame's data as JSON.
func (f Frame) Decode(v any) error {
	if err := json.Unmarshal(f.Data, v); err != nil {
		return fmt.Errorf("frame %q is malformed: %.200s", f.Kind, err)
	}
	return nil
}

// Conn reads and writes frames. One goroutine may read while many write; it never holds more than one frame
// of the peer's, nor one past its limit.
type Conn struct {
	r     *bufio.Reader
	limit int
	in    []byte

	mu       sync.Mutex
	w        io.Writer
	out      []byte // frames that are yet to be written
	batching bool
}

// NewConn returns a Conn that refuses frames longer than limit.
func NewConn(stream io.ReadWriter, limit int) *Conn {
	return &Conn{r: bufio.NewReader(stream), w: stream, limit: limit}
}

// SetLimit changes the limit, from the goroutine that reads.
func (c *Conn) SetLimit(limit int) { c.limit = limit }

// Wait blocks until there is something to read.
func (c *Conn) Wait() error {
	_, err := c.r.Peek(1)
	return err
}

// Read returns the next frame.
func (c *Conn) Read() (Frame, error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(c.r, header[:]); err != nil {
		return Frame{}, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if int64(size) > int64(c.limit) {
		return Frame{}, fmt.Errorf("a frame of %d bytes is past the limit of %d", size, c.limit)
	}
	c.in = slices.Grow(reuse(c.in), int(size))[:size]
	if _, err := io.ReadFull(c.r, c.in); err != nil {
		return Frame{}, err
	}
	return Frame{Kind: Kind(header[0]), Data: c.in}, nil
}

// Send writes the parts as one frame.
func (c *Conn) Send(kind Kind, parts ...[]byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	start := len(c.out)
	c.out = append(c.out, byte(kind), 0, 0, 0, 0)
	for _, part := range parts {
		c.out = append(c.out, part...)
	}
	binary.BigEndian.PutUint32(c.out[start+1:], uint32(len(c.out)-start-headerBytes))
	if c.batching && len(c.out) < ChunkBytes {
		return nil
	}
	return c.write()
}

// Batch holds small frames back until Flush, so that the peer is woken once for them all.
func (c *Conn) Batch() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.batching = true
}

// Flush ends a batch, if there is one.
func (c *Conn) Flush() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.batching = false; len(c.out) == 0 {
		return nil
	}
	return c.write()
}

func (c *Conn) write() error {
	_, err := c.w.Write(c.out)
	c.out = reuse(c.out)
	return err
}

// SendJSON writes v as one frame.
func (c *Conn) SendJSON(kind Kind, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return c.Send(kind, data)
}

// reuse empties a buffer, letting go of one that a rare large frame has grown.
func reuse(buffer []byte) []byte {
	if cap(buffer) > 2*ChunkBytes {
		return nil
	}
	return buffer[:0]
}
