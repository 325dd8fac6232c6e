// Package ports passes HTTP and WebSocket requests to a server that runs inside a workspace.
//
// That server is untrusted, and its replies come from the same origin as Sandchain's own page. So each is marked as
// sandboxed, which has a browser give it no origin at all, and loses the headers that could affect the real one. The server
// is never shown the caller's credentials.
package ports

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/service"
	"sandchain/pkg/client"
)

// linkPrefix begins the path of a link. The token is in the path, so that a page's relative URLs have it too.
const linkPrefix = "/ports/"

// methods are those that are passed on. CONNECT and TRACE are meant for a proxy itself, not for the server behind it.
var methods = []string{http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

// MountLinks adds the route of links. Call it before any CORS middleware is added: only this route takes the Origin null.
func MountLinks(router gin.IRouter, guard auth.Guard, svc *service.Service) {
	find := func(r *http.Request, now time.Time) (service.Caller, service.Port, error) {
		token, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, linkPrefix), "/")
		caller, port, err := svc.Ports.FindToken(r.Context(), token, now)
		if err == nil && caller.KeyID == "" { // It works only while the server needs no key, and under a local name.
			_, err = guard.ByKey((&http.Request{Host: r.Host}).WithContext(r.Context()), now)
		}
		return caller, port, err
	}
	require := guard.RequireBy(func(r *http.Request, now time.Time) (service.Caller, error) {
		caller, _, err := find(r, now)
		return caller, err
	})
	router.Match(methods, linkPrefix+":token/*path", require, api.Handle(func(c *gin.Context) error {
		_, port, err := find(c.Request, time.Time{})
		switch {
		case err != nil:
			return err
		case c.Request.Method == http.MethodOptions && c.GetHeader("Origin") == "null" && c.GetHeader("Access-Control-Request-Method") != "":
			allowOwnPage(c.Request, c.Writer.Header())
			c.Status(http.StatusNoContent)
			return nil
		}
		return forward(c, svc, port, true)
	}))
}

// Mount adds the routes that take a key.
func Mount(router gin.IRouter, guard auth.Guard, svc *service.Service) {
	const base = "/v1/workspaces/:workspace"
	// The parameter "token" belongs to the server inside, so it never stands for a signed link here.
	keyed := router.Group(base, guard.RequireBy(guard.ByKey), api.Handle(guard.RefuseOtherSites))
	keyed.Match(methods, "/ports/:port/*path", api.Handle(func(c *gin.Context) error {
		number, _ := strconv.Atoi(c.Param("port"))
		return forward(c, svc, service.Port{Workspace: c.Param("workspace"), Number: number}, false)
	}))
	keyed.POST("/links", api.Handle(func(c *gin.Context) error {
		port, caller := service.Port{Workspace: c.Param("workspace")}, auth.Caller(c)
		if err := api.ReadFields(c, 1<<10, service.TooLarge.Errorf(`the body must be such as {"port": 8000}`), map[string]any{"port": &port.Number}); err != nil {
			return err
		}
		token, expires, err := svc.Ports.Token(c.Request.Context(), caller, port)
		if err != nil {
			return err
		}
		return api.WriteJSON(c, http.StatusCreated, client.Link{URL: caller.BaseURL + linkPrefix + token + "/", ExpiresAt: expires})
	}))
}
