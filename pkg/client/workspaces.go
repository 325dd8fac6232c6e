package client

import (
	"time"

	"sandchain/pkg/event"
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

// Context is one of a workspace's interpreters. An empty Name is its language's default one.
type Context struct {
	Language string `json:"language"`
	Name     string `json:"name"`
	// LastExecution is the id of the latest code that it ran.
	LastExecution string `json:"last_execution_id"`
}

// Process is a program that was started in a workspace.
type Process struct {
	// ID is the same in a fork of the workspace. ExecutionID names its own action on record.
	ID          string    `json:"id"`
	ExecutionID string    `json:"execution_id"`
	PID         int       `json:"pid"`
	Argv        []string  `json:"argv"`
	Dir         string    `json:"cwd,omitempty"`
	Terminal    bool      `json:"terminal"`
	Label       string    `json:"label,omitempty"`
	StartedAt   time.Time `json:"started_at"`
	// Status is pending until it has ended. It then has a Result.
	Status event.Status  `json:"status"`
	Result *event.Result `json:"result,omitempty"`
}

// Link opens one port of one workspace, with no key.
type Link struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}
