package client

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// Archive implements sandbox.Sandbox. It waits for no reply: the copy is in place before any later code runs.
func (c *Client) Archive(ctx context.Context, name string, data []byte) error {
	if err := checkArtifact(name); err != nil {
		return err
	}
	if len(name)+1+len(data) > wire.MaxRequestBytes {
		return fmt.Errorf("the artifact %s is too large to copy", name)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	c.callMu.Lock()
	defer c.callMu.Unlock()
	c.copies = append(c.copies, slices.Concat([]byte(name), []byte{0}, data))
	if c.cfg.ArchiveDelay == 0 {
		return c.sendCopies()
	}
	time.AfterFunc(c.cfg.ArchiveDelay, func() {
		c.callMu.Lock()
		defer c.callMu.Unlock()
		_ = c.sendCopies() // A failure has ended the connection, as the next call will say.
	})
	return nil
}

// sendCopies sends the files that Archive has queued. The caller holds callMu.
func (c *Client) sendCopies() error {
	copies, size := c.copies, 0
	if c.copies = nil; len(copies) == 0 {
		return nil
	}
	for _, frame := range copies {
		size += len(frame)
	}
	defer c.startDeadline(stopTimeout + time.Duration(size)*maxTimePerByte).stop()
	c.conn.Batch()
	for _, frame := range copies {
		if err := c.conn.Send(wire.KindArchive, frame); err != nil {
			return c.fail(err)
		}
	}
	if err := c.conn.Flush(); err != nil {
		return c.fail(err)
	}
	return nil
}

// checkArtifact refuses a name that is not that of a file directly inside the history folder.
func checkArtifact(name string) error {
	if strings.Contains(name, "/") || sandbox.CheckName("_/"+name) != nil {
		return fmt.Errorf("%.100q cannot name a file in the history folder", name)
	}
	return nil
}
