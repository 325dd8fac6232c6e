package rest

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"sandchain/internal/service"
	"sandchain/pkg/client"
)

const contextRemedy = "GET /v1/workspaces/W/contexts lists them"

// contexts serves a workspace's interpreters. A language's default one has no name in its path.
type contexts struct{ *service.Service }

func (h contexts) mount(workspace gin.IRoutes) {
	workspace.GET("/contexts", answer(http.StatusOK, h.list))
	workspace.POST("/contexts", answer(http.StatusCreated, h.start))
	for _, path := range []string{"/contexts/:language", "/contexts/:language/:context"} {
		workspace.GET(path, answer(http.StatusOK, h.get))
		workspace.DELETE(path, answer(http.StatusNoContent, h.end))
	}
}

func (c call) context() client.Context {
	return client.Context{Language: c.Param("language"), Name: c.Param("context")}
}

func (h contexts) list(c call) (any, error) {
	list, err := h.Contexts.List(c.ctx, c.caller, c.workspace)
	return gin.H{"contexts": list}, err
}

func (h contexts) start(c call) (any, error) {
	var id client.Context
	if err := c.fields(map[string]any{"language": &id.Language, "name": &id.Name}); err != nil {
		return nil, err
	}
	return h.Contexts.Start(c.ctx, c.caller, c.workspace, id)
}

func (h contexts) get(c call) (any, error) {
	found, err := h.Contexts.Get(c.ctx, c.caller, c.workspace, c.context())
	return found, service.WithRemedy(err, contextRemedy)
}

func (h contexts) end(c call) (any, error) {
	return nil, service.WithRemedy(h.Contexts.End(c.ctx, c.caller, c.workspace, c.context()), contextRemedy)
}
