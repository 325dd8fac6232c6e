package rest

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/service"
	"sandchain/pkg/event"
)

type runs struct{ *service.Service }

func (h runs) mount(v1 gin.IRoutes) {
	v1.POST("/events", api.Handle(h.postEvent))
	v1.GET("/runs", listOf(h.Runs.List))
	v1.GET("/runs/:run", h.onRun(func(c *gin.Context, run service.Run) error { return h.writeRun(c, http.StatusOK, run) }))
	v1.GET("/runs/:run/events", h.onRun(h.stream))
	v1.GET("/runs/:run/events/:event", api.Handle(h.eventData))
	v1.POST("/runs/:run/cancel", h.onRun(h.cancel))
}

// onRun finds the run that the path names, and passes it to handler.
func (h runs) onRun(handler func(*gin.Context, service.Run) error) gin.HandlerFunc {
	return api.Handle(func(c *gin.Context) error {
		run, err := h.Runs.Get(c.Request.Context(), auth.Caller(c), c.Param("run"))
		if err != nil {
			return service.WithRemedy(err, "its id is in the Location header of the reply to POST /v1/events")
		}
		return handler(c, run)
	})
}

// progress is how far a run has come. Once it is done, the member "result" follows.
type progress struct {
	Status string `json:"status"`
	Type   string `json:"type,omitempty"`
}

// writeWithResult fills in p, which is part of view, and writes view with the data of the event that ended the run.
func writeWithResult(ctx context.Context, w io.Writer, runs *service.Runs, result *service.Event, view any, p *progress) error {
	if *p = (progress{Status: "running"}); result == nil {
		return api.WriteObject(w, view)
	}
	*p = progress{Status: "done", Type: result.Type}
	return api.WriteWithMember(w, view, "result", func() error { return runs.WriteData(ctx, w, *result) })
}

func (h runs) writeRun(c *gin.Context, status int, run service.Run) error {
	view := &struct {
		ID string `json:"id"`
		progress
		Conversation string    `json:"conversation,omitempty"`
		Workspace    string    `json:"workspace,omitempty"`
		CreatedAt    time.Time `json:"created_at"`
		EventsURL    string    `json:"events_url"`
	}{ID: run.ID, Workspace: run.Workspace, CreatedAt: run.CreatedAt, EventsURL: "/v1/runs/" + run.ID + "/events"}
	if run.IsChat() {
		view.Conversation = run.Workspace
	}
	return api.StreamJSON(c, status, func(w io.Writer) error {
		result, done, err := h.Runs.Result(c.Request.Context(), run)
		if err != nil {
			return err
		}
		ending := &result
		if !done {
			ending = nil
		}
		return writeWithResult(c.Request.Context(), w, h.Runs, ending, view, &view.progress)
	})
}

// cancel answers 202 while running code is still being stopped, and 200 if the run had already ended.
func (h runs) cancel(c *gin.Context, run service.Run) error {
	if run.Done() {
		return h.writeRun(c, http.StatusOK, run)
	}
	if err := h.Runs.Cancel(c.Request.Context(), run); err != nil {
		return err
	}
	return h.writeRun(c, http.StatusAccepted, run)
}

// eventData serves the target of a dataref: the attribute by which a published event points at data that it does not carry.
func (h runs) eventData(c *gin.Context) error {
	e, err := h.Runs.Event(c.Request.Context(), auth.Caller(c), c.Param("run"), c.Param("event"))
	if err != nil {
		return service.WithRemedy(err, "use the dataref of a published event as it is")
	}
	return h.writeData(c, http.Header{}, e)
}

// stream sends a run's events as server-sent events. A client that lost its connection names the last that it got.
func (h runs) stream(c *gin.Context, run service.Run) error {
	after, err := strconv.ParseInt(cmp.Or(c.GetHeader("Last-Event-ID"), c.Query("after"), "0"), 10, 64)
	if err != nil || after < 0 || after > run.LastSeq() {
		return service.Invalid.Errorf("Last-Event-ID must be the id of one of this run's events, a number from 1 to %d", run.LastSeq())
	}
	if run.Done() && after == run.LastSeq() {
		c.Status(http.StatusNoContent) // This tells an EventSource not to connect again.
		return nil
	}
	ctx, stream := c.Request.Context(), api.OpenEventStream(c)
	defer stream.Close()
	out := bufio.NewWriter(stream)
	return h.Runs.Follow(ctx, auth.Caller(c), run, after, func(events []service.Event) error {
		for _, e := range events {
			fmt.Fprintf(out, "id: %d\nevent: %s\ndata: ", e.Seq, strings.TrimPrefix(e.Type, event.Prefix))
			if err := h.Runs.WriteData(ctx, out, e); err != nil {
				return err
			}
			_, _ = out.WriteString("\n\n")
		}
		return cmp.Or(out.Flush(), stream.Heartbeat())
	})
}
