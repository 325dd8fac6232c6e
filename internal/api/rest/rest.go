// Package rest serves Sandchain's own API, under /v1: CloudEvents in, and runs, workspaces, conversations, documents and
// the record out. openapi.yaml describes every route.
package rest

import (
	"context"
	_ "embed"
	"net/http"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"
	"go.yaml.in/yaml/v3"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/service"
)

// Mount adds the routes.
func Mount(router gin.IRouter, guard auth.Guard, svc *service.Service) {
	router.GET("/openapi.json", api.Handle(serveOpenAPI))
	v1 := router.Group("/v1", guard.Require())
	runs{svc}.mount(v1)
	workspaces{svc}.mount(v1)
	live := v1.Group("/workspaces/:workspace", api.Handle(guard.RefuseOtherSites))
	contexts{svc}.mount(live)
	processes{svc}.mount(live)
	paths{svc}.mount(live)
	conversations{svc}.mount(v1)
	documents{svc}.mount(v1)
	executions{svc}.mount(v1)
	access{svc}.mount(v1)
	secrets{svc}.mount(v1)
	records{svc}.mount(v1)
}

//go:embed openapi.yaml
var openAPI []byte

func serveOpenAPI(c *gin.Context) error {
	var document map[string]any
	if err := yaml.Unmarshal(openAPI, &document); err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, document)
}

// readPage reads the parameters of a list.
func readPage(c *gin.Context, defaultLimit int) (page service.Page, err error) {
	page.Cursor = c.Query("cursor")
	page.Limit, err = readLimit(c, defaultLimit, 1000)
	return page, err
}

// listOf serves a list that takes no parameters but those of its pages.
func listOf[T any](list func(context.Context, service.Caller, service.Page) (T, error)) gin.HandlerFunc {
	return api.Handle(func(c *gin.Context) error {
		page, err := readPage(c, listLimit)
		if err != nil {
			return err
		}
		found, err := list(c.Request.Context(), auth.Caller(c), page)
		if err != nil {
			return err
		}
		return api.WriteJSON(c, http.StatusOK, found)
	})
}

// listLimit is how many items a page of a list has, unless the request says.
const listLimit = 50

func readLimit(c *gin.Context, defaultLimit, maxLimit int) (int, error) {
	if c.Query("limit") == "" {
		return defaultLimit, nil
	}
	limit, err := strconv.Atoi(c.Query("limit"))
	if err != nil || limit < 1 || limit > maxLimit {
		return 0, service.Invalid.Errorf(`the parameter "limit" must be a whole number from 1 to %d`, maxLimit)
	}
	return limit, nil
}

// fileName returns the end of a route's path, which names a file.
func fileName(c *gin.Context) string { return strings.TrimPrefix(c.Param("name"), "/") }

// call is a request to a route below one workspace.
type call struct {
	*gin.Context
	ctx       context.Context
	caller    service.Caller
	workspace string
}

// answer adapts a handler of such a route. What it returns is the reply, as JSON unless that is nil. The status is the given one,
// unless the handler sets another.
func answer(status int, handler func(call) (any, error)) gin.HandlerFunc {
	return api.Handle(func(c *gin.Context) error {
		c.Status(status)
		reply, err := handler(call{c, c.Request.Context(), auth.Caller(c), c.Param("workspace")})
		if err != nil || reply == nil {
			return err
		}
		return api.WriteJSON(c, c.Writer.Status(), reply)
	})
}

// fields reads a JSON object as service.DecodeFields does. No body is the same as an empty object.
func (c call) fields(fields map[string]any) error {
	body, err := api.ReadBody(c.Context, 4<<20, service.TooLarge.Errorf("the body is over 4 MiB: upload data as a file instead"))
	if err != nil || len(body) == 0 {
		return err
	}
	return service.DecodeFields(body, fields)
}

// flag reads a parameter that is true or false.
func (c call) flag(name string) (bool, error) {
	value, err := strconv.ParseBool(c.DefaultQuery(name, "false"))
	if err != nil {
		return false, service.Invalid.Errorf("the parameter %q must be true or false", name)
	}
	return value, nil
}
