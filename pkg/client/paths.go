package client

// This file reads and changes files in a workspace's sandbox as they are now, even while code runs. A path is absolute, or
// starts at the working folder. Each call resumes a paused workspace.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"sandchain/pkg/event"
)

func fsPath(workspace, route, path string) string {
	return workspacePath(workspace) + "/fs" + route + "?path=" + url.QueryEscape(path)
}

// ReadPath writes a file's bytes to w.
func (c *Client) ReadPath(ctx context.Context, workspace, path string, w io.Writer) error {
	resp, err := c.send(ctx, http.MethodGet, fsPath(workspace, "", path), nil, nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.Copy(w, resp.Body)
	return err
}

// WritePath writes what r gives to a file. It makes the folders above it, and the workspace if it is new. Size is -1 if unknown.
func (c *Client) WritePath(ctx context.Context, workspace, path string, r io.Reader, size int64) (entry event.Entry, err error) {
	resp, err := c.put(ctx, fsPath(workspace, "", path), r, size, "application/json")
	if err == nil {
		err = decode(resp, &entry)
	}
	return entry, err
}

// StatPath describes a file, a folder or a link.
func (c *Client) StatPath(ctx context.Context, workspace, path string) (event.Entry, error) {
	return exchange[event.Entry](ctx, c, http.MethodGet, fsPath(workspace, "/stat", path), nil)
}

// MovePath renames a file or a folder.
func (c *Client) MovePath(ctx context.Context, workspace, path, to string) (event.Entry, error) {
	return exchange[event.Entry](ctx, c, http.MethodPost, fsPath(workspace, "/move", path)+"&to="+url.QueryEscape(to), nil)
}

// RemovePath deletes a file, or a folder with all that it holds.
func (c *Client) RemovePath(ctx context.Context, workspace, path string) error {
	return c.perform(ctx, http.MethodDelete, fsPath(workspace, "", path), nil)
}

// MakeFolder makes a folder, and those above it.
func (c *Client) MakeFolder(ctx context.Context, workspace, path string) (event.Entry, error) {
	return exchange[event.Entry](ctx, c, http.MethodPost, fsPath(workspace, "/folder", path), nil)
}

// ListFolder describes what is in a folder, down to depth levels.
func (c *Client) ListFolder(ctx context.Context, workspace, path string, depth int) ([]event.Entry, error) {
	reply, err := exchange[struct{ Entries []event.Entry }](ctx, c, http.MethodGet, fsPath(workspace, "/list", path)+"&depth="+strconv.Itoa(depth), nil)
	return reply.Entries, err
}

// WatchFolder calls ready, if that is set, once it is watching a folder, and then each with every change. It returns when ctx
// ends, each fails or the stream breaks. It does not reconnect, because the changes in between would be missed.
func (c *Client) WatchFolder(ctx context.Context, workspace, path string, recursive bool, ready func(), each func(event.Change) error) error {
	s := stream{client: c, path: fsPath(workspace, "/watch", path) + "&recursive=" + strconv.FormatBool(recursive), opened: ready}
	_, err := s.readLive(ctx, func(name string, data []byte) error {
		var change event.Change
		if name != "change" {
			return nil
		}
		if err := json.Unmarshal(data, &change); err != nil {
			return err
		}
		return each(change)
	})
	return cmp.Or(ctx.Err(), err, errors.New("the server ended the watch"))
}
