// This file defines the messages between the host and the runner, the process in a sandbox that executes code.

package wire

import (
	"regexp"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

// Version changes whenever a host and a runner of different builds could misread each other.
const Version = 3

// Kind says what a frame holds.
type Kind byte

// From the host.
const (
	KindHello     Kind = 'H' // Hello
	KindSuspend   Kind = 'Z' // empty
	KindProceed   Kind = 'G' // empty
	KindCells     Kind = 'E' // empty
	KindCall      Kind = 'Q' // Call
	KindList      Kind = 'L' // PartDigests of the files that the host wants
	KindSave      Kind = 'V' // empty
	KindRemove    Kind = 'X' // a file's name
	KindPut       Kind = 'P' // sandbox.File, then its body
	KindSync      Kind = 'S' // empty
	KindRun       Kind = 'R' // Run
	KindRecall    Kind = 'C' // an execution's id
	KindInterrupt Kind = 'I' // an execution's id
	KindArchive   Kind = 'A' // a name, a NUL, the bytes
)

// From the runner.
const (
	KindSuspended Kind = 'z' // empty
	KindTunnel    Kind = '(' // Tunnel
	KindHeld      Kind = 'h' // sandbox.File
	KindWelcome   Kind = 'w' // Welcome
	KindSynced    Kind = 's' // after a List, the number of each part that was left out as equal
	KindStdout    Kind = 'o' // bytes
	KindStderr    Kind = 'e' // bytes
	KindStdin     Kind = 'i' // bytes
	KindDisplay   Kind = 'd' // a media type, a NUL, the text
	KindOutput    Kind = 'u' // a piece of a line of JSON: an event.CellOutput that is no stream
	KindRemoved   Kind = 'x' // a file's name
	KindFile      Kind = 'f' // sandbox.File with no digest, then its body
	KindTouched   Kind = 't' // sandbox.File with no size or digest
	KindResult    Kind = 'r' // Result
)

// From either side.
const (
	KindSession Kind = 'm' // one frame of yamux
	KindData    Kind = '.' // part of a file's body
	KindReply   Kind = 'y' // JSON, of a type that depends on the request
	KindRefused Kind = 'n' // sandbox.Refusal
)

// Bounds on one execution's reply, beside those of sandbox.Limits.
const (
	MaxDisplays     = 100
	MaxDisplayBytes = MaxReplyBytes - 64 // all together
	MaxReasonBytes  = 2000
)

var displayType = regexp.MustCompile(`^(text/(html|markdown|latex)|application/json|application/vnd\.(plotly|vega|vegalite)\.v\d{1,3}[+.]json)$`)

// IsDisplayType reports whether a display may have this media type: text, JSON, or the JSON of a chart.
func IsDisplayType(mediaType string) bool { return displayType.MatchString(mediaType) }

// The names of the limits, as in event.Result.
const (
	LimitTime      = "time"
	LimitMemory    = "memory"
	LimitCPU       = "cpu"
	LimitProcesses = "processes"
	LimitDisk      = "disk"
	LimitOutput    = "output"
)

// Hello starts the handshake. It carries what must differ between sandboxes restored from the same checkpoint.
type Hello struct {
	Version int
	ID      string
	Limits  sandbox.Limits
	Entropy []byte
	// SkipWarmUp says that code is already waiting, so that a warm-up run would only delay it.
	SkipWarmUp bool `json:"Hurry"`
	// Fork says that the sandbox is a copy of a workspace's, so that its interpreters need new seeds.
	Fork bool `json:",omitempty"`
}

// Welcome ends the handshake.
type Welcome struct {
	Version int
	Now     time.Time
	// HoldsFiles is set if List would give any.
	HoldsFiles bool
}

// Run asks for an execution.
type Run struct {
	ID      string
	Code    []byte
	Meta    []byte
	Timeout time.Duration
	Network bool
	// These are as in sandbox.Execution.
	Language, Context string            `json:",omitempty"`
	Env               map[string]string `json:",omitempty"`
	Seed              string            `json:",omitempty"`
	Reseed            bool              `json:",omitempty"`
	Notebook          bool              `json:",omitempty"`
	Authority         []byte            `json:",omitempty"`
	// MemoryBytes, if set, takes the place of the limit in Hello until the next Run.
	MemoryBytes int64
}

// Result ends the reply to a Run, a Recall, a Save or the Call for a process's outcome.
type Result struct {
	ID       string
	Status   event.Status
	Reason   string
	Limit    string
	ExitCode int
	Fresh    bool
	Reseeded bool `json:",omitempty"`
	Duration time.Duration
	// ExecutionCount is as in event.Result.
	ExecutionCount int `json:",omitempty"`
}

// PartDigestBytes is the length of each digest in a List.
const PartDigestBytes = 16

// PartDigests joins the digests of a sandbox.FileSet's parts. With them a host that has just connected learns how the
// runner's files differ from its own, without being sent them all.
func PartDigests(parts [256]*sandbox.FileNode) (digests []byte) {
	for _, part := range parts {
		digest := part.Digest()
		digests = append(digests, digest[:PartDigestBytes]...)
	}
	return digests
}

// TailBytes is how much of a stream's end the runner sends after the first limit bytes of it.
func TailBytes(limit int) int { return limit/2 + 1 }
