package api

import (
	"io"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
)

const (
	// HeartbeatEvery is how long a stream may be silent before proxies and clients might take it for dead.
	HeartbeatEvery = 15 * time.Second
	// writeTimeout is how long a client may leave its stream unread.
	writeTimeout = time.Minute
)

// EventStream is a response made of server-sent events.
type EventStream struct {
	writer     gin.ResponseWriter
	controller *http.ResponseController
	lastWrite  time.Time
}

// OpenEventStream sends the response's headers. The caller must Close the stream.
func OpenEventStream(c *gin.Context) *EventStream {
	c.Header("Content-Type", "text/event-stream")
	c.Header("Cache-Control", "no-store")
	c.Header("X-Accel-Buffering", "no")
	c.Writer.Flush()
	return &EventStream{writer: c.Writer, controller: http.NewResponseController(c.Writer), lastWrite: time.Now()}
}

// Write sends p at once.
func (s *EventStream) Write(p []byte) (int, error) {
	s.lastWrite = time.Now()
	_ = s.controller.SetWriteDeadline(s.lastWrite.Add(writeTimeout))
	defer s.writer.Flush()
	return s.writer.Write(p)
}

// Heartbeat sends a comment, if the stream has been silent for long.
func (s *EventStream) Heartbeat() (err error) {
	if time.Since(s.lastWrite) >= HeartbeatEvery {
		_, err = io.WriteString(s, ": still running\n\n")
	}
	return err
}

// Close lifts the stream's deadline from its connection, which may serve another request.
func (s *EventStream) Close() { _ = s.controller.SetWriteDeadline(time.Time{}) }
