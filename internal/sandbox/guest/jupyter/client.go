// Package jupyter is a client of Jupyter's messaging protocol, with just enough of it to run code in a kernel on the
// same machine. Write a NewConnection to the file that the kernel is started with, Dial it, then call Execute.
package jupyter

import (
	"context"
	"crypto/rand"
	"io"
	"log"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-zeromq/zmq4"
)

const (
	dialEvery = 10 * time.Millisecond
	askEvery  = 50 * time.Millisecond
	// silentPrefix starts the id of a request whose output is dropped.
	silentPrefix = "silent-"
)

// Client is a connection to one kernel. It serves one Execute at a time.
type Client struct {
	ctx                   context.Context
	key                   string
	shell, control, iopub zmq4.Socket
	pending               atomic.Pointer[request]
}

// request is one that is waiting for the kernel to say that it has sent all of its output.
type request struct {
	id   string
	idle chan struct{}
}

// Dial returns once a kernel that is starting has answered. The client lasts until ctx ends. It calls output, from one
// goroutine, with each stream, value and error that the kernel publishes.
func Dial(ctx context.Context, connection Connection, output func(Message)) (*Client, error) {
	options := []zmq4.Option{zmq4.WithDialerRetry(dialEvery), zmq4.WithDialerMaxRetries(-1), zmq4.WithLogger(log.New(io.Discard, "", 0))}
	c := &Client{
		ctx: ctx, key: connection.Key,
		shell: zmq4.NewDealer(ctx, options...), control: zmq4.NewDealer(ctx, options...), iopub: zmq4.NewSub(ctx, options...),
	}
	for port, socket := range map[int]zmq4.Socket{connection.ShellPort: c.shell, connection.ControlPort: c.control, connection.IOPubPort: c.iopub} {
		if err := socket.Dial(connection.endpoint(port)); err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = socket.Close() })
	}
	if err := c.iopub.SetOption(zmq4.OptionSubscribe, ""); err != nil {
		return nil, err
	}
	go c.listen(output)
	// What a kernel publishes is lost until it has taken up the subscription, so it is asked until it is heard.
	for {
		_, idle, err := c.ask(silentPrefix, "kernel_info_request", map[string]any{})
		if err != nil {
			return nil, err
		}
		select {
		case <-idle:
			return c, nil
		case <-time.After(askEvery):
		}
	}
}

// Execute runs code, and returns the kernel's reply once all of its output has been passed on. Silent code has none.
func (c *Client) Execute(code string, silent bool) (Message, error) {
	prefix := ""
	if silent {
		prefix = silentPrefix
	}
	reply, idle, err := c.ask(prefix, "execute_request", map[string]any{
		"code": code, "silent": silent, "store_history": !silent, "user_expressions": struct{}{}, "allow_stdin": false, "stop_on_error": false,
	})
	if err != nil {
		return reply, err
	}
	select {
	case <-idle:
	case <-c.ctx.Done():
	}
	return reply, c.ctx.Err()
}

// Interrupt asks the kernel to stop the code that it is running, and waits for its answer.
func (c *Client) Interrupt() error {
	err := c.control.SendMulti(encode(c.key, silentPrefix+rand.Text(), "interrupt_request", map[string]any{}))
	if err == nil {
		_, err = c.control.Recv()
	}
	return err
}

// ask sends a request, and returns its reply. idle is closed once the kernel has published all that it has to say about it.
func (c *Client) ask(prefix, messageType string, content map[string]any) (reply Message, idle <-chan struct{}, err error) {
	r := &request{id: prefix + rand.Text(), idle: make(chan struct{})}
	c.pending.Store(r)
	err = c.shell.SendMulti(encode(c.key, r.id, messageType, content))
	for err == nil && reply.parent != r.id {
		var raw zmq4.Msg
		if raw, err = c.shell.Recv(); err == nil {
			reply, err = decode(raw), c.ctx.Err()
		}
	}
	return reply, r.idle, err
}

func (c *Client) listen(output func(Message)) {
	for c.ctx.Err() == nil {
		raw, err := c.iopub.Recv()
		if err != nil {
			return
		}
		m, r := decode(raw), c.pending.Load()
		if m.Type != "status" && !strings.HasPrefix(m.parent, silentPrefix) {
			output(m)
		} else if m.State == "idle" && r != nil && r.id == m.parent && c.pending.CompareAndSwap(r, nil) {
			close(r.idle)
		}
	}
}
