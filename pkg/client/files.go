package client

// This file moves files to and from a workspace: a named set of files and variables that lasts between executions.

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"sandchain/pkg/event"
)

func workspacePath(name string) string { return "/v1/workspaces/" + url.PathEscape(name) }

// Upload stores what r gives as a file of a workspace, which is made if absent. Size is -1 if unknown.
func (c *Client) Upload(ctx context.Context, workspace, name string, r io.Reader, size int64) (event.File, error) {
	var file event.File
	path := workspacePath(workspace) + "/files/" + strings.ReplaceAll(url.PathEscape(name), "%2F", "/")
	resp, err := c.put(ctx, path, r, size, "application/json")
	if err == nil {
		err = decode(resp, &file)
	}
	return file, err
}

func (c *Client) put(ctx context.Context, path string, r io.Reader, size int64, accept string) (*http.Response, error) {
	return c.send(ctx, http.MethodPut, path, io.NopCloser(r), func(req *http.Request) {
		req.Header.Set("Content-Type", "application/octet-stream")
		req.Header.Set("Accept", accept)
		req.Header.Set("Expect", "100-continue") // a file that is too large is refused before it is sent
		req.ContentLength = size
	})
}

// Download writes a result's file to w. It fails, after writing, if the bytes do not have the file's digest.
func (c *Client) Download(ctx context.Context, file event.File, w io.Writer) error {
	if !strings.HasPrefix(file.URL, "/") {
		return fmt.Errorf("the URL of %q is not on the server", file.Name)
	}
	resp, err := c.send(ctx, http.MethodGet, file.URL, nil, nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(w, hash), io.LimitReader(resp.Body, file.Size+1)); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != file.SHA256 {
		return fmt.Errorf("the download of %q does not have the SHA-256 on record", file.Name)
	}
	return nil
}

// DeleteWorkspace removes a workspace's files and variables. Its executions stay on record.
func (c *Client) DeleteWorkspace(ctx context.Context, workspace string) error {
	return c.call(ctx, http.MethodDelete, workspacePath(workspace), nil)
}
