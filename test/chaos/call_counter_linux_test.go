package chaos

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// callCounter counts how often each piece of code has run, apart from the record: the code calls it first.
type callCounter struct {
	url string
	// Env lets sandboxes reach it.
	Env string

	mu    sync.Mutex
	calls map[string]int
	gate  chan struct{}
	held  int
}

func newCallCounter(t *testing.T) *callCounter {
	w := &callCounter{calls: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		w.calls[r.URL.Path[1:]]++
		gate := w.gate
		w.held++
		w.mu.Unlock()
		if gate != nil {
			select {
			case <-gate:
			case <-r.Context().Done():
			}
		}
	}))
	t.Cleanup(server.Close)
	w.url, w.Env = server.URL, "SANDCHAIN_ALLOWED_DOMAINS="+strings.TrimPrefix(server.URL, "http://")
	return w
}

// code returns Python that calls the counter under a name, and then runs rest.
func (w *callCounter) code(name, rest string) string {
	return fmt.Sprintf("import urllib.request\nurllib.request.urlopen('%s/%s').close()\n%s", w.url, name, rest)
}

func (w *callCounter) count(name string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.calls[name]
}

// hold stops code in mid-run, from now until release is called.
func (w *callCounter) hold() (release func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	gate := make(chan struct{})
	w.gate, w.held = gate, 0
	return func() { close(gate) }
}

// holding counts the calls since hold.
func (w *callCounter) holding() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.held
}
