// Package sandbox defines the interface between Sandchain and the isolated environments that run untrusted code. A
// caller claims a Sandbox from a Backend, calls Run on it, and releases it. The back ends are runsc, for one machine,
// and agentsandbox, for Kubernetes.
//
// A sandbox is warm (started, in a pool, never used), then claimed (reserved by one owner, under a name), then
// released (destroyed). It never returns to the pool. Whatever a sandbox sends is untrusted input: an implementation
// checks and bounds it before it appears in any value of this package.
package sandbox

import (
	"context"
	"errors"
	"io"
	"time"

	"sandchain/pkg/event"
)

var (
	// ErrGone means that no sandbox is held under the name, or that it has no memory of the execution.
	ErrGone = errors.New("the sandbox is gone")
	// ErrDisconnected means that a call of Live was cut off: the sandbox was paused, was released, or has died.
	ErrDisconnected = errors.New("the connection to the sandbox ended")
	// ErrNotStarted marks a failure of Run from before the code was sent: the code certainly did not run.
	ErrNotStarted = errors.New("the code was not started")
	// ErrNoSpace, means that the host has no space for a snapshot or, from Blobs.Save, for one file. An execution goes on without it.
	ErrNoSpace = errors.New("the server's disk has no space for it")
)

// Backend hands out sandboxes. Its methods may be called at once from many goroutines.
type Backend interface {
	// Claim returns the live sandbox held under name. If there is none, or it has died, Claim takes a warm
	// one, queueing for it until ctx ends. A name is a DNS label.
	Claim(ctx context.Context, name string) (Sandbox, error)
	// ClaimImage is Claim for a sandbox of one of the Images. A sandbox of another image that is held under name is
	// released first.
	ClaimImage(ctx context.Context, name, image string) (Sandbox, error)
	// Images lists the images. The first is the default, which Claim uses. StandardImage is always among them.
	Images() []string
	// Attach returns the live sandbox held under name, or ErrGone. Unlike Claim, it never takes a new one.
	Attach(ctx context.Context, name string) (Sandbox, error)
	// Release destroys the sandbox held under name, if any, without waiting for the teardown.
	Release(ctx context.Context, name string) error
	// Claims lists the names in use.
	Claims(ctx context.Context) ([]string, error)
	// Full reports whether some waiting Claim can only be met by a Release.
	Full(ctx context.Context) bool
	// Ready returns nil if code can run, and otherwise says why not.
	Ready(ctx context.Context) error
	// Close frees all that this process holds.
	Close() error
}

// Sandbox is a connection to one claimed sandbox. Of the methods that are not Live's, it serves one call at a time.
type Sandbox interface {
	Live
	// ID names the sandbox to an operator.
	ID() string
	// RootDigest identifies its root file system, as the back end (not the sandbox) knows it.
	RootDigest() string
	// Run brings the working folder into line with e.Files, writes the code to the history folder, runs that file,
	// and saves what it made. It refuses an ID that it has seen. When ctx ends, the code is interrupted, and
	// Run still returns its Outcome, as cancelled. Run returns in bounded time whatever the sandbox does.
	// After an error the sandbox is fit only for release.
	Run(ctx context.Context, e Execution) (Outcome, error)
	// Save is Run with no code: it brings the working folder into line with files, and saves what has changed there.
	Save(ctx context.Context, files FileSet, blobs Blobs) (Outcome, error)
	// Recall returns the Outcome of an execution whose Run was cut off, waiting for it if need be, or ErrGone.
	Recall(ctx context.Context, e Execution) (Outcome, error)
	// Archive copies a file of the audit record, such as a result, to the sandbox's history folder.
	Archive(ctx context.Context, name string, data []byte) error
	// Close drops the connection. The claim stays.
	Close() error
}

// Execution is one piece of code to run, with its access to files, output and the network.
type Execution struct {
	ID      string
	Code    []byte
	Meta    []byte // copied to history/ID.meta.json
	Timeout time.Duration
	// Language is a name from language.Canonical; empty means Python. With Context, it picks the interpreter, which
	// starts at its first use. The code's file is history/ID, with the language's extension.
	Language, Context string
	// Env holds environment variables for this execution alone.
	Env map[string]string
	// Seed, in hex, is given to Python's random generators if this is the first code in its interpreter, or the first
	// since a fork, or if Reseed is set.
	Seed   string
	Reseed bool
	// Authority, if set, is a certificate in PEM that the code's TLS clients are to trust, beside the image's own.
	Authority []byte
	// MemoryBytes, if set, takes the place of Limits.MemoryBytes until the next execution.
	MemoryBytes int64
	// Files is all that the working folder should hold. Only those that it lacks are opened.
	Files FileSet
	Blobs Blobs
	// Output, if set, is given valid UTF-8 as it is printed, up to the output limit of each stream.
	// It must not block, and is not called once Run has returned.
	Output func(stream, text string)
	// Notebook asks for the Outcome's Outputs, as in event.CodeRequest. Show, if set, is then given each display and value
	// as it comes, on the same terms as Output.
	Notebook bool
	Show     func(event.CellOutput)
	// Dial, if set, opens the connections that the code asks for through its proxy.
	Dial DialFunc
}

// Blobs keeps the bytes of files.
type Blobs interface {
	Open(ctx context.Context, sha256 string) (io.ReadCloser, error)
	// Save stores all that r gives, and returns its digest and size.
	Save(ctx context.Context, r io.Reader) (sha256 string, size int64, err error)
}

// Outcome is what an execution did. The fields shared with event.Result mean the same.
type Outcome struct {
	Status    event.Status // ok, error, timeout, out_of_memory or cancelled
	Reason    string
	Limit     string
	ExitCode  int
	Stdout    string
	Stderr    string
	Stdin     string
	Truncated bool
	Displays  []event.Display
	// Outputs has an error only if the code raised one.
	Outputs        []event.CellOutput
	ExecutionCount int
	// Changed lists the files made or changed, already saved to Blobs; Removed, those of Files that are gone.
	Changed []File
	Removed []string
	// Touched lists the changes that have no bytes to save: new or changed empty folders and links, and files of which
	// only the executable bit changed. Apply Removed first: a name that changed its type is in it too.
	Touched []File
	// Fresh is set when this was the first code that its context's interpreter ran.
	Fresh bool
	// Reseeded is set when an interpreter that was not fresh took the execution's seed.
	Reseeded bool
	Duration time.Duration
	// Activity is nil if the back end cannot trace. It is the one field that is also set with an error.
	Activity *event.Activity
}
