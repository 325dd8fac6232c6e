package function

import (
	"sync"
	"time"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// Progress is what a step shows the user before it commits: printed output, draft text and notes.

const (
	// flushAfter is how long progress gathers before it is logged. A step that is quicker logs it with its commit.
	flushAfter = 50 * time.Millisecond
	// maxProgressBytes caps the text that one step streams, and maxPieces the events that carry it.
	maxProgressBytes  = 4 << 20
	maxProgressEvents = 20_000
)

// progressItem is a progress event that is not yet logged: either text that can grow, or data that is whole.
type progressItem struct {
	eventType, subject string
	execution, stream  string
	text               []byte
	data               any
}

func (p progressItem) streamed() bool { return p.text != nil }

func (p progressItem) event() (e store.Event, err error) {
	switch {
	case p.streamed() && p.eventType == event.CodeOutput:
		p.data = event.Output{ExecutionID: p.execution, Stream: p.stream, Text: string(p.text)}
	case p.streamed():
		p.data = event.Delta{Text: string(p.text)}
	case p.data == nil:
		p.data = struct{}{}
	}
	e = store.Event{Type: p.eventType, Subject: p.subject}
	e.Data, err = jsontext.Marshal(p.data)
	return e, err
}

// progressBuffer logs a step's live events in batches, in order, without ever making the step wait.
type progressBuffer struct {
	save func([]store.Event) error

	saving sync.Mutex // held from taking a batch until it is logged
	mu     sync.Mutex
	queue  []progressItem
	bytes  int
	pieces int
	timer  *time.Timer
	closed bool
}

func (p *progressBuffer) add(next progressItem) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bytes += len(next.text); p.closed || next.streamed() && (len(next.text) == 0 || p.bytes > maxProgressBytes || p.pieces >= maxProgressEvents) {
		return
	}
	if last := len(p.queue) - 1; last >= 0 && next.streamed() && p.queue[last].streamed() && p.queue[last].stream == next.stream {
		p.queue[last].text = append(p.queue[last].text, next.text...)
		return
	}
	p.queue = append(p.queue, next)
	p.pieces++
	if p.timer == nil {
		p.timer = time.AfterFunc(flushAfter, p.flush)
	}
}

func (p *progressBuffer) flush() {
	p.saving.Lock()
	defer p.saving.Unlock()
	if batch := p.take(false); len(batch) > 0 {
		_ = p.save(batch) // The step's own events repeat all that matters, and its commit reports a store that is down.
	}
}

// close returns what has not been logged, and drops all that comes later.
func (p *progressBuffer) close() []store.Event {
	p.saving.Lock()
	defer p.saving.Unlock()
	return p.take(true)
}

func (p *progressBuffer) take(last bool) []store.Event {
	p.mu.Lock()
	queue := p.queue
	if p.timer != nil {
		p.timer.Stop()
	}
	p.queue, p.timer, p.closed = nil, nil, p.closed || last
	p.mu.Unlock()
	var batch []store.Event
	for _, next := range queue {
		if e, err := next.event(); err == nil {
			batch = append(batch, e)
		}
	}
	return batch
}
