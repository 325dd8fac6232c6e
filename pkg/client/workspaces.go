package client

// This file reads, changes, pauses and forks workspaces: named sets of files, variables and processes that last between executions.

import (
	"context"
	"net/http"
	"time"
)

// Workspace is a workspace's row in a list.
type Workspace struct {
	Name string `json:"name"`
	// State is "running" while it holds a sandbox, "paused" while it has a snapshot of one, and otherwise "stopped".
	State  string    `json:"state"`
	UsedAt time.Time `json:"used_at"`
	Files  int64     `json:"files"`
	Bytes  int64     `json:"bytes"`
}

// WorkspaceDetails is all that is known of one workspace.
type WorkspaceDetails struct {
	Workspace
	// Image and MemoryMB are empty where the server's defaults apply.
	Image    string            `json:"image"`
	MemoryMB int               `json:"memory_mb"`
	Env      map[string]string `json:"env"`
	Labels   map[string]string `json:"labels"`
	// Parent names the workspace that it was forked from.
	Parent string `json:"parent,omitempty"`
	// StateReset says that its variables and processes are gone, and Reason why. Its next execution clears both.
	StateReset bool   `json:"state_reset"`
	Reason     string `json:"reason,omitempty"`
}

// WorkspaceSettings changes a workspace. A nil field leaves that setting as it is, and a zero value restores its default.
type WorkspaceSettings struct {
	Image    *string            `json:"image,omitempty"`
	MemoryMB *int               `json:"memory_mb,omitempty"`
	Env      *map[string]string `json:"env,omitempty"`
	Labels   *map[string]string `json:"labels,omitempty"`
}

// Workspace reads a workspace. It leaves a paused one paused.
func (c *Client) Workspace(ctx context.Context, name string) (w WorkspaceDetails, err error) {
	err = c.call(ctx, http.MethodGet, workspacePath(name), &w)
	return w, err
}

// ConfigureWorkspace changes a workspace's settings, and makes it if it is new. A change of image stops it.
func (c *Client) ConfigureWorkspace(ctx context.Context, name string, settings WorkspaceSettings) (WorkspaceDetails, error) {
	return exchange[WorkspaceDetails](ctx, c, http.MethodPut, workspacePath(name), settings)
}

// PauseWorkspace frees a workspace's sandbox once its earlier code has ended. It keeps its variables and processes if
// memory is set and the server can save them, and otherwise only its files.
func (c *Client) PauseWorkspace(ctx context.Context, name string, memory bool) (WorkspaceDetails, error) {
	return exchange[WorkspaceDetails](ctx, c, http.MethodPost, workspacePath(name)+"/pause", map[string]bool{"memory": memory})
}

// ResumeWorkspace gives a workspace a sandbox now, as its next use would.
func (c *Client) ResumeWorkspace(ctx context.Context, name string) (WorkspaceDetails, error) {
	return exchange[WorkspaceDetails](ctx, c, http.MethodPost, workspacePath(name)+"/resume", nil)
}

// ForkWorkspace copies a workspace once its earlier code has ended, and returns the copy.
func (c *Client) ForkWorkspace(ctx context.Context, name, copyName string) (WorkspaceDetails, error) {
	return exchange[WorkspaceDetails](ctx, c, http.MethodPost, workspacePath(name)+"/fork", map[string]string{"name": copyName})
}
