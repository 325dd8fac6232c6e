package client

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// syncFiles uploads and deletes files until the sandbox's working folder matches e.Files. It stops early if ctx ends.
func (c *Client) syncFiles(ctx context.Context, e sandbox.Execution) error {
	if err := c.listRemoteFiles(e.Files); err != nil {
		return err
	}
	unwanted, missing := c.remoteFiles.Diff(e.Files)
	missing = slices.DeleteFunc(missing, func(file sandbox.File) bool {
		held, _ := c.remoteFiles.Get(file.Name)
		return matches(held, file)
	})
	for _, file := range missing {
		if err := sandbox.CheckName(file.Name); err != nil {
			return fmt.Errorf("file %.100q: %w", file.Name, err)
		}
	}
	// Sharing the nodes of e.Files makes the next comparison short.
	if len(unwanted)+len(missing) == 0 {
		*c.remoteFiles = e.Files
		return nil
	}
	limit := c.startDeadline(replyTimeout)
	defer limit.stop()
	defer context.AfterFunc(ctx, func() { limit.shorten(stopTimeout) })()
	return c.roundTrip(func() error {
		for _, name := range unwanted {
			if err := c.conn.Send(wire.KindRemove, []byte(name)); err != nil {
				return err
			}
		}
		held := e.Files
		for i, file := range missing {
			if ctx.Err() != nil {
				held = c.remoteFiles.With(unwanted, missing[:i])
				break
			}
			limit.allowFile(file.Size)
			// A file is never cut short by a cancel: that would cost the sandbox, and its variables.
			if err := c.put(context.WithoutCancel(ctx), e.Blobs, file); err != nil {
				return fmt.Errorf("send file %q: %w", file.Name, err)
			}
		}
		*c.remoteFiles = held
		return c.conn.Send(wire.KindSync)
	}, func() error {
		frame, err := c.conn.Read()
		if err == nil && frame.Kind != wire.KindSynced {
			err = unexpected(frame)
		}
		return err
	})
}

// listRemoteFiles asks the runner which stored files it has, unless that is known. The runner leaves out the parts that
// are as wanted.
func (c *Client) listRemoteFiles(wanted sandbox.FileSet) error {
	if c.remoteFiles != nil {
		return nil
	}
	defer c.startDeadline(replyTimeout).stop()
	var held []sandbox.File
	parts := wanted.Parts()
	digests := wire.PartDigests(parts)
	err := c.roundTrip(func() error { return c.conn.Send(wire.KindList, digests) }, func() error {
		for range 3*c.cfg.Limits.Files + 1 { // Uploads can take a folder past its limit, and folders and links are counted apart.
			frame, err := c.conn.Read()
			var file sandbox.File
			switch {
			case err != nil:
				return err
			case frame.Kind == wire.KindSynced:
				for _, equal := range frame.Data {
					parts[equal] = nil
				}
				return nil
			case frame.Kind != wire.KindHeld:
				return unexpected(frame)
			case frame.Decode(&file) != nil || sandbox.CheckName(file.Name) != nil || len(file.SHA256) > 64 || len(file.Type)+len(file.Target) > 2048:
				return errors.New("the runner holds a file with a bad name or digest")
			}
			held = append(held, file)
		}
		return errors.New("the runner holds too many files")
	})
	if err != nil {
		return err
	}
	var doubtful []string
	for _, part := range parts {
		for _, file := range part.AppendTo(nil) {
			doubtful = append(doubtful, file.Name)
		}
	}
	c.remoteFiles = new(wanted.With(doubtful, held))
	return nil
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
	return c.conn.SendBody(body, file.Size)
}
