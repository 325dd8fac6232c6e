package store

import (
	"context"
	"sync"
	"time"
)

// Watches let a reader wait for a run to change without polling fast. A write announces topics, such as "log/RUN", once it commits.

// pollEvery bounds how late a watcher learns of a change that was not announced to its process.
const pollEvery = time.Second

// watchers tells the watchers in this process of committed changes.
type watchers struct {
	mu     sync.Mutex
	topics map[string]map[*Watch]struct{}
}

func newWatchers() *watchers { return &watchers{topics: map[string]map[*Watch]struct{}{}} }

func logTopic(runID string) string  { return "log/" + runID }
func stopTopic(runID string) string { return "stop/" + runID }

// Watch wakes its holder when something may have changed. Make it before reading, so that nothing is missed.
type Watch struct {
	hub   *watchers
	topic string
	woken chan struct{}
}

// WatchLog watches for new events in a run.
func (s *Events) WatchLog(runID string) *Watch { return s.watches.watch(logTopic(runID)) }

// WatchStop watches for a run's cancellation or end.
func (s *Events) WatchStop(runID string) *Watch { return s.watches.watch(stopTopic(runID)) }

func (h *watchers) watch(topic string) *Watch {
	w := &Watch{hub: h, topic: topic, woken: make(chan struct{}, 1)}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.topics[topic] == nil {
		h.topics[topic] = map[*Watch]struct{}{}
	}
	h.topics[topic][w] = struct{}{}
	return w
}

func (h *watchers) announce(topics ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, topic := range topics {
		for w := range h.topics[topic] {
			select {
			case w.woken <- struct{}{}:
			default:
			}
		}
	}
}

// Wait returns nil when it is time to read again, which is at least once a second, or else ctx's error.
func (w *Watch) Wait(ctx context.Context) error {
	poll := time.NewTimer(pollEvery)
	defer poll.Stop()
	select {
	case <-w.woken:
	case <-poll.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Close ends the watch.
func (w *Watch) Close() {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	delete(w.hub.topics[w.topic], w)
	if len(w.hub.topics[w.topic]) == 0 {
		delete(w.hub.topics, w.topic)
	}
}
