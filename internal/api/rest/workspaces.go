package rest

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/service"
)

const fileRemedy = "GET /v1/workspaces/W/files lists them"

type workspaces struct{ *service.Service }

func (h workspaces) mount(v1 gin.IRoutes) {
	v1.GET("/workspaces", listOf(h.Workspaces.List))
	v1.DELETE("/workspaces/:workspace", api.Handle(h.delete))
	v1.GET("/workspaces/:workspace/files", api.Handle(h.listFiles))
	v1.GET("/workspaces/:workspace/files/*name", api.Handle(h.getFile))
	v1.PUT("/workspaces/:workspace/files/*name", api.Handle(h.putFile))
	v1.DELETE("/workspaces/:workspace/files/*name", api.Handle(h.deleteFile))
}

func (h workspaces) delete(c *gin.Context) error {
	c.Status(http.StatusNoContent)
	return h.Workspaces.Delete(c.Request.Context(), auth.Caller(c), c.Param("workspace"))
}

func (h workspaces) listFiles(c *gin.Context) error {
	files, err := h.Workspaces.Files(c.Request.Context(), auth.Caller(c), c.Param("workspace"))
	if err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, gin.H{"files": files})
}

func (h workspaces) getFile(c *gin.Context) error {
	f, err := h.Workspaces.File(c.Request.Context(), auth.Caller(c), c.Param("workspace"), fileName(c))
	if err != nil {
		return service.WithRemedy(err, fileRemedy)
	}
	content, err := h.Workspaces.Open(c.Request.Context(), auth.Caller(c), f)
	if err == nil {
		download(c, f.Name, f.SHA256, content)
	}
	return err
}

func (h workspaces) putFile(c *gin.Context) error {
	if err := service.CheckFileName(fileName(c)); err != nil {
		return err
	}
	body, err := uploadBody(c, h.Workspaces.MaxFileBytes(), "(SANDCHAIN_MAX_FILE): compress or split it")
	if err != nil {
		return err
	}
	stored, err := h.Workspaces.Upload(c.Request.Context(), auth.Caller(c), c.Param("workspace"), fileName(c), body)
	if err != nil {
		return err
	}
	c.Header("Location", stored.URL)
	return api.WriteJSON(c, http.StatusCreated, stored)
}

func (h workspaces) deleteFile(c *gin.Context) error {
	c.Status(http.StatusNoContent)
	return service.WithRemedy(h.Workspaces.DeleteFile(c.Request.Context(), auth.Caller(c), c.Param("workspace"), fileName(c)), fileRemedy)
}
