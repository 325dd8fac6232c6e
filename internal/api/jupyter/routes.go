package jupyter

// This file serves the routes that start, list, read, interrupt, restart and delete kernels.

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/service"
	"sandchain/pkg/client"
)

const (
	timeFormat   = "2006-01-02T15:04:05.000000Z"
	maxBodyBytes = 64 << 10
	pageSize     = 200
)

// kernelModel is a kernel as Jupyter describes one.
type kernelModel struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	State        string `json:"execution_state"`
	LastActivity string `json:"last_activity"`
	Connections  int    `json:"connections"`
}

// model describes a kernel, given runs that include those of its unfinished cells.
func (s *server) model(k kernel, cells []service.Run) kernelModel {
	m := kernelModel{k.id, specName(k.language), "idle", k.workspace.UsedAt.UTC().Format(timeFormat), s.connections.add(k, 0)}
	if slices.ContainsFunc(cells, func(run service.Run) bool { return run.Workspace == k.workspace.Name }) {
		m.State = "busy"
	}
	return m
}

// withKernel adapts a handler of the kernel that the path names.
func (s *server) withKernel(handler func(*gin.Context, kernel) error) gin.HandlerFunc {
	return api.Handle(func(c *gin.Context) error {
		k, err := findKernel(c.Request.Context(), s.Service, auth.Caller(c), c.Param("kernel"))
		if err != nil {
			return err
		}
		return handler(c, k)
	})
}

func (s *server) listKernels(c *gin.Context) error {
	ctx, caller, models := c.Request.Context(), auth.Caller(c), []kernelModel{}
	cells, err := s.Runs.Unfinished(ctx, caller, eventSource, "")
	if err != nil {
		return err
	}
	// Workspaces are listed by name, in an order that depends on the database, so no page can be left out.
	for page := (service.Page{Limit: pageSize}); ; {
		list, err := s.Workspaces.List(ctx, caller, page)
		if err != nil {
			return err
		}
		for _, w := range list.Workspaces {
			if k, ok := asKernel(s.Service, caller, w); ok {
				models = append(models, s.model(k, cells))
			}
		}
		if page.Cursor = list.NextCursor; page.Cursor == "" {
			return api.WriteJSON(c, http.StatusOK, models)
		}
	}
}

// startKernel only makes the workspace. The first cell takes a sandbox.
func (s *server) startKernel(c *gin.Context) error {
	var (
		spec, path string // Every kernel starts in its own working folder, whatever the path.
		env        *map[string]string
	)
	body, err := api.ReadBody(c, maxBodyBytes, service.TooLarge.Errorf(`the body is over %d bytes: send less in "env"`, maxBodyBytes))
	if err == nil && len(bytes.TrimSpace(body)) > 0 {
		err = service.DecodeFields(body, map[string]any{"name": &spec, "path": &path, "env": &env})
	}
	if err != nil {
		return err
	}
	name, err := s.languageOf(spec)
	if err != nil {
		return err
	}
	ctx, caller, id := c.Request.Context(), auth.Caller(c), uuid.NewString()
	settings := client.WorkspaceSettings{Env: env, Labels: &map[string]string{languageLabel: name}}
	if _, err := s.Workspaces.Configure(ctx, caller, workspacePrefix+id, settings); err != nil {
		return err
	}
	k, err := findKernel(ctx, s.Service, caller, id)
	if err != nil {
		return err
	}
	c.Header("Location", "/api/kernels/"+id)
	return api.WriteJSON(c, http.StatusCreated, s.model(k, nil))
}

func (s *server) getKernel(c *gin.Context, k kernel) error {
	cells, err := k.cells(c.Request.Context())
	if err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, s.model(k, cells))
}

func (s *server) deleteKernel(c *gin.Context, k kernel) error {
	c.Status(http.StatusNoContent)
	return k.delete(c.Request.Context())
}

func (s *server) interruptKernel(c *gin.Context, k kernel) error {
	c.Status(http.StatusNoContent)
	_, err := k.interrupt(c.Request.Context())
	return err
}

func (s *server) restartKernel(c *gin.Context, k kernel) error {
	if err := k.restart(c.Request.Context()); err != nil {
		return err
	}
	return s.getKernel(c, k)
}
