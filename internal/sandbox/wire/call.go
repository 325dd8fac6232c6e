// This file defines the requests that have a stream each.

package wire

import "sandchain/internal/sandbox"

// Op names what a Call asks for.
type Op string

// The operations, each with what the runner sends back.
const (
	OpStatus        Op = "status"         // sandbox.Status
	OpWarmUp        Op = "warm up"        // null
	OpEndContext    Op = "end context"    // null
	OpStart         Op = "start"          // the pid
	OpServe         Op = "serve"          // null at once, and null again when the process has ended
	OpFollow        Op = "follow"         // null at once, each sandbox.Output, and an empty one when the process has ended
	OpControl       Op = "control"        // null
	OpOutcome       Op = "outcome"        // (Stdout | Stderr | Stdin)* Result
	OpRead          Op = "read"           // the size, then Data*
	OpWrite         Op = "write"          // null; then, after the host's Data*, sandbox.Entry
	OpMakeFolder    Op = "make folder"    // sandbox.Entry
	OpStat          Op = "stat"           // sandbox.Entry
	OpList          Op = "list"           // each sandbox.Entry, then an empty one
	OpMove          Op = "move"           // sandbox.Entry
	OpRemove        Op = "remove"         // null
	OpWatch         Op = "watch"          // an empty sandbox.Change at once, then each one
	OpSetAttributes Op = "set attributes" // sandbox.Entry
	OpStartWatcher  Op = "start watcher"  // null
	OpTakeChanges   Op = "take changes"   // a list of sandbox.Change
	OpEndWatcher    Op = "end watcher"    // null
	OpDial          Op = "dial"           // null, then the bytes of a TCP connection
)

// Call asks for one operation of sandbox.Live. It has only the fields that the operation needs.
type Call struct {
	Op Op
	// ID names a process or a watcher, or with Language a context.
	ID, Language string            `json:",omitempty"`
	Process      *sandbox.Process  `json:",omitempty"`
	Control      sandbox.Control   `json:",omitzero"`
	Path, To     string            `json:",omitempty"`
	Offset, Size int64             `json:",omitempty"`
	Depth, Port  int               `json:",omitempty"`
	Attributes   map[string]string `json:",omitempty"`
	Recursive    bool              `json:",omitempty"`
}

const (
	// MaxTunnels bounds the connections of one execution or process, and MaxOpenTunnels those that a sandbox has open at once.
	MaxTunnels     = 4096
	MaxOpenTunnels = 64
)

// Tunnel asks the host for a TCP connection.
type Tunnel struct {
	// Owner is the id of the execution or the process that wants it.
	Owner   string
	Address string
}
