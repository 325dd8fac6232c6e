package local

import (
	"cmp"
	"fmt"
	"io"
	"sync"
)

// state is one of three things: work under way, an endpoint that is ready, or a failure.
type state struct {
	// doing completes the sentence "still ...". Work that is brief is worth waiting for.
	doing string
	brief bool

	baseURL, apiKey, model string

	err error
}

// status carries the background work's state to callers of Endpoint, and its progress to a person.
type status struct {
	progress io.Writer

	mu      sync.Mutex
	state   state
	changed chan struct{}
}

func newStatus(progress io.Writer) *status {
	return &status{progress: cmp.Or(progress, io.Discard), state: state{doing: "starting", brief: true}, changed: make(chan struct{})}
}

// get returns the state, and a channel that is closed when it is replaced.
func (s *status) get() (state, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state, s.changed
}

func (s *status) set(next state) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.state, s.changed = next, make(chan struct{})
}

// begin announces work that takes long.
func (s *status) begin(format string, args ...any) {
	doing := fmt.Sprintf(format, args...)
	s.say("Local model: %s", doing)
	s.set(state{doing: doing})
}

func (s *status) say(format string, args ...any) { fmt.Fprintf(s.progress, format+"\n", args...) }
