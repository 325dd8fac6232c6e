package rest

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/service"
)

type secrets struct{ *service.Service }

func (h secrets) mount(v1 gin.IRoutes) {
	v1.GET("/secrets", api.Handle(h.list))
	v1.PUT("/secrets/:secret", api.Handle(h.put))
	v1.DELETE("/secrets/:secret", api.Handle(h.delete))
}

func (h secrets) list(c *gin.Context) error {
	list, err := h.Secrets.List(c.Request.Context(), auth.Caller(c))
	if err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, gin.H{"secrets": list})
}

func (h secrets) put(c *gin.Context) error {
	var (
		value string
		hosts *[]string
	)
	tooLarge := service.TooLarge.Errorf("the body is over 64 KiB: send only a secret's value and its hosts")
	if err := api.ReadFields(c, 64<<10, tooLarge, map[string]any{"value": &value, "hosts": &hosts}); err != nil {
		return err
	}
	if hosts == nil {
		hosts = new([]string)
	}
	secret, err := h.Secrets.Put(c.Request.Context(), auth.Caller(c), c.Param("secret"), value, *hosts)
	if err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, secret)
}

func (h secrets) delete(c *gin.Context) error {
	c.Status(http.StatusNoContent)
	return service.WithRemedy(h.Secrets.Delete(c.Request.Context(), auth.Caller(c), c.Param("secret")), "GET /v1/secrets lists them")
}
