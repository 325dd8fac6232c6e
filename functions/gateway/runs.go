package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/store"
)

// runView is followed by the member "result" once the run is done.
type runView struct {
	ID           string    `json:"id"`
	Status       string    `json:"status"`
	Conversation string    `json:"conversation,omitempty"`
	Workspace    string    `json:"workspace,omitempty"`
	CreatedAt    time.Time `json:"created_at"`
	EventsURL    string    `json:"events_url"`
	Type         string    `json:"type,omitempty"`
}

func (g *Gateway) run(c *gin.Context) (store.Run, error) {
	run, err := g.Store.Runs.Get(c.Request.Context(), tenant(c), c.Param("run"))
	return run, missing(err, "run", c.Param("run"), "its id is in the Location header of the reply to POST /v1/events")
}

func (g *Gateway) writeRun(c *gin.Context, status int, run store.Run) error {
	view := runView{ID: run.ID, Status: "running", Workspace: run.Workspace, CreatedAt: run.CreatedAt, EventsURL: "/v1/runs/" + run.ID + "/events"}
	if run.IsChat() {
		view.Conversation = run.Workspace
	}
	result, err := g.Store.Events.ResultHead(c.Request.Context(), run)
	if errors.Is(err, store.ErrNotFound) {
		return writeJSON(c, status, view)
	}
	if err != nil {
		return err
	}
	view.Status, view.Type = "done", result.Type
	return streamJSON(c, status, func(w io.Writer) error { return g.writeWithResult(c.Request.Context(), w, view, result) })
}

// writeWithResult writes view as a JSON object whose last member, "result", is the data of a run's terminal event.
func (g *Gateway) writeWithResult(ctx context.Context, w io.Writer, view any, result store.EventHead) error {
	return writeWithMember(w, view, "result", func() error { return g.Store.Events.WriteData(ctx, w, result) })
}

func (g *Gateway) getRun(c *gin.Context) error {
	run, err := g.run(c)
	if err != nil {
		return err
	}
	return g.writeRun(c, http.StatusOK, run)
}

// cancelRun answers 202 while running code is still being stopped, and 200 if the run had already ended.
func (g *Gateway) cancelRun(c *gin.Context) error {
	run, err := g.run(c)
	if err != nil {
		return err
	}
	if run.Done() {
		return g.writeRun(c, http.StatusOK, run)
	}
	if err := g.Runtime.Cancel(context.WithoutCancel(c.Request.Context()), run); err != nil {
		return err
	}
	return g.writeRun(c, http.StatusAccepted, run)
}

// getEventData serves the target of a dataref.
func (g *Gateway) getEventData(c *gin.Context) error {
	ctx := c.Request.Context()
	var e store.EventHead
	run, err := g.Store.Runs.Get(ctx, tenant(c), c.Param("run"))
	if err == nil {
		e, err = g.Store.Events.Head(ctx, run, c.Param("event"))
	}
	if err != nil {
		return missing(err, "event", c.Param("event"), "use the dataref of a published event as it is")
	}
	c.Header("Content-Type", "application/json")
	c.Header("Content-Length", strconv.FormatInt(e.Size, 10))
	return g.Store.Events.WriteData(ctx, c.Writer, e)
}
