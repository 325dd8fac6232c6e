package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/store"
)

type runView struct {
	ID           string          `json:"id"`
	Status       string          `json:"status"`
	Conversation string          `json:"conversation,omitempty"`
	Workspace    string          `json:"workspace,omitempty"`
	CreatedAt    time.Time       `json:"created_at"`
	EventsURL    string          `json:"events_url"`
	Type         string          `json:"type,omitempty"`
	Result       json.RawMessage `json:"result,omitempty"`
}

func (g *Gateway) run(c *gin.Context) (store.Run, error) {
	run, err := g.Store.Run(c.Request.Context(), tenant(c), c.Param("run"))
	return run, missing(err, "run", c.Param("run"), "its id is in the Location header of the reply to POST /v1/events")
}

func (g *Gateway) writeRun(c *gin.Context, status int, run store.Run) error {
	view := runView{ID: run.ID, Status: "running", Workspace: run.Workspace, CreatedAt: run.CreatedAt, EventsURL: "/v1/runs/" + run.ID + "/events"}
	if run.IsChat() {
		view.Conversation = run.Workspace
	}
	if result, err := g.Store.Result(c.Request.Context(), run); err == nil {
		view.Status, view.Type, view.Result = "done", result.Type, result.Data
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return writeJSON(c, status, view)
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
	e, run, err := g.Store.Event(c.Request.Context(), c.Param("event"))
	if err == nil && (run.Tenant != tenant(c) || run.ID != c.Param("run")) {
		err = store.ErrNotFound
	}
	if err == nil {
		c.Data(http.StatusOK, "application/json", e.Data)
	}
	return missing(err, "event", c.Param("event"), "use the dataref of a published event as it is")
}
