// This file reads and changes files by their paths, anywhere in a sandbox.

package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

const (
	maxPathBytes = 4096
	// maxListBytes bounds the paths of one list together.
	maxListBytes = 16 << 20
	// attributeBytes is the memory that an attribute takes, beside its text.
	attributeBytes = 64
)

var (
	entryTypes  = []string{"file", "folder", "link", "other"}
	changeTypes = []string{"create", "write", "remove", "rename", "chmod"}
)

// checked passes on the result of a call, unless the entry is malformed.
func checked(e sandbox.Entry, err error) (sandbox.Entry, error) {
	if err == nil && (!slices.Contains(entryTypes, e.Type) || !slices.Contains(entryTypes, cmp.Or(e.TargetType, e.Type)) || max(len(e.Path), len(e.Target)) > maxPathBytes) {
		return sandbox.Entry{}, errors.New("the runner described a file with an unknown type, or too long a path")
	}
	return e, err
}

// ReadFile implements sandbox.Live.
func (c *Client) ReadFile(ctx context.Context, path string) (io.ReadCloser, error) {
	var size int64
	x, err := c.begin(ctx, wire.Call{Op: wire.OpRead, Path: path}, &size)
	if err != nil {
		return nil, err
	}
	if size < 0 || size > c.cfg.Limits.FileBytes {
		x.close()
		return nil, sandbox.TooLarge.Errorf("the file is larger than the limit of %s (SANDCHAIN_MAX_FILE): compress or split it", wire.Size(c.cfg.Limits.FileBytes))
	}
	x.timer.Reset(replyTimeout + time.Duration(size)*maxTimePerByte)
	return download{x, x.Body(size)}, nil
}

type download struct {
	call *call
	body io.Reader
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	if err != io.EOF { //nolint:errorlint // A wrapped EOF is a broken stream.
		err = d.call.explain(err)
	}
	return n, err
}

func (d download) Close() error {
	d.call.close()
	return nil
}

// WriteFile implements sandbox.Live.
func (c *Client) WriteFile(ctx context.Context, path string, size int64, content io.Reader) (e sandbox.Entry, err error) {
	x, err := c.begin(ctx, wire.Call{Op: wire.OpWrite, Path: path, Size: size}, new(null))
	if err != nil {
		return e, err
	}
	defer x.close()
	x.timer.Reset(replyTimeout + time.Duration(size)*maxTimePerByte)
	if err = x.explain(x.SendBody(content, size)); err == nil {
		err = x.next(&e)
	}
	return checked(e, err)
}

// SetAttributes implements sandbox.Live.
func (c *Client) SetAttributes(ctx context.Context, path string, attributes map[string]string) (sandbox.Entry, error) {
	return checked(ask[sandbox.Entry](ctx, c, wire.Call{Op: wire.OpSetAttributes, Path: path, Attributes: attributes}))
}

// MakeFolder implements sandbox.Live.
func (c *Client) MakeFolder(ctx context.Context, path string) (sandbox.Entry, error) {
	return checked(ask[sandbox.Entry](ctx, c, wire.Call{Op: wire.OpMakeFolder, Path: path}))
}

// Stat implements sandbox.Live.
func (c *Client) Stat(ctx context.Context, path string) (sandbox.Entry, error) {
	return checked(ask[sandbox.Entry](ctx, c, wire.Call{Op: wire.OpStat, Path: path}))
}

// Move implements sandbox.Live.
func (c *Client) Move(ctx context.Context, from, to string) (sandbox.Entry, error) {
	return checked(ask[sandbox.Entry](ctx, c, wire.Call{Op: wire.OpMove, Path: from, To: to}))
}

// Remove implements sandbox.Live.
func (c *Client) Remove(ctx context.Context, path string) error {
	_, err := ask[null](ctx, c, wire.Call{Op: wire.OpRemove, Path: path})
	return err
}

// List implements sandbox.Live.
func (c *Client) List(ctx context.Context, path string, depth int) ([]sandbox.Entry, error) {
	x, err := c.begin(ctx, wire.Call{Op: wire.OpList, Path: path, Depth: depth}, nil)
	if err != nil {
		return nil, err
	}
	defer x.close()
	entries := []sandbox.Entry{}
	for bytes := 0; len(entries) <= sandbox.MaxEntries && bytes <= maxListBytes; {
		var e sandbox.Entry
		if err := x.next(&e); err != nil || e.Path == "" {
			return entries, err
		}
		if _, err := checked(e, nil); err != nil {
			return nil, err
		}
		entries, bytes = append(entries, e), bytes+len(e.Path)+len(e.Target)
		for name, value := range e.Attributes {
			bytes += len(name) + len(value) + attributeBytes
		}
	}
	return nil, sandbox.TooLarge.Errorf("the list is past the limit of %d entries, or %s of paths: list a folder further down, or less deep", sandbox.MaxEntries, wire.Size(maxListBytes))
}

// Watch implements sandbox.Live.
func (c *Client) Watch(ctx context.Context, path string, recursive bool, each func(sandbox.Change) error) error {
	x, err := c.begin(ctx, wire.Call{Op: wire.OpWatch, Path: path, Recursive: recursive}, new(sandbox.Change))
	if err != nil {
		return err
	}
	defer x.close()
	x.timer.Stop()
	for change := (sandbox.Change{}); ; {
		if err := each(change); err != nil {
			return err
		}
		if err := x.next(&change); err != nil {
			return err
		}
		if isMalformed(change) {
			return errMalformedChange
		}
	}
}

var errMalformedChange = errors.New("the runner sent a change of an unknown type, or with too long a name")

func isMalformed(c sandbox.Change) bool {
	return !slices.Contains(changeTypes, c.Type) || len(c.Name) > maxPathBytes
}

// StartWatcher implements sandbox.Live.
func (c *Client) StartWatcher(ctx context.Context, id, path string, recursive bool) error {
	_, err := ask[null](ctx, c, wire.Call{Op: wire.OpStartWatcher, ID: id, Path: path, Recursive: recursive})
	return err
}

// TakeChanges implements sandbox.Live.
func (c *Client) TakeChanges(ctx context.Context, id string) ([]sandbox.Change, error) {
	changes, err := ask[[]sandbox.Change](ctx, c, wire.Call{Op: wire.OpTakeChanges, ID: id})
	if slices.ContainsFunc(changes, isMalformed) {
		return nil, errMalformedChange
	}
	return changes, err
}

// EndWatcher implements sandbox.Live.
func (c *Client) EndWatcher(ctx context.Context, id string) error {
	_, err := ask[null](ctx, c, wire.Call{Op: wire.OpEndWatcher, ID: id})
	return err
}
