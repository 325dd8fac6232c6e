package rest

import (
	"net/http"
	"net/url"

	"sandchain/pkg/client"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/service"
)

const fileRemedy = "GET /v1/workspaces/W/files lists them"

type workspaces struct{ *service.Service }

func (h workspaces) mount(v1 gin.IRoutes) {
	v1.GET("/workspaces", listOf(h.Workspaces.List))
	v1.GET("/workspaces/:workspace", answer(http.StatusOK, h.get))
	v1.PUT("/workspaces/:workspace", answer(http.StatusOK, h.configure))
	v1.POST("/workspaces/:workspace/pause", answer(http.StatusOK, h.pause))
	v1.POST("/workspaces/:workspace/resume", answer(http.StatusOK, h.resume))
	v1.POST("/workspaces/:workspace/fork", answer(http.StatusCreated, h.fork))
	v1.DELETE("/workspaces/:workspace", api.Handle(h.delete))
	v1.GET("/workspaces/:workspace/files", api.Handle(h.listFiles))
	v1.GET("/workspaces/:workspace/files/*name", api.Handle(h.getFile))
	v1.PUT("/workspaces/:workspace/files/*name", api.Handle(h.putFile))
	v1.DELETE("/workspaces/:workspace/files/*name", api.Handle(h.deleteFile))
}

func (h workspaces) get(c call) (any, error) { return h.Workspaces.Get(c.ctx, c.caller, c.workspace) }

// after replies with the workspace as it now is, unless there was an error.
func (h workspaces) after(c call, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return h.get(c)
}

func (h workspaces) configure(c call) (any, error) {
	var s client.WorkspaceSettings
	if err := c.fields(map[string]any{"image": &s.Image, "memory_mb": &s.MemoryMB, "env": &s.Env, "labels": &s.Labels}); err != nil {
		return nil, err
	}
	created, err := h.Workspaces.Configure(c.ctx, c.caller, c.workspace, s)
	if created {
		c.Status(http.StatusCreated)
	}
	return h.after(c, err)
}

func (h workspaces) pause(c call) (any, error) {
	memory := true
	if err := c.fields(map[string]any{"memory": &memory}); err != nil {
		return nil, err
	}
	return h.after(c, h.Workspaces.Pause(c.ctx, c.caller, c.workspace, memory))
}

func (h workspaces) resume(c call) (any, error) {
	return h.after(c, h.Workspaces.Resume(c.ctx, c.caller, c.workspace))
}

func (h workspaces) fork(c call) (any, error) {
	var name string
	err := c.fields(map[string]any{"name": &name})
	if err == nil {
		err = h.Workspaces.Fork(c.ctx, c.caller, c.workspace, name)
	}
	if c.workspace = name; err == nil {
		c.Header("Location", "/v1/workspaces/"+url.PathEscape(name))
	}
	return h.after(c, err)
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
