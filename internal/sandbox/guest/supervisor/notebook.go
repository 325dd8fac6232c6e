//go:build linux

package supervisor

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/sandbox/wire"
	"sandchain/pkg/event"
)

// errorReserve is the part of wire.MaxOutputBytes that only an error may take.
const errorReserve = 512 << 10

// cellOutput is a display, a value or an error, as a kernel gives it.
type cellOutput struct {
	event.CellOutput
	// DisplayID is set if the kernel may update it, and Update if this is such an update.
	DisplayID string `json:"display_id"`
	Update    bool   `json:"update"`
}

// notebook keeps the displays, values and errors of an execution that asked for them in notebook form, and sends each to
// the host as it comes. One that may be updated is held back until the code's value, its error or its end, so that only
// its last state counts against the limits.
type notebook struct {
	conn           *wire.Conn
	stdout, stderr *capture

	mu       sync.Mutex
	sent     []outputLine
	held     []outputLine
	bytes    int
	leftOut  bool
	finished bool
}

// outputLine is an output as the host gets it, with how much of each stream the host had been sent before.
type outputLine struct {
	line           []byte
	displayID      string
	stdout, stderr int
}

func (n *notebook) add(o cellOutput) {
	clean, ok := wire.CleanOutput(o.CellOutput)
	line, err := jsontext.Marshal(clean)
	next := outputLine{line: append(line, '\n'), displayID: o.DisplayID}

	n.mu.Lock()
	defer n.mu.Unlock()
	at := slices.IndexFunc(n.held, func(h outputLine) bool { return o.Update && h.displayID == o.DisplayID })
	bytes, count := n.bytes+len(next.line), len(n.sent)+len(n.held)+1
	if at >= 0 {
		bytes, count = bytes-len(n.held[at].line), count-1
	}
	maxBytes, maxCount := wire.MaxOutputBytes, wire.MaxOutputs
	if o.Type != event.OutputError {
		maxBytes, maxCount = maxBytes-errorReserve, maxCount-1
	}
	switch {
	case n.finished:
		return
	case !ok || err != nil || bytes > maxBytes || count > maxCount:
		n.leftOut = true
		return
	case at >= 0:
		n.held[at] = next
	case o.Type != event.OutputDisplay:
		n.send(append(n.held, next)...)
		n.held = nil
	case o.DisplayID != "":
		n.held = append(n.held, next)
	default:
		n.send(next)
	}
	n.bytes = bytes
}

func (n *notebook) send(outputs ...outputLine) {
	for _, o := range outputs {
		o.stdout, o.stderr = n.stdout.sentBytes(), n.stderr.sentBytes()
		n.sent = append(n.sent, o)
		_ = sendChunks(n.conn, wire.KindOutput, o.line) // The execution outlives its connection.
	}
}

// finish sends what was held back, and reports whether anything was left out. Whatever is added later is dropped.
func (n *notebook) finish() (leftOut bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.send(n.held...)
	n.held, n.finished = nil, true
	return n.leftOut
}

// replay sends the outputs and both streams again, in their first order. It may be called only after finish.
func (n *notebook) replay(conn *wire.Conn) (err error) {
	var last outputLine
	for _, o := range n.sent {
		err = cmp.Or(err,
			sendChunks(conn, wire.KindStdout, n.stdout.head[last.stdout:o.stdout]),
			sendChunks(conn, wire.KindStderr, n.stderr.head[last.stderr:o.stderr]),
			sendChunks(conn, wire.KindOutput, o.line))
		last = o
	}
	return errors.Join(err, n.stdout.replayFrom(conn, last.stdout), n.stderr.replayFrom(conn, last.stderr))
}
