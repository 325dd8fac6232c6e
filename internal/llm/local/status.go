package local

import (
	"cmp"
	"fmt"
	"io"
	"sync"
)

// state is the local model server's state: starting up (activity is set), ready (baseURL is set) or failed (err is
// set).
type state struct {
	// activity completes the sentence "still ...". If brief is set, callers wait for it to end; otherwise they get an
	// error at once.
	activity string
	brief    bool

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
	return &status{progress: cmp.Or(progress, io.Discard), state: state{activity: "starting", brief: true}, changed: make(chan struct{})}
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

// begin prints and records the start of a long activity, such as a download.
func (s *status) begin(format string, args ...any) {
	activity := fmt.Sprintf(format, args...)
	s.printf("Local model: %s", activity)
	s.set(state{activity: activity})
}

func (s *status) printf(format string, args ...any) { fmt.Fprintf(s.progress, format+"\n", args...) }
