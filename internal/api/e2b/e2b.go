// Package e2b serves E2B's SDKs. What they call a sandbox is a timed workspace, and a template is an image or a snapshot.
//
// They speak three protocols, all on the server's one address:
//
//   - the control API (control.go, lists.go), which makes and ends sandboxes, by an API key;
//   - that of envd, E2B's daemon inside a sandbox (processes.go, filesystem.go, files.go), by the sandbox's token;
//   - that of the code interpreter (execute.go, contexts.go), by the same token.
package e2b

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/service"
)

type server struct {
	*service.Service
	guard auth.Guard
}

// Mount adds the routes.
func Mount(router gin.IRouter, guard auth.Guard, svc *service.Service) {
	s := server{svc, guard}
	plain := router.Group("", errorsAs(func(p api.Problem) any { return failure{p.Status, p.Detail} }))
	s.mountControl(plain.Group("", guard.RequireBy(s.byKey)))

	inside := plain.Group("", guard.RequireBy(s.byToken), api.Handle(s.enter))
	inside.GET("/health", func(c *gin.Context) { c.Status(http.StatusNoContent) })
	inside.POST("/execute", handle(s.execute))
	inside.GET("/contexts", handle(s.listContexts))
	inside.POST("/contexts", handle(s.addContext))
	inside.DELETE("/contexts/:context", handle(s.removeContext))
	inside.POST("/contexts/:context/restart", handle(s.restartContext))

	files := plain.Group("", api.Handle(s.readSignature), guard.RequireBy(s.byToken), api.Handle(s.enter))
	files.GET("/files", handle(s.download))
	files.POST("/files", handle(s.upload))

	rpc := router.Group("", errorsAs(rpcFailure), guard.RequireBy(s.byToken), api.Handle(s.enter))
	rpc.POST("/process.Process/:method", serveRPC(s.processMethods()))
	rpc.POST("/filesystem.Filesystem/:method", serveRPC(s.filesystemMethods()))
}

// failure is the body of an error, outside the RPCs.
type failure struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func errorsAs(format func(api.Problem) any) gin.HandlerFunc {
	setFormat := api.FormatProblems(format)
	return func(c *gin.Context) {
		c.Header("Content-Type", gin.MIMEJSON)
		setFormat(c)
	}
}

// call is a request whose caller is known.
type call struct {
	*gin.Context
	caller service.Caller
	// sandbox is the id that the request names, if any.
	sandbox string
}

func newCall(c *gin.Context) call {
	if id := c.Param("sandbox"); id != "" {
		return call{c, auth.Caller(c), id}
	}
	return call{c, auth.Caller(c), c.GetHeader(sandboxHeader)}
}

func handle(handler func(call) error) gin.HandlerFunc {
	return api.Handle(func(c *gin.Context) error { return handler(newCall(c)) })
}

// maxBodyBytes bounds a JSON body that holds no code.
const maxBodyBytes = 256 << 10

// decode reads a JSON body, which may be empty. Unknown fields are ignored, as each release of the SDKs adds some.
func (c call) decode(limit int64, into any) error {
	body, err := api.ReadBody(c.Context, limit, service.TooLarge.Errorf("the body is over %d bytes: write data to a file instead", limit))
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	return decodeJSON(body, into)
}

func decodeJSON(data []byte, into any) error {
	if !utf8.Valid(data) {
		return service.Invalid.Errorf("the body is not UTF-8: convert it")
	}
	if err := service.CheckElements(data, service.MaxElements); err != nil {
		return err
	}
	err := json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		field := strings.ToLower(wrong.Field[:1]) + wrong.Field[1:] // It is the Go field's name, unless that has a tag.
		return service.Invalid.Errorf("the field %.100q cannot be this %s: see E2B's reference for its type", field, strings.Fields(wrong.Value)[0])
	}
	if err != nil {
		return service.Invalid.Errorf("the body must be a JSON object: %.200v", err)
	}
	return nil
}

func (c call) noContent(err error) error {
	if err == nil {
		c.Status(http.StatusNoContent)
	}
	return err
}
