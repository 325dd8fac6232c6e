// Package monitor serves what operators' tools read: /healthz, /readyz and /metrics.
package monitor

import (
	"cmp"
	"net/http"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/service"
	"sandchain/internal/telemetry/metrics"
)

// Mount adds the gateway's three routes.
func Mount(router gin.IRouter, guard auth.Guard, svc *service.Service, set *metrics.Set) {
	router.GET("/healthz", func(c *gin.Context) { c.String(http.StatusOK, "ok\n") })
	router.GET("/readyz", api.Handle(func(c *gin.Context) error {
		err := svc.Ready(c.Request.Context())
		if err == nil {
			c.String(http.StatusOK, "ok\n")
		}
		return err
	}))
	MountMetrics(router, guard, set)
}

// MountMetrics adds /metrics alone, for a role's process. It needs a key whenever the API does.
func MountMetrics(router gin.IRouter, guard auth.Guard, set *metrics.Set) {
	router.GET("/metrics", guard.Require(), gin.WrapH(set.Handler()))
}

// CountRequests returns middleware that counts each request by its route and status.
func CountRequests(set *metrics.Set) gin.HandlerFunc {
	return func(c *gin.Context) {
		c.Next()
		set.Request(cmp.Or(c.FullPath(), "none"), c.Writer.Status())
	}
}
