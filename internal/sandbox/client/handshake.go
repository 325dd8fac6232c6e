package client

import (
	"crypto/rand"
	"fmt"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// maxSkew is how far a sandbox's clock may be from ours. A larger gap means that a sandbox restored from a checkpoint
// still has the time at which the checkpoint was taken.
const maxSkew = 30 * time.Second

// handshake sends the runner (the process in the sandbox) its id, limits and random seed, and starts the session.
func (c *Client) handshake() error {
	l := c.cfg.Limits
	if l.MemoryBytes <= 0 || l.CPUs <= 0 || l.Processes <= 0 || l.DiskBytes <= 0 ||
		l.Files <= 0 || l.FileBytes <= 0 || l.OutputBytes <= 0 {
		return fmt.Errorf("every limit must be above zero: %+v", l)
	}
	defer c.startDeadline(2 * replyTimeout).stop()
	hello := wire.Hello{Version: wire.Version, ID: c.cfg.ID, Limits: l, Entropy: make([]byte, 32), SkipWarmUp: c.cfg.SkipWarmUp, Fork: c.cfg.Fork}
	_, _ = rand.Read(hello.Entropy) // It never fails.
	sent, conn := time.Now(), wire.NewConn(c.stream, wire.MaxReplyBytes)
	if err := conn.SendJSON(wire.KindHello, hello); err != nil {
		return err
	}
	var welcome wire.Welcome
	if err := receive(conn, wire.KindWelcome, &welcome); err != nil {
		return err
	}
	if err := checkWelcome(welcome, sent, time.Now()); err != nil {
		return err
	}
	if !welcome.HoldsFiles {
		c.remoteFiles = &sandbox.FileSet{}
	}
	c.session = wire.NewHostSession(conn, c.stream)
	cells, err := c.session.Open(wire.MaxReplyBytes)
	if err != nil {
		return err
	}
	c.conn = cells.Conn
	return cells.Send(wire.KindCells)
}

// receive decodes the next frame, which must be of the given kind.
func receive(conn *wire.Conn, kind wire.Kind, into any) error {
	frame, err := conn.Read()
	switch {
	case err != nil:
		return err
	case frame.Kind != kind:
		return unexpected(frame)
	}
	return frame.Decode(into)
}

func checkWelcome(w wire.Welcome, sent, now time.Time) error {
	if w.Version != wire.Version {
		return fmt.Errorf("the runner speaks protocol %d, not %d: build it again", w.Version, wire.Version)
	}
	if w.Now.Before(sent.Add(-maxSkew)) || w.Now.After(now.Add(maxSkew)) {
		return fmt.Errorf("the sandbox's clock is off by %s", w.Now.Sub(now).Round(time.Second))
	}
	return nil
}
