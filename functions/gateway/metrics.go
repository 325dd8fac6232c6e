package gateway

import (
	"cmp"
	"net/http"

	"github.com/gin-gonic/gin"
)

// MetricsHandler serves /metrics alone, under the gateway's rules for keys. It needs only Store, Metrics,
// Loopback and Logger, so that every role's process can use it.
func (g *Gateway) MetricsHandler() http.Handler {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	g.routeMetrics(router)
	return router
}

func (g *Gateway) routeMetrics(router gin.IRoutes) {
	router.GET("/metrics", g.handle(g.authenticate), gin.WrapH(g.Metrics.Handler()))
}

func (g *Gateway) count(c *gin.Context) {
	c.Next()
	g.Metrics.Request(cmp.Or(c.FullPath(), "none"), c.Writer.Status())
}
