package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/store"
)

// problem is an error that the client is told of, as RFC 9457 describes.
type problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`

	retryAfter int // seconds
}

func (p *problem) Error() string { return p.Detail }

func problemf(status int, format string, args ...any) *problem {
	return &problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return problemf(http.StatusBadRequest, format, args...)
}

var errClosing = problemf(http.StatusServiceUnavailable, "the server is shutting down: send the request again shortly")

// missing turns the store's ErrNotFound into a 404 that says what was sought, and where such things are listed.
func missing(err error, kind, name, remedy string) error {
	if errors.Is(err, store.ErrNotFound) {
		return problemf(http.StatusNotFound, "there is no %s %.200q: %s", kind, name, remedy)
	}
	return err
}

// handle is the one place where errors become responses.
func (g *Gateway) handle(fn func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		err := fn(c)
		if err == nil {
			return
		}
		c.Abort()
		if c.Writer.Written() {
			return
		}
		p := g.explain(c, err)
		switch p.Status {
		case http.StatusTooManyRequests, http.StatusServiceUnavailable:
			c.Header("Retry-After", strconv.Itoa(max(p.retryAfter, 2)))
		case http.StatusUnauthorized:
			c.Header("WWW-Authenticate", "Bearer")
		}
		var body any = p
		if c.GetBool(openAIKey) {
			body = withOpenAIError(p)
		}
		_ = writeAs(c, p.Status, "application/problem+json", body)
	}
}

// explain keeps the text of an unexpected error, which may name the database, for the log alone.
func (g *Gateway) explain(c *gin.Context, err error) *problem {
	if p, ok := errors.AsType[*problem](errors.Join(context.Cause(c.Request.Context()), err)); ok {
		return p
	}
	ctx := c.Request.Context()
	if ctx.Err() != nil {
		return problemf(http.StatusServiceUnavailable, "the request was cancelled before it was answered: send it again")
	}
	if errors.Is(err, context.Canceled) && g.Closing != nil && g.Closing.Err() != nil {
		return errClosing
	}
	g.Logger.Error("a request failed", "method", c.Request.Method, "route", c.FullPath(), "error", err)
	const retry = "send the request again shortly; the server's log has the cause"
	switch {
	case store.IsFull(err):
		return problemf(http.StatusServiceUnavailable, "the server's disk is full: send the request again once its operator has freed some space")
	case store.IsDatabaseError(err) || g.Store.IsOutage(ctx, err):
		return problemf(http.StatusServiceUnavailable, "the server cannot use its database: "+retry)
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(*net.OpError)):
		return problemf(http.StatusServiceUnavailable, "a service that the server depends on did not answer: "+retry)
	}
	return problemf(http.StatusInternalServerError, "the server met an unexpected error: ask its operator, whose log has the cause under \"a request failed\"")
}

func writeJSON(c *gin.Context, status int, v any) error {
	return writeAs(c, status, "application/json", v)
}

func writeAs(c *gin.Context, status int, contentType string, v any) error {
	body, err := jsontext.Marshal(v)
	if err == nil {
		c.Data(status, contentType, append(body, '\n'))
	}
	return err
}

func noRoute(c *gin.Context) error {
	return problemf(http.StatusNotFound, "there is no route %.200q: events go to POST /v1/events, and /openapi.json lists the rest", c.Request.URL.Path)
}

func noMethod(c *gin.Context) error {
	return problemf(http.StatusMethodNotAllowed, "%.200q does not take %.20s: use %s", c.Request.URL.Path, c.Request.Method, c.Writer.Header().Get("Allow"))
}
