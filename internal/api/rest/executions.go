package rest

import (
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

// executions serves the history of what ran, and the signed record of it.
type executions struct{ *service.Service }

func (h executions) mount(v1 gin.IRoutes) {
	v1.GET("/executions", api.Handle(h.list))
	v1.GET("/executions/:execution", api.Handle(h.get))
	v1.GET("/executions/:execution/files/*name", api.Handle(h.getFile))
	v1.GET("/record", api.Handle(h.verify))
	v1.GET("/record/head", api.Handle(h.head))
}

func (h executions) list(c *gin.Context) error {
	page, err := readPage(c, listLimit)
	if err != nil {
		return err
	}
	filter := service.Filter{Status: event.Status(c.Query("status")), Workspace: c.Query("workspace"), RunID: c.Query("run")}
	if filter.Since, err = timeParameter(c, "since"); err != nil {
		return err
	}
	if filter.Until, err = timeParameter(c, "until"); err != nil {
		return err
	}
	history, err := h.Executions.List(c.Request.Context(), auth.Caller(c), filter, page)
	if err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, history)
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

func (h executions) getFile(c *gin.Context) error {
	if err := service.CheckFileName(fileName(c)); err != nil {
		return err
	}
	x, err := h.Executions.Get(c.Request.Context(), auth.Caller(c), c.Param("execution"))
	if err != nil {
		return service.WithRemedy(err, executionRemedy)
	}
	content, digest, err := h.Executions.OpenFile(c.Request.Context(), x, fileName(c))
	if err == nil {
		download(c, fileName(c), digest, content)
	}
	return service.WithRemedy(err, "the execution's result lists those that it made")
}

func (h executions) verify(c *gin.Context) error {
	verdict, err := h.Record.Verify(c.Request.Context(), auth.Caller(c))
	if err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, verdict)
}

func (h executions) head(c *gin.Context) error {
	signed, publicKey, err := h.Record.Head(c.Request.Context())
	if err == nil {
		c.Header("Sandchain-Public-Key", publicKey)
		c.Data(http.StatusOK, "text/plain; charset=utf-8", signed)
	}
	return err
}
