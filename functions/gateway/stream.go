package gateway

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/store"
	"sandchain/pkg/event"
)

const (
	heartbeatEvery = 15 * time.Second
	// writePause is how long a client may leave its stream unread.
	writePause = time.Minute
)

func (g *Gateway) streamRun(c *gin.Context) error {
	run, err := g.run(c)
	if err != nil {
		return err
	}
	after, err := strconv.ParseInt(cmp.Or(c.GetHeader("Last-Event-ID"), c.Query("after"), "0"), 10, 64)
	if err != nil || after < 0 || after > run.LastSeq() {
		return badRequest("Last-Event-ID must be the id of one of this run's events, a number from 1 to %d", run.LastSeq())
	}
	if run.Done() && after == run.LastSeq() {
		c.Status(http.StatusNoContent) // This tells an EventSource not to connect again.
		return nil
	}
	stream := openStream(c)
	defer stream.close()
	out := bufio.NewWriter(stream)
	return g.follow(c, run, after, func(events []store.EventHead) error {
		if len(events) == 0 {
			return stream.send("")
		}
		for _, e := range events {
			fmt.Fprintf(out, "id: %d\nevent: %s\ndata: ", e.Seq, strings.TrimPrefix(e.Type, event.Prefix))
			if err := g.Store.Events.WriteData(c.Request.Context(), out, e); err != nil {
				return err
			}
			_, _ = out.WriteString("\n\n")
		}
		return out.Flush()
	})
}

// follow hands fn a run's events after seq, up to the terminal one. It calls fn at least once a second, with no
// events if there are none, and stops early if the client leaves, its key is revoked, or the server stops.
func (g *Gateway) follow(c *gin.Context, run store.Run, seq int64, fn func([]store.EventHead) error) error {
	ctx, stop := g.untilClosing(c.Request.Context())
	defer stop()
	watch := g.Store.Events.WatchLog(run.ID)
	defer watch.Close()
	for {
		events, err := g.Store.Events.Page(ctx, run, seq)
		if err == nil {
			err = g.stillFollowing(ctx, c, run, len(events))
		}
		if err == nil {
			err = fn(events)
		}
		if err != nil || len(events) > 0 && events[len(events)-1].Terminal {
			return err
		}
		if seq += int64(len(events)); len(events) < store.EventPageSize {
			if err := watch.Wait(ctx); err != nil {
				return err
			}
		}
	}
}

func (g *Gateway) stillFollowing(ctx context.Context, c *gin.Context, run store.Run, events int) error {
	if events == 0 {
		// It may have been deleted with its conversation.
		if _, err := g.Store.Runs.Get(ctx, run.Tenant, run.ID); err != nil {
			return err
		}
	}
	return g.authenticate(c)
}

// eventStream writes server-sent events, and keeps a quiet connection open through proxies.
type eventStream struct {
	writer     gin.ResponseWriter
	controller *http.ResponseController
	lastWrite  time.Time
}

func openStream(c *gin.Context) *eventStream {
	c.Header("Content-Type", "text/event-stream")
	c.Header("Cache-Control", "no-store")
	c.Header("X-Accel-Buffering", "no")
	c.Writer.Flush()
	return &eventStream{writer: c.Writer, controller: http.NewResponseController(c.Writer), lastWrite: time.Now()}
}

// send writes text, or with none a comment if one is due.
func (s *eventStream) send(text string) error {
	if text == "" && time.Since(s.lastWrite) < heartbeatEvery {
		return nil
	}
	_, err := s.Write([]byte(cmp.Or(text, ": still running\n\n")))
	return err
}

// Write sends p at once.
func (s *eventStream) Write(p []byte) (int, error) {
	s.lastWrite = time.Now()
	_ = s.controller.SetWriteDeadline(s.lastWrite.Add(writePause))
	defer s.writer.Flush()
	return s.writer.Write(p)
}

func (s *eventStream) close() { _ = s.controller.SetWriteDeadline(time.Time{}) }
