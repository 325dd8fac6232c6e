package gateway

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/store"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

const executionRemedy = "GET /v1/executions lists them"

var statuses = []event.Status{
	event.StatusPending, event.StatusOK, event.StatusError, event.StatusTimeout, event.StatusOutOfMemory,
	event.StatusCancelled, event.StatusUnknown, event.StatusNotRun,
}

type executionView struct {
	ID         string       `json:"execution_id"`
	Status     event.Status `json:"status"`
	Run        string       `json:"run"`
	Workspace  string       `json:"workspace"`
	StartedAt  time.Time    `json:"started_at"`
	DurationMS int64        `json:"duration_ms"`
	Pruned     bool         `json:"pruned,omitempty"`
	CodeURL    string       `json:"code_url"`
	MetaURL    string       `json:"meta_url"`
	ResultURL  string       `json:"result_url"`
}

func viewExecution(x store.Execution) executionView {
	base := "/v1/executions/" + x.ID + "."
	return executionView{
		ID: x.ID, Status: x.Status, Run: x.RunID, Workspace: x.Workspace, StartedAt: x.StartedAt, DurationMS: x.DurationMS,
		Pruned: x.Pruned, CodeURL: base + audit.Code, MetaURL: base + audit.Meta, ResultURL: base + audit.Result,
	}
}

func (g *Gateway) listExecutions(c *gin.Context) error {
	limit, err := pageSize(c)
	if err != nil {
		return err
	}
	filter := store.Filter{
		Status: event.Status(c.Query("status")), Workspace: c.Query("workspace"), RunID: c.Query("run"),
		After: c.Query("cursor"),
	}
	if filter.Since, err = timeParameter(c, "since"); err != nil {
		return err
	}
	if filter.Until, err = timeParameter(c, "until"); err != nil {
		return err
	}
	page, err := g.executionPage(c, filter, limit)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, page)
}

func (g *Gateway) executionPage(c *gin.Context, filter store.Filter, limit int) (gin.H, error) {
	if filter.Status != "" && !slices.Contains(statuses, filter.Status) {
		return nil, badRequest(`the parameter "status" must be one of %v`, statuses)
	}
	filter.Limit = limit + 1
	found, err := g.Store.Executions.List(c.Request.Context(), tenant(c), filter)
	if err != nil {
		return nil, badCursor(err)
	}
	found, next := paged(found, limit, func(last store.Execution) string { return last.ID })
	views := make([]executionView, len(found))
	for i, x := range found {
		views[i] = viewExecution(x)
	}
	return gin.H{"executions": views, "next_cursor": next}, nil
}

func timeParameter(c *gin.Context, name string) (time.Time, error) {
	// The plus of an offset arrives as a space unless it was escaped.
	text := strings.ReplaceAll(c.Query(name), " ", "+")
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly, "20060102T150405"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, badRequest("the parameter %q must be a time such as 2026-01-31T09:00:00Z, or a date in UTC such as 2026-01-31", name)
}

// getExecution serves ID.py, ID.meta.json and ID.result.json, and for a bare ID its row of the list.
func (g *Gateway) getExecution(c *gin.Context) error {
	id, name, _ := strings.Cut(c.Param("execution"), ".")
	x, err := g.Store.Executions.Get(c.Request.Context(), tenant(c), id)
	if err != nil {
		return missing(err, "execution", id, executionRemedy)
	}
	switch pending := x.Status == event.StatusPending; {
	case name == "":
		return writeJSON(c, http.StatusOK, viewExecution(x))
	case name == audit.Meta && pending:
		name = audit.PendingMeta
	case name == audit.Result && pending:
		return problemf(http.StatusNotFound, "execution %s has no result yet: follow it at /v1/runs/%s/events", id, x.RunID)
	}
	return g.serveArtifact(c, x, name, c.Param("execution"), "the artifacts are ID.py, ID.meta.json and ID.result.json")
}

func (g *Gateway) getExecutionFile(c *gin.Context) error {
	name, err := fileName(c)
	if err != nil {
		return err
	}
	x, err := g.Store.Executions.Get(c.Request.Context(), tenant(c), c.Param("execution"))
	if err != nil {
		return missing(err, "execution", c.Param("execution"), executionRemedy)
	}
	return g.serveArtifact(c, x, audit.FilePrefix+name, name, "the execution's result lists those that it made")
}

func (g *Gateway) serveArtifact(c *gin.Context, x store.Execution, artifact, filename, remedy string) error {
	if x.Pruned {
		return pruned(x)
	}
	blob, digest, err := g.Store.Executions.Artifact(c.Request.Context(), x.Tenant, x.ID, artifact)
	if err == nil {
		download(c, filename, digest, blob)
	}
	return missing(err, "file", filename, remedy)
}

func pruned(x store.Execution) error {
	return problemf(http.StatusGone, "the bodies of execution %s were pruned by the retention setting; their digests are still on record", x.ID)
}

// getHead serves the signed head, for a user to keep: a record that is later rolled back will not extend it.
func (g *Gateway) getHead(c *gin.Context) error {
	signed, err := g.Store.Record.SignedHead(c.Request.Context())
	if err == nil {
		c.Header("Sandchain-Public-Key", g.PublicKey)
		c.Data(http.StatusOK, "text/plain; charset=utf-8", signed)
	}
	return err
}
