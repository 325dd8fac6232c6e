package event

// This file defines what a workspace's sandbox tells of its processes and its files.

import "time"

// TerminalSize is a terminal's size in characters.
type TerminalSize struct {
	Columns int `json:"columns"`
	Rows    int `json:"rows"`
}

// ProcessOutput is a piece of what a process has printed.
type ProcessOutput struct {
	// Stream is "stdout" or "stderr". A terminal has only the first.
	Stream string `json:"stream"`
	// Offset counts the bytes of both streams that came before. If it is past the end of the last piece, some were dropped.
	Offset int64  `json:"offset"`
	Data   []byte `json:"data"`
}

// Entry describes a file, a folder or a link in a sandbox.
type Entry struct {
	// Path is absolute.
	Path string `json:"path"`
	// Type is file, folder, link or other.
	Type string `json:"type"`
	Size int64  `json:"size"`
	// Mode holds the permission bits, such as 0o644.
	Mode     uint32    `json:"mode"`
	Modified time.Time `json:"modified"`
	// UID is its owner's. The sandbox's user has 1000.
	UID uint32 `json:"uid"`
	// Target is where a link leads, and TargetType the type of what is there, if anything is.
	Target     string `json:"target,omitempty"`
	TargetType string `json:"target_type,omitempty"`
	// Attributes holds its extended attributes whose names begin with "user.".
	Attributes map[string]string `json:"attributes,omitempty"`
}

// Change is something that happened in a watched folder.
type Change struct {
	// Name is relative to that folder.
	Name string `json:"name"`
	// Type is create, write, remove, rename or chmod. A rename has the old name, and a create follows for the new.
	Type string `json:"type"`
}

// ProcessRequest asks for a program to be started in a workspace.
type ProcessRequest struct {
	// Argv is the program and its arguments. No shell reads them.
	Argv []string `json:"argv"`
	// Dir is where it starts: the working folder, unless it is given.
	Dir string            `json:"cwd,omitempty"`
	Env map[string]string `json:"env,omitempty"`
	// Terminal, if set, gives it a terminal of that size in the place of pipes.
	Terminal *TerminalSize `json:"terminal,omitempty"`
	// Stdin keeps its input open, to be written to. A terminal's always is.
	Stdin bool `json:"stdin,omitempty"`
	// TimeoutSeconds, if set, is when it is killed.
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty"`
	// Label is any text by which to know it in a list.
	Label string `json:"label,omitempty"`
}
