package client

// This file lists, starts and ends a workspace's interpreters. To run code in one, name it in a request to Exec.

import (
	"context"
	"net/http"
	"net/url"
)

// Context is one of a workspace's interpreters. An empty Name is its language's default one.
type Context struct {
	Language string `json:"language"`
	Name     string `json:"name"`
	// LastExecution is the id of the latest code that it ran.
	LastExecution string `json:"last_execution_id"`
}

func contextPath(workspace, language, name string) string {
	path := workspacePath(workspace) + "/contexts/" + url.PathEscape(language)
	if name != "" {
		path += "/" + url.PathEscape(name)
	}
	return path
}

// Contexts lists the contexts in which code has run, in order of language and name.
func (c *Client) Contexts(ctx context.Context, workspace string) ([]Context, error) {
	var reply struct{ Contexts []Context }
	err := c.call(ctx, http.MethodGet, workspacePath(workspace)+"/contexts", &reply)
	return reply.Contexts, err
}

// Context reads one of those.
func (c *Client) Context(ctx context.Context, workspace, language, name string) (found Context, err error) {
	err = c.call(ctx, http.MethodGet, contextPath(workspace, language, name), &found)
	return found, err
}

// StartContext starts an interpreter ahead of its first code, and makes the workspace if it is new.
func (c *Client) StartContext(ctx context.Context, workspace, language, name string) (Context, error) {
	return exchange[Context](ctx, c, http.MethodPost, workspacePath(workspace)+"/contexts", map[string]string{"language": language, "name": name})
}

// EndContext kills an interpreter, even while it runs code. Its variables are lost.
func (c *Client) EndContext(ctx context.Context, workspace, language, name string) error {
	return c.perform(ctx, http.MethodDelete, contextPath(workspace, language, name), nil)
}
