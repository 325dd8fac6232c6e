package rest

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/sandbox/language"
	"sandchain/internal/service"
	"sandchain/pkg/event"
)

const executionRemedy = "GET /v1/executions lists them"

// executions serves the history of what ran.
type executions struct{ *service.Service }

func (h executions) mount(v1 gin.IRoutes) {
	v1.GET("/executions", api.Handle(h.list))
	v1.GET("/executions/:execution", api.Handle(h.get))
	v1.GET("/executions/:execution/files/*name", h.file(h.Executions.OpenFile, "the execution's result lists those that it made"))
	v1.GET("/executions/:execution/inputs", h.onExecution(h.listInputs))
	v1.GET("/executions/:execution/inputs/*name", h.file(h.Executions.OpenInput, "GET /v1/executions/ID/inputs lists them"))
	v1.POST("/executions/:execution/replay", h.onExecution(h.replay))
}

// onExecution finds the execution that the path names, and passes it to handler.
func (h executions) onExecution(handler func(*gin.Context, service.Execution) error) gin.HandlerFunc {
	return api.Handle(func(c *gin.Context) error {
		x, err := h.Executions.Get(c.Request.Context(), auth.Caller(c), c.Param("execution"))
		if err != nil {
			return service.WithRemedy(err, executionRemedy)
		}
		return handler(c, x)
	})
}

func (h executions) list(c *gin.Context) error {
	page, err := readPage(c, listLimit)
	if err != nil {
		return err
	}
	filter := service.Filter{Status: event.Status(c.Query("status")), Workspace: c.Query("workspace"), RunID: c.Query("run"), Action: c.Query("action")}
	if filter.Since, filter.Until, err = period(c); err != nil {
		return err
	}
	history, err := h.Executions.List(c.Request.Context(), auth.Caller(c), filter, page)
	if err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, history)
}

// period reads the parameters since and until.
func period(c *gin.Context) (since, until time.Time, err error) {
	if since, err = timeParameter(c, "since"); err == nil {
		until, err = timeParameter(c, "until")
	}
	return since, until, err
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
	return time.Time{}, service.Invalid.Errorf("the parameter %q must be a time such as 2026-01-31T09:00:00Z, or a date in UTC such as 2026-01-31", name)
}

// get serves the code (ID.py, or with its own language's extension), ID.meta.json and ID.result.json, and for a bare ID its row of the list.
func (h executions) get(c *gin.Context) error {
	id, artifact, _ := strings.Cut(c.Param("execution"), ".")
	x, err := h.Executions.Get(c.Request.Context(), auth.Caller(c), id)
	if err != nil {
		return service.WithRemedy(err, executionRemedy)
	}
	if artifact == "" {
		return api.WriteJSON(c, http.StatusOK, service.Summarize(x))
	}
	content, digest, err := h.Executions.OpenArtifact(c.Request.Context(), x, artifact)
	if err == nil {
		download(c, c.Param("execution"), digest, content)
	}
	return service.WithRemedy(err, "the artifacts are ID."+language.Extension(x.Language)+", ID.meta.json and ID.result.json")
}

// file serves one of the files that an execution made, or one that it found.
func (h executions) file(open func(context.Context, service.Execution, string) (io.ReadSeeker, string, error), remedy string) gin.HandlerFunc {
	return h.onExecution(func(c *gin.Context, x service.Execution) error {
		if err := service.CheckFileName(fileName(c)); err != nil {
			return err
		}
		content, digest, err := open(c.Request.Context(), x, fileName(c))
		if err == nil {
			download(c, fileName(c), digest, content)
		}
		return service.WithRemedy(err, remedy)
	})
}

func (h executions) listInputs(c *gin.Context, x service.Execution) error {
	files, err := h.Executions.Inputs(c.Request.Context(), x)
	if err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, gin.H{"files": files})
}

func (h executions) replay(c *gin.Context, x service.Execution) error {
	replay, err := h.Runs.Replay(c.Request.Context(), auth.Caller(c), x)
	if err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, replay)
}
