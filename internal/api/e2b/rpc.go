// This file serves envd's RPCs, which are in the Connect protocol, with plain structs as their JSON messages.

package e2b

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/sandbox"
	"sandchain/internal/service"
)

// maxMessageBytes bounds one message from a client.
const maxMessageBytes = 16 << 20

// methods holds a service's handlers by name.
type methods map[string]http.Handler

type callKey struct{}

func serveRPC(served methods) gin.HandlerFunc {
	return handle(func(c call) error {
		method := served[c.Param("method")]
		if method == nil {
			return service.NotImplemented.Errorf("Sandchain does not serve the method %.50q: docs/e2b.md lists what it does", c.Param("method"))
		}
		body, err := rpcBody(c)
		if err != nil {
			return err
		}
		request := c.Request.WithContext(context.WithValue(c.Request.Context(), callKey{}, c))
		request.Body = io.NopCloser(body)
		c.Writer.Header().Del("Content-Type")
		method.ServeHTTP(c.Writer, request)
		return nil
	})
}

// rpcBody gives up on a client that stalls, unless that is streaming a process's input.
func rpcBody(c call) (io.Reader, error) {
	if c.Param("method") == "StreamInput" {
		return c.Request.Body, nil
	}
	return api.EncodedBody(c.Context, math.MaxInt64, nil)
}

// jsonCodec is a connect.Codec, under the name that it is.
type jsonCodec string

func (c jsonCodec) Name() string                        { return string(c) }
func (jsonCodec) Marshal(message any) ([]byte, error)   { return json.Marshal(message) }
func (jsonCodec) Unmarshal(data []byte, into any) error { return decodeJSON(data, into) }

var rpcOptions = connect.WithHandlerOptions(
	connect.WithCodec(jsonCodec("json")), connect.WithCodec(jsonCodec("json; charset=utf-8")),
	connect.WithReadMaxBytes(maxMessageBytes), connect.WithCompressMinBytes(math.MaxInt32),
)

var rpcCodes = map[int]connect.Code{
	http.StatusBadRequest:            connect.CodeInvalidArgument,
	http.StatusUnauthorized:          connect.CodeUnauthenticated,
	http.StatusForbidden:             connect.CodePermissionDenied,
	http.StatusNotFound:              connect.CodeNotFound,
	http.StatusConflict:              connect.CodeFailedPrecondition,
	http.StatusRequestEntityTooLarge: connect.CodeInvalidArgument,
	http.StatusTooManyRequests:       connect.CodeResourceExhausted,
	http.StatusInternalServerError:   connect.CodeInternal,
	http.StatusNotImplemented:        connect.CodeUnimplemented,
	http.StatusBadGateway:            connect.CodeUnavailable,
	http.StatusServiceUnavailable:    connect.CodeUnavailable,
	http.StatusInsufficientStorage:   connect.CodeResourceExhausted,
}

// rpcFailure is the body of an error that comes before the RPC is read.
func rpcFailure(p api.Problem) any { return gin.H{"code": rpcCodes[p.Status], "message": p.Detail} }

// serve runs a method's work, and gives its error a code.
func serve(ctx context.Context, work func(call) error) error {
	c := ctx.Value(callKey{}).(call)
	name, _, _ := c.Request.BasicAuth()
	err := checkUser(name)
	if err == nil {
		err = work(c)
	}
	switch {
	case err == nil || errors.As(err, new(*connect.Error)):
		return err
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return connect.NewError(connect.CodeDeadlineExceeded, errors.New("the request reached its timeout"))
	case sandbox.CauseOf(err) == sandbox.Exists:
		return connect.NewError(connect.CodeAlreadyExists, errors.New(api.Explain(c.Context, err).Detail))
	}
	p := api.Explain(c.Context, err)
	return connect.NewError(rpcCodes[p.Status], errors.New(p.Detail))
}

// empty is a message with no fields.
type empty struct{}

func unary[In, Out any](method func(context.Context, call, In) (Out, error)) http.Handler {
	return connect.NewUnaryHandler("/", func(ctx context.Context, request *connect.Request[In]) (*connect.Response[Out], error) {
		var out Out
		if err := serve(ctx, func(c call) (err error) { out, err = method(ctx, c, *request.Msg); return err }); err != nil {
			return nil, err
		}
		return connect.NewResponse(&out), nil
	}, rpcOptions)
}

// streaming serves a method whose reply is a stream. Once that has begun, keepalive is sent as often as the client asks.
func streaming[In any](s server, keepalive gin.H, method func(ctx context.Context, c call, in In, send func(gin.H) error) error) http.Handler {
	return connect.NewServerStreamHandler("/", func(ctx context.Context, request *connect.Request[In], stream *connect.ServerStream[gin.H]) error {
		return serve(ctx, func(c call) error {
			out := &messageStream{stream: stream, controller: http.NewResponseController(c.Writer), keepalive: keepalive, every: api.HeartbeatEvery}
			if asked, err := strconv.Atoi(c.GetHeader("Keepalive-Ping-Interval")); err == nil && asked > 0 && asked < int(out.every.Seconds()) {
				out.every = time.Duration(asked) * time.Second
			}
			stream.ResponseHeader().Set("X-Accel-Buffering", "no")
			defer out.close()
			if err := method(ctx, c, *request.Msg, out.send); err != nil {
				return cmp.Or(s.checkRunning(c), err)
			}
			return nil
		})
	}, rpcOptions)
}

// writeTimeout is how long a client may leave a stream unread.
const writeTimeout = time.Minute

type messageStream struct {
	controller *http.ResponseController
	keepalive  gin.H
	every      time.Duration

	mu     sync.Mutex
	stream *connect.ServerStream[gin.H] // nil once it is closed
	timer  *time.Timer                  // nil until the first message
}

func (m *messageStream) send(message gin.H) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stream == nil {
		return io.ErrClosedPipe
	}
	if m.timer == nil {
		m.timer = time.AfterFunc(m.every, func() { _ = m.send(m.keepalive) }) // The request's context tells of a client that has gone.
	}
	m.timer.Reset(m.every)
	_ = m.controller.SetWriteDeadline(time.Now().Add(writeTimeout))
	return m.stream.Send(&message)
}

func (m *messageStream) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stream = nil; m.timer != nil {
		m.timer.Stop()
	}
	_ = m.controller.SetWriteDeadline(time.Time{})
}
