package client

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"sandchain/internal/sandbox/wire"
	"sandchain/pkg/event"
)

// notebook collects the displays, values and errors that the runner (the untrusted process in the sandbox) sends about
// one execution, and notes how much had been printed before each.
type notebook struct {
	stdout, stderr *outputBuffer
	received       int
	line           []byte // the start of an output whose end has not come
	shown          []shown

	mu   sync.Mutex
	live func(event.CellOutput)
}

// shown is an output, with the length of each stream when it came.
type shown struct {
	output         event.CellOutput
	stdout, stderr int
}

func (n *notebook) add(data []byte) error {
	if n.received += len(data); len(data) == 0 || n.received > wire.MaxOutputBytes || len(n.shown) == wire.MaxOutputs {
		return errors.New("the runner sent more outputs than the limit allows, or an empty piece")
	}
	if n.line = append(n.line, data...); !bytes.HasSuffix(data, []byte("\n")) {
		return nil
	}
	var sent event.CellOutput
	err := json.Unmarshal(n.line, &sent)
	output, ok := wire.CleanOutput(sent)
	if err != nil || !ok {
		return fmt.Errorf("the runner sent a malformed output, %.50q", n.line)
	}
	n.line, n.shown = nil, append(n.shown, shown{output, len(n.stdout.text), len(n.stderr.text)})
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.live != nil && output.Type != event.OutputError {
		n.live(output)
	}
	return nil
}

// mute stops the calls of live.
func (n *notebook) mute() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.live = nil
}

// finish returns the outputs, with the final text of the streams between them.
func (n *notebook) finish(stdout, stderr string) (outputs []event.CellOutput) {
	done := map[*outputBuffer]int{}
	printUpTo := func(stream *outputBuffer, text string, end int) {
		if len(stream.text) > stream.limit && end > stream.keptAtEachEnd() { // Its place was cut out, or follows the cut.
			end = len(text)
		}
		if end > done[stream] {
			outputs = append(outputs, event.CellOutput{Type: event.OutputStream, Name: stream.stream, Text: text[done[stream]:end]})
			done[stream] = end
		}
	}
	for _, s := range n.shown {
		printUpTo(n.stdout, stdout, s.stdout)
		printUpTo(n.stderr, stderr, s.stderr)
		outputs = append(outputs, s.output)
	}
	printUpTo(n.stdout, stdout, len(stdout))
	printUpTo(n.stderr, stderr, len(stderr))
	return outputs
}
