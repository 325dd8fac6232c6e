package sandbox

// This file defines what can be done in a sandbox beside its executions: processes, files by their paths, and ports.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"sandchain/pkg/event"
)

const (
	// MaxProcesses bounds the processes that StartProcess has started in one sandbox, and that still run.
	MaxProcesses = 64
	// MaxStreams bounds the calls of Live that are under way on one connection.
	MaxStreams = 256
	// MaxEntries bounds a list of files.
	MaxEntries = 20_000
)

// Live is the part of a Sandbox whose methods may be called at once, and while code runs. Each call is a stream of its
// own, so one that stalls holds up no other. An error that is a *Refusal leaves the sandbox as it was.
//
// A relative path starts at the working folder.
type Live interface {
	// Done is closed when the connection has ended.
	Done() <-chan struct{}
	Status(ctx context.Context) (Status, error)
	// EndContext kills a context's interpreter, if it has one.
	EndContext(ctx context.Context, language, name string) error

	// StartProcess refuses an ID that it has seen. The process outlives the connection.
	StartProcess(ctx context.Context, p Process) (pid int, err error)
	// ServeProcess makes a process's connections with dial, which may be nil, and returns nil once the process has ended.
	ServeProcess(ctx context.Context, id string, dial DialFunc) error
	// FollowProcess gives each piece of a process's output, from an offset, and returns nil once the process has ended.
	FollowProcess(ctx context.Context, id string, offset int64, each func(Output) error) error
	ControlProcess(ctx context.Context, id string, c Control) error
	// ProcessOutcome returns what a process has done so far. Its status is pending while it runs.
	ProcessOutcome(ctx context.Context, id string) (Outcome, error)

	// ReadFile gives a regular file's bytes, up to the limit on one file.
	ReadFile(ctx context.Context, path string) (io.ReadCloser, error)
	// WriteFile makes the folders above the file too.
	WriteFile(ctx context.Context, path string, size int64, content io.Reader) (Entry, error)
	// SetAttributes replaces a file's Entry.Attributes.
	SetAttributes(ctx context.Context, path string, attributes map[string]string) (Entry, error)
	MakeFolder(ctx context.Context, path string) (Entry, error)
	Stat(ctx context.Context, path string) (Entry, error)
	// List gives what is below a folder, down to depth levels.
	List(ctx context.Context, path string, depth int) ([]Entry, error)
	Move(ctx context.Context, from, to string) (Entry, error)
	// Remove deletes a folder with all that it holds.
	Remove(ctx context.Context, path string) error
	// Watch calls each with a zero Change once it is watching a folder, and then with every change, until ctx ends.
	Watch(ctx context.Context, path string, recursive bool, each func(Change) error) error
	// StartWatcher is Watch for a caller who will come back for the changes. The sandbox keeps them under id.
	StartWatcher(ctx context.Context, id, path string, recursive bool) error
	// TakeChanges returns the oldest changes that a watcher has kept, and has it forget them.
	TakeChanges(ctx context.Context, id string) ([]Change, error)
	EndWatcher(ctx context.Context, id string) error

	// DialPort connects to a server on the sandbox's loopback. ctx bounds only the dialling.
	DialPort(ctx context.Context, port int) (net.Conn, error)
}

// DialFunc opens a connection that code asks for through its proxy.
type DialFunc = func(ctx context.Context, host string, port int) (net.Conn, error)

// Status is what a sandbox says of itself.
type Status struct {
	// Synced is set once a Run or a Save has put the stored files in the working folder.
	Synced bool
	// MemoryBytes includes DiskBytes, which is what the working folder holds.
	MemoryBytes, DiskBytes int64
	// CPU and OutputBytes are totals: the time of all the code, and what StartProcess's processes have printed.
	CPU         time.Duration
	OutputBytes int64
}

// Process is a program to start.
type Process struct {
	ID   string
	Argv []string
	Dir  string
	Env  map[string]string
	// Terminal, if set, gives it a terminal in the place of pipes. All its output is then stdout.
	Terminal *event.TerminalSize
	// NoInput has it find its input at an end.
	NoInput bool
	// Timeout, if set, is when it is killed.
	Timeout time.Duration
	// Network gives it a proxy, which ServeProcess serves. Authority and MemoryBytes are as in Execution.
	Network     bool
	Authority   []byte
	MemoryBytes int64
}

// Control is something to do to a running process, in the order of its fields.
type Control struct {
	Terminal   *event.TerminalSize `json:",omitempty"`
	Input      []byte              `json:",omitempty"`
	CloseInput bool                `json:",omitempty"`
	// Signal is a name such as SIGTERM. It goes to the process's group.
	Signal string `json:",omitempty"`
}

// What a sandbox tells of processes and files is given to users as it is.
type (
	// Output is a piece of what a process has printed.
	Output = event.ProcessOutput
	// Entry describes a file, a folder or a link.
	Entry = event.Entry
	// Change is something that happened in a watched folder.
	Change = event.Change
)

// Cause says why a sandbox refused a request.
type Cause string

// The causes.
const (
	NotFound    Cause = "not found"
	Exists      Cause = "exists"
	Conflict    Cause = "conflict"
	Denied      Cause = "denied"
	Invalid     Cause = "invalid"
	TooMany     Cause = "too many"
	TooLarge    Cause = "too large"
	NoSpace     Cause = "no space"
	Unreachable Cause = "unreachable"
)

// Refusal is a sandbox's answer to a request that it cannot meet. Its reason is fit for a user.
type Refusal struct {
	Cause  Cause
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// Errorf returns a *Refusal with this cause.
func (c Cause) Errorf(format string, args ...any) error {
	return &Refusal{Cause: c, Reason: fmt.Sprintf(format, args...)}
}

// CauseOf returns the cause of a *Refusal, and "" for any other error.
func CauseOf(err error) Cause {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r.Cause
	}
	return ""
}
