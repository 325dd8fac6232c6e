package wire

import (
	"errors"
	"fmt"
	"io"
)

// SendBody writes the next size bytes of r as Data frames.
func (c *Conn) SendBody(r io.Reader, size int64) error {
	buffer := make([]byte, min(size, ChunkBytes))
	for size > 0 {
		n, err := io.ReadFull(r, buffer[:min(size, ChunkBytes)])
		if err != nil {
			return err
		}
		if err := c.Send(KindData, buffer[:n]); err != nil {
			return err
		}
		size -= int64(n)
	}
	return nil
}

// Body returns a reader of the Data frames that come next. It gives exactly size bytes, or an error.
func (c *Conn) Body(size int64) io.Reader { return &body{conn: c, left: size} }

type body struct {
	conn *Conn
	left int64
	rest []byte
	err  error
}

func (b *body) Read(p []byte) (int, error) {
	if len(b.rest) == 0 && b.err == nil {
		b.err = b.fill()
	}
	if b.err != nil {
		return 0, b.err
	}
	n := copy(p, b.rest)
	b.rest = b.rest[n:]
	return n, nil
}

func (b *body) fill() error {
	if b.left == 0 {
		return io.EOF
	}
	frame, err := b.conn.Read()
	switch {
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	case err != nil:
		return err
	case frame.Kind != KindData || len(frame.Data) == 0:
		return fmt.Errorf("a file ended %d bytes short", b.left)
	case int64(len(frame.Data)) > b.left:
		return errors.New("a file is longer than was declared")
	}
	b.left -= int64(len(frame.Data))
	b.rest = frame.Data
	return nil
}
