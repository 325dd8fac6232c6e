package rest

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/service"
)

// access serves what a front end needs in order to act for a key, and what the tenant's keys have used.
type access struct{ *service.Service }

func (h access) mount(v1 gin.IRoutes) {
	v1.GET("/me", api.Handle(h.me))
	v1.GET("/usage", api.Handle(h.usage))
	v1.POST("/tokens", api.Handle(h.signLink))
}

// me lets a front end try a key, and refuse a file that is too large before it is sent.
func (h access) me(c *gin.Context) error {
	caller := auth.Caller(c)
	return api.WriteJSON(c, http.StatusOK, gin.H{"tenant": caller.Tenant, "key_id": caller.KeyID, "max_file_bytes": h.Workspaces.MaxFileBytes()})
}

func (h access) signLink(c *gin.Context) error {
	const rule = `the field "url" must be the path of a stream or a file, such as a run's events_url or a file's url`
	var link string
	if err := api.ReadFields(c, 16<<10, service.TooLarge.Errorf(rule), map[string]any{"url": &link}); err != nil {
		return err
	}
	signer, err := h.Keys.Signer(c.Request.Context(), auth.Caller(c))
	if err != nil {
		return err
	}
	signed, ok := signer.Sign(link)
	if !ok {
		return service.Invalid.Errorf(rule)
	}
	return api.WriteJSON(c, http.StatusOK, gin.H{"url": signed, "expires_at": signer.Expires})
}

func (h access) usage(c *gin.Context) error {
	since, until, err := period(c)
	if err != nil {
		return err
	}
	rows, err := h.Usage.ByDay(c.Request.Context(), auth.Caller(c), since, until)
	if err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, gin.H{"usage": rows})
}
