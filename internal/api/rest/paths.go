package rest

import (
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"sandchain/internal/service"
	"sandchain/pkg/event"
)

// paths serves the files in a workspace's sandbox, as they are now. Each route takes the parameter "path".
type paths struct{ *service.Service }

func (h paths) mount(workspace gin.IRoutes) {
	workspace.GET("/fs", answer(http.StatusOK, h.read))
	workspace.PUT("/fs", answer(http.StatusCreated, h.write))
	workspace.DELETE("/fs", answer(http.StatusNoContent, h.remove))
	workspace.GET("/fs/stat", answer(http.StatusOK, h.stat))
	workspace.GET("/fs/list", answer(http.StatusOK, h.list))
	workspace.GET("/fs/watch", answer(http.StatusOK, h.watch))
	workspace.POST("/fs/folder", answer(http.StatusCreated, h.makeFolder))
	workspace.POST("/fs/move", answer(http.StatusOK, h.move))
}

func (h paths) read(c call) (any, error) {
	content, digest, err := h.Paths.Read(c.ctx, c.caller, c.workspace, c.Query("path"))
	if err == nil {
		download(c.Context, c.Query("path"), digest, content)
	}
	return nil, err
}

func (h paths) write(c call) (any, error) {
	body, err := uploadBody(c.Context, h.Workspaces.MaxFileBytes(), "(SANDCHAIN_MAX_FILE): compress or split it")
	if err != nil {
		return nil, err
	}
	return h.Paths.Write(c.ctx, c.caller, c.workspace, c.Query("path"), body)
}

func (h paths) remove(c call) (any, error) {
	return nil, h.Paths.Remove(c.ctx, c.caller, c.workspace, c.Query("path"))
}

func (h paths) stat(c call) (any, error) {
	return h.Paths.Stat(c.ctx, c.caller, c.workspace, c.Query("path"))
}

func (h paths) list(c call) (any, error) {
	depth, _ := strconv.Atoi(c.DefaultQuery("depth", "1"))
	entries, err := h.Paths.List(c.ctx, c.caller, c.workspace, c.DefaultQuery("path", "."), depth)
	return gin.H{"entries": entries}, err
}

func (h paths) makeFolder(c call) (any, error) {
	return h.Paths.MakeFolder(c.ctx, c.caller, c.workspace, c.Query("path"))
}

func (h paths) move(c call) (any, error) {
	return h.Paths.Move(c.ctx, c.caller, c.workspace, c.Query("path"), c.Query("to"))
}

func (h paths) watch(c call) (any, error) {
	recursive, err := c.flag("recursive")
	if err != nil {
		return nil, err
	}
	stream := &liveStream{c: c.Context}
	return nil, stream.close(h.Paths.Watch(c.ctx, c.caller, c.workspace, c.DefaultQuery("path", "."), recursive, func(change event.Change) error {
		if change.Type == "" {
			return stream.open()
		}
		return stream.send("event: change", change)
	}))
}
