package jupyter

// This file runs one WebSocket. One goroutine reads it, and so sees at once when the client has gone. Requests on the
// shell channel are answered in order, and those on the control channel apart from them, so that they never wait for a cell.

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/service"
)

const (
	// A client may have maxWaiting requests waiting on a channel, whose size in all is at most twice that of the largest.
	maxWaiting = 1000
	checkEvery = 2 * time.Second
	// A proxy may close a socket that is silent for long.
	pingEvery = 30 * time.Second
	// maxReasonBytes is what a close frame holds.
	maxReasonBytes = 123
)

// socket is one client's connection to a kernel.
type socket struct {
	conn   *websocket.Conn
	kernel kernel
	// explain returns what to tell the client of an error.
	explain func(error) string
	// end closes the socket. Its argument is a websocket.CloseError, or an error to explain.
	end context.CancelCauseFunc

	waitingBytes atomic.Int64
	received     atomic.Int64 // the number of the latest request on the shell channel

	// These belong to the goroutine that answers the shell channel.
	abortThrough  int64 // cells up to this number were waiting when one failed
	lastExecution string
	count         int // that of lastExecution
}

func (s *server) openChannels(c *gin.Context, k kernel) error {
	if !strings.EqualFold(c.GetHeader("Upgrade"), "websocket") {
		return service.Invalid.Errorf("this route is a WebSocket: connect to it with ws:// or wss://")
	}
	// The guard has checked the origin of a request that needs no key, and a browser never adds a key by itself.
	conn, err := websocket.Accept(c.Writer, c.Request, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return err // Accept has replied.
	}
	conn.SetReadLimit(s.Limits.EventBytes())
	s.connections.add(k, 1)
	defer s.connections.add(k, -1)

	ctx, end := context.WithCancelCause(c.Request.Context())
	defer end(nil)
	defer s.OnClosing(func() {
		end(websocket.CloseError{Code: websocket.StatusServiceRestart, Reason: "the server is shutting down: connect again shortly"})
	})()
	(&socket{conn: conn, kernel: k, end: end, explain: func(err error) string { return api.Explain(c, err).Detail }}).serve(ctx)
	return nil
}

// serve returns once ctx has ended, the socket is closed, and any cell that it was running is cancelled.
func (s *socket) serve(ctx context.Context) {
	var work sync.WaitGroup
	defer work.Wait()
	queues := map[string]chan request{"shell": make(chan request, maxWaiting), "control": make(chan request, maxWaiting)}
	for _, queue := range queues {
		work.Go(func() {
			for ctx.Err() == nil {
				select {
				case r := <-queue:
					s.waitingBytes.Add(-int64(r.size()))
					s.answer(ctx, r)
				case <-ctx.Done():
				}
			}
		})
	}
	work.Go(func() { s.end(s.read(queues)) })
	s.watch(ctx)

	closing, ok := errors.AsType[websocket.CloseError](context.Cause(ctx))
	if !ok { // The key has been revoked.
		closing = websocket.CloseError{Code: websocket.StatusPolicyViolation, Reason: s.explain(context.Cause(ctx))}
	}
	reason, _ := cutText(closing.Reason, maxReasonBytes)
	_ = s.conn.Close(closing.Code, reason)
}

// read queues requests until the client leaves or breaks the protocol, and returns how to close the socket.
func (s *socket) read(queues map[string]chan request) websocket.CloseError {
	for {
		frame, data, err := s.conn.Read(context.Background()) // The end of a context would close it with no reason given.
		if err != nil {
			return websocket.CloseError{Code: websocket.StatusGoingAway}
		}
		r, err := parseRequest(frame, data)
		if err != nil {
			return websocket.CloseError{Code: websocket.StatusInvalidFramePayloadData, Reason: err.Error()}
		}
		if !strings.HasSuffix(r.kind, "_request") { // It is for a widget, or answers a prompt, and there are neither.
			continue
		}
		if r.Channel == "shell" {
			r.number = s.received.Add(1)
		}
		if len(queues[r.Channel]) == maxWaiting || s.waitingBytes.Add(int64(r.size())) > 2*s.kernel.svc.Limits.EventBytes() {
			return websocket.CloseError{Code: websocket.StatusTryAgainLater, Reason: "too many requests are waiting: read their replies before sending more"}
		}
		queues[r.Channel] <- r
	}
}

// watch pings the client, and ends the socket if its kernel is deleted through any gateway. It returns when ctx ends.
func (s *socket) watch(ctx context.Context) {
	checks, pings := time.NewTicker(checkEvery), time.NewTicker(pingEvery)
	defer checks.Stop()
	defer pings.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-checks.C:
			if _, err := s.kernel.lastExecution(ctx); isKind(err, service.NotFound) {
				s.end(websocket.CloseError{Code: websocket.StatusNormalClosure, Reason: "the kernel was deleted"})
			}
		case <-pings.C:
			brief, cancel := context.WithTimeout(ctx, checkEvery)
			_ = s.conn.Ping(brief) // Some clients answer only while they wait for a message.
			cancel()
		}
	}
}

// connectionCounts counts this gateway's sockets to each kernel.
type connectionCounts struct {
	mu     sync.Mutex
	counts map[[2]string]int
}

// add changes a kernel's count, and returns the new one.
func (c *connectionCounts) add(k kernel, change int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := [2]string{k.caller.Tenant, k.id}
	count := c.counts[key] + change
	if c.counts[key] = count; count == 0 {
		delete(c.counts, key)
	}
	return count
}
