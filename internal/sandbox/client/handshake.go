package client

import (
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// maxSkew is how far a sandbox's clock may be from ours. A larger gap means that a sandbox restored from a checkpoint
// still has the time at which the checkpoint was taken.
const maxSkew = 30 * time.Second

// handshake sends the runner (the process in the sandbox) its id, limits and random seed, and learns which files it
// already has.
func (c *Client) handshake() error {
	l := c.cfg.Limits
	if l.MemoryBytes <= 0 || l.CPUs <= 0 || l.Processes <= 0 || l.DiskBytes <= 0 ||
		l.Files <= 0 || l.FileBytes <= 0 || l.OutputBytes <= 0 {
		return fmt.Errorf("every limit must be above zero: %+v", l)
	}
	defer c.startDeadline(2 * replyTimeout).stop()
	hello := wire.Hello{Version: wire.Version, ID: c.cfg.ID, Limits: l, Entropy: make([]byte, 32), SkipWarmUp: c.cfg.SkipWarmUp}
	_, _ = rand.Read(hello.Entropy) // It never fails.
	sent := time.Now()
	if err := c.conn.SendJSON(wire.KindHello, hello); err != nil {
		return err
	}
	for range 3*l.Files + 1 { // Uploads can take a folder past its limit, and folders and links are counted apart.
		frame, err := c.conn.Read()
		if err != nil {
			return err
		}
		switch frame.Kind {
		case wire.KindHeld:
			var file sandbox.File
			if err := frame.Decode(&file); err != nil {
				return err
			}
			if sandbox.CheckName(file.Name) != nil || len(file.SHA256) > 64 || len(file.Type)+len(file.Target) > 2048 {
				return errors.New("the runner holds a file with a bad name or digest")
			}
			c.remoteFiles[file.Name] = file
		case wire.KindWelcome:
			return checkWelcome(frame, sent, time.Now())
		default:
			return unexpected(frame)
		}
	}
	return errors.New("the runner holds too many files")
}

func checkWelcome(frame wire.Frame, sent, now time.Time) error {
	var w wire.Welcome
	if err := frame.Decode(&w); err != nil {
		return err
	}
	if w.Version != wire.Version {
		return fmt.Errorf("the runner speaks protocol %d, not %d: build it again", w.Version, wire.Version)
	}
	if w.Now.Before(sent.Add(-maxSkew)) || w.Now.After(now.Add(maxSkew)) {
		return fmt.Errorf("the sandbox's clock is off by %s", w.Now.Sub(now).Round(time.Second))
	}
	return nil
}
