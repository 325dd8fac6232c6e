package rest

import (
	"fmt"
	"sync"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/encoding/jsontext"
)

// liveStream is a reply of server-sent events that come straight from a sandbox. An error before it is open is an
// ordinary reply, and one after that is its last event.
type liveStream struct {
	c *gin.Context

	mu        sync.Mutex
	events    *api.EventStream // nil unless it is open
	heartbeat *time.Timer
}

func (s *liveStream) open() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = api.OpenEventStream(s.c)
	s.heartbeat = time.AfterFunc(time.Second, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.events != nil && s.events.Heartbeat() == nil {
			s.heartbeat.Reset(time.Second)
		}
	})
	return nil
}

// send sends an event with the given lines before its data.
func (s *liveStream) send(fields string, data any) error {
	encoded, err := jsontext.Marshal(data)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		_, err = fmt.Fprintf(s.events, "%s\ndata: %s\n\n", fields, encoded)
	}
	return err
}

// close returns err if the stream was never opened.
func (s *liveStream) close(err error) error {
	if s.events == nil {
		return err
	}
	if err != nil {
		_ = s.send("event: error", api.Explain(s.c, err)) // The client may be gone.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heartbeat.Stop()
	s.events.Close()
	s.events = nil
	return nil
}
