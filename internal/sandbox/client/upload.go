package client

import (
	"context"
	"errors"
	"fmt"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// syncFiles uploads and deletes files until the sandbox's working folder matches e.Files. It stops early if ctx ends.
func (c *Client) syncFiles(ctx context.Context, e sandbox.Execution) error {
	if err := c.listRemoteFiles(); err != nil {
		return err
	}
	wanted := make(map[string]bool, len(e.Files))
	var missing []sandbox.File
	for _, file := range e.Files {
		wanted[file.Name] = true
		if !matches(c.remoteFiles[file.Name], file) {
			if err := sandbox.CheckName(file.Name); err != nil {
				return fmt.Errorf("file %.100q: %w", file.Name, err)
			}
			missing = append(missing, file)
		}
	}
	if len(missing) == 0 && len(wanted) == len(c.remoteFiles) {
		return nil
	}
	limit := c.startDeadline(replyTimeout)
	defer limit.stop()
	defer context.AfterFunc(ctx, func() { limit.shorten(stopTimeout) })()
	return c.roundTrip(func() error {
		for name := range c.remoteFiles {
			if !wanted[name] {
				delete(c.remoteFiles, name)
				if err := c.conn.Send(wire.KindRemove, []byte(name)); err != nil {
					return err
				}
			}
		}
		for _, file := range missing {
			if ctx.Err() != nil {
				break
			}
			limit.allowFile(file.Size)
			// A file is never cut short by a cancel: that would cost the sandbox, and its variables.
			if err := c.put(context.WithoutCancel(ctx), e.Blobs, file); err != nil {
				return fmt.Errorf("send file %q: %w", file.Name, err)
			}
		}
		return c.conn.Send(wire.KindSync)
	}, func() error {
		frame, err := c.conn.Read()
		if err == nil && frame.Kind != wire.KindSynced {
			err = unexpected(frame)
		}
		return err
	})
}

// listRemoteFiles asks the runner which stored files it has, unless that is known.
func (c *Client) listRemoteFiles() error {
	if c.remoteFiles != nil {
		return nil
	}
	defer c.startDeadline(replyTimeout).stop()
	held := map[string]sandbox.File{}
	err := c.roundTrip(func() error { return c.conn.Send(wire.KindList) }, func() error {
		for range 3*c.cfg.Limits.Files + 1 { // Uploads can take a folder past its limit, and folders and links are counted apart.
			frame, err := c.conn.Read()
			var file sandbox.File
			switch {
			case err != nil || frame.Kind == wire.KindSynced:
				return err
			case frame.Kind != wire.KindHeld:
				return unexpected(frame)
			case frame.Decode(&file) != nil || sandbox.CheckName(file.Name) != nil || len(file.SHA256) > 64 || len(file.Type)+len(file.Target) > 2048:
				return errors.New("the runner holds a file with a bad name or digest")
			}
			held[file.Name] = file
		}
		return errors.New("the runner holds too many files")
	})
	if err == nil {
		c.remoteFiles = held
	}
	return err
}

// matches reports whether the runner's copy of a file will do. Any time will, if that of the wanted file is unknown.
func matches(held, wanted sandbox.File) bool {
	if wanted.ModTime.IsZero() {
		held.ModTime = wanted.ModTime
	}
	return held == wanted
}

func (c *Client) put(ctx context.Context, blobs sandbox.Blobs, file sandbox.File) error {
	if file.Type != sandbox.Regular {
		c.remoteFiles[file.Name] = file
		return c.conn.SendJSON(wire.KindPut, file)
	}
	body, err := blobs.Open(ctx, file.SHA256)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	if err := c.conn.SendJSON(wire.KindPut, file); err != nil {
		return err
	}
	c.remoteFiles[file.Name] = file
	return c.conn.SendBody(body, file.Size)
}
