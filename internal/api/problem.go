// Package api holds what the protocols in its folders share: turning errors into HTTP responses, reading bounded
// bodies, and writing JSON and server-sent events.
//
// Each protocol translates its requests into calls on package service, and has a Mount function that adds its routes to
// the gateway's router. Its handlers return errors, and are wrapped with Handle.
package api

import (
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"sandchain/internal/service"
)

var statuses = map[service.Kind]int{
	service.Internal:        http.StatusInternalServerError,
	service.Invalid:         http.StatusBadRequest,
	service.Unauthenticated: http.StatusUnauthorized,
	service.Forbidden:       http.StatusForbidden,
	service.NotFound:        http.StatusNotFound,
	service.Conflict:        http.StatusConflict,
	service.Pruned:          http.StatusGone,
	service.TooLarge:        http.StatusRequestEntityTooLarge,
	service.Unsupported:     http.StatusUnsupportedMediaType,
	service.Unreadable:      http.StatusUnprocessableEntity,
	service.Overloaded:      http.StatusTooManyRequests,
	service.OutOfSpace:      http.StatusInsufficientStorage,
	service.Unanswered:      http.StatusBadGateway,
	service.Unavailable:     http.StatusServiceUnavailable,
	service.Unreachable:     http.StatusBadGateway,
	service.NotImplemented:  http.StatusNotImplemented,
}

// Problem is the body of an error response, as RFC 9457 describes it.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`

	retryAfter int // seconds
}

// NewProblem returns a problem with no type of its own.
func NewProblem(status int, detail string) Problem {
	return Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: detail}
}

// Keys of values in a request's gin context.
type (
	errorsKey struct{}
	formatKey struct{}
)

// NewRouter returns a router whose handlers may use Handle and Explain.
func NewRouter(errors service.Errors) *gin.Engine {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.Use(func(c *gin.Context) { c.Set(errorsKey{}, errors) })
	return router
}

// FormatProblems returns middleware for a protocol whose clients look for errors in a body of their own.
func FormatProblems(format func(Problem) any) gin.HandlerFunc {
	return func(c *gin.Context) { c.Set(formatKey{}, format) }
}

// Handle adapts a handler that returns an error. It is the one place where errors become responses.
func Handle(handler func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := handler(c); err != nil {
			if c.Abort(); !c.Writer.Written() {
				WriteProblem(c, Explain(c, err))
			}
		}
	}
}

// Explain returns what to tell the client of an error.
func Explain(c *gin.Context, err error) Problem {
	e := c.MustGet(errorsKey{}).(service.Errors).Explain(c.Request.Context(), err, "method", c.Request.Method, "route", c.FullPath())
	p := NewProblem(statuses[e.Kind], e.Message)
	p.retryAfter = e.RetryAfter
	return p
}

// WriteProblem replies with a problem.
func WriteProblem(c *gin.Context, p Problem) {
	switch p.Status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		c.Header("Retry-After", strconv.Itoa(max(p.retryAfter, 2)))
	case http.StatusUnauthorized:
		c.Header("WWW-Authenticate", "Bearer")
	}
	var body any = p
	if format, ok := c.Get(formatKey{}); ok {
		body = format.(func(Problem) any)(p)
	}
	_ = writeAs(c, p.Status, "application/problem+json", body)
}

// NoRoute refuses a path that nothing serves.
func NoRoute(c *gin.Context) error {
	return service.NotFound.Errorf("there is no route %.200q: events go to POST /v1/events, and /openapi.json lists the rest", c.Request.URL.Path)
}
