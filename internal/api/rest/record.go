package rest

import (
	"io"
	"net/http"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/service"
)

// records serves the signed record: whether it verifies, its head, and the caller's part of it.
type records struct{ *service.Service }

func (h records) mount(v1 gin.IRoutes) {
	v1.GET("/record", api.Handle(h.verify))
	v1.GET("/record/head", api.Handle(h.head))
	v1.GET("/record/export", api.Handle(h.export))
}

func (h records) verify(c *gin.Context) error {
	verdict, err := h.Record.Verify(c.Request.Context(), auth.Caller(c))
	if err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, verdict)
}

func (h records) head(c *gin.Context) error {
	signed, publicKey, err := h.Record.Head(c.Request.Context())
	if err == nil {
		c.Header("Sandchain-Public-Key", publicKey)
		c.Data(http.StatusOK, "text/plain; charset=utf-8", signed)
	}
	return err
}

func (h records) export(c *gin.Context) error {
	since, until, err := period(c)
	if err != nil {
		return err
	}
	c.Header("Cache-Control", "no-store")
	c.Header("Content-Disposition", `attachment; filename="record.zip"`)
	defer c.Header("Content-Disposition", "") // An error that is written after this is no attachment.
	return api.Stream(c, http.StatusOK, "application/zip", func(w io.Writer) error {
		return h.Record.Export(c.Request.Context(), auth.Caller(c), w, since, until)
	})
}
