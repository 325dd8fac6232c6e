// Package gateway is the one HTTP server that users talk to. It only mounts the protocols in internal/api: to add
// one, write its folder there, and call its Mount here.
package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"sandchain/internal/api/ports"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/api/e2b"
	"sandchain/internal/api/jupyter"
	"sandchain/internal/api/mcp"
	"sandchain/internal/api/monitor"
	"sandchain/internal/api/openai"
	"sandchain/internal/api/rest"
	"sandchain/internal/api/web"
	"sandchain/internal/service"
	"sandchain/internal/telemetry/metrics"
)

// New returns the routes for users.
func New(svc *service.Service, guard auth.Guard, set *metrics.Set) *gin.Engine {
	router := api.NewRouter(svc.Errors)
	router.HandleMethodNotAllowed = true
	router.RedirectTrailingSlash = false
	router.NoRoute(api.Handle(api.NoRoute))
	router.NoMethod(noMethod)
	router.Use(monitor.CountRequests(set))
	ports.MountLinks(router.Group("", api.Handle(checkURL)), guard, svc)
	router.Use(api.Handle(guard.CORS), api.Handle(checkURL))

	monitor.Mount(router, guard, svc, set)
	rest.Mount(router, guard, svc)
	ports.Mount(router, guard, svc)
	mcp.Mount(router, guard, svc)
	openai.Mount(router, guard, svc)
	e2b.Mount(router, guard, svc)
	jupyter.Mount(router, guard, svc)
	web.Mount(router, guard)
	return router
}

func noMethod(c *gin.Context) {
	api.WriteProblem(c, api.NewProblem(http.StatusMethodNotAllowed,
		fmt.Sprintf("%.200q does not take %.20s: use %s", c.Request.URL.Path, c.Request.Method, c.Writer.Header().Get("Allow"))))
}

// checkURL keeps bytes that are not text from ever reaching a query.
func checkURL(c *gin.Context) error {
	if strings.HasSuffix(c.FullPath(), "/*path") { // The rest of a port's URL is for the server inside.
		return checkText(strings.TrimSuffix(c.Request.URL.Path, c.Param("path")))
	}
	query, err := url.QueryUnescape(c.Request.URL.RawQuery)
	if err != nil {
		return service.Invalid.Errorf("the URL's query has a bad %% escape: write a percent sign as %%25")
	}
	return cmp.Or(checkText(c.Request.URL.Path), checkText(query))
}

func checkText(text string) error {
	if !service.IsPrintable(text) {
		return service.Invalid.Errorf("a name in the URL holds a NUL, another control character, or bytes that are not UTF-8: remove them")
	}
	return nil
}
