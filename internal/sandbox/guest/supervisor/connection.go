//go:build linux

package supervisor

import (
	"bytes"
	"fmt"
	"io"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// connection handles the requests that arrive from the host (the Sandchain server) on the active connection. It goes
// on reading while code runs, so that the code can be interrupted.
type connection struct {
	*Supervisor
	conn    *wire.Conn
	tunnels *wire.Tunnels
	putErr  error // the first failure since the last Sync
}

func (c *connection) serve() error {
	defer func() {
		if c.tunnels != nil {
			go c.tunnels.Close() // It waits for writers, which closing the stream unblocks.
		}
	}()
	for {
		frame, err := c.conn.Read()
		if err == nil {
			err = c.handle(frame)
		}
		if err != nil {
			return err
		}
	}
}

func (c *connection) handle(frame wire.Frame) error {
	switch frame.Kind {
	case wire.KindRemove:
		c.abandonLast()
		c.files.remove(string(frame.Data))
	case wire.KindPut:
		return c.put(frame)
	case wire.KindSync:
		c.files.finishUploads()
		if err := c.putErr; err != nil {
			c.putErr = nil
			return c.conn.SendJSON(wire.KindRefused, wire.Refusal{Reason: err.Error()})
		}
		return c.conn.Send(wire.KindSynced)
	case wire.KindRun:
		return c.run(frame)
	case wire.KindRecall:
		if c.last == nil || c.last.request.ID != string(frame.Data) {
			return c.conn.SendJSON(wire.KindRefused, wire.Refusal{Reason: "the execution is not remembered", Gone: true})
		}
		go c.last.replay(c.conn)
	case wire.KindInterrupt:
		if c.last != nil && c.last.request.ID == string(frame.Data) {
			c.last.cancel()
		}
	case wire.KindArchive:
		name, data, _ := bytes.Cut(frame.Data, []byte{0})
		_, _ = c.history.write(string(name), data) // It is only a copy; a full disk has been reported already.
	case wire.KindTunnelOpen, wire.KindTunnelData, wire.KindTunnelAck, wire.KindTunnelEnd:
		if c.tunnels != nil {
			return c.tunnels.Deliver(frame)
		}
	default:
		return refuse(c.conn, fmt.Errorf("frame %q is not a request", frame.Kind))
	}
	return nil
}

func (c *connection) put(frame wire.Frame) error {
	var file sandbox.File
	if err := frame.Decode(&file); err != nil {
		return refuse(c.conn, err)
	}
	c.abandonLast()
	body := c.conn.Body(file.Size)
	if c.putErr == nil {
		c.files.freeSpaceFor(file, c.history.clear)
		if err := c.files.put(file, body); err != nil {
			c.putErr = fmt.Errorf("the file %q could not be put in the working folder: %w", file.Name, err)
		}
	}
	_, err := io.Copy(io.Discard, body)
	return err
}

func (c *connection) run(frame wire.Frame) error {
	var request wire.Run
	if err := frame.Decode(&request); err != nil {
		return refuse(c.conn, err)
	}
	if c.seen[request.ID] {
		return c.conn.SendJSON(wire.KindRefused, wire.Refusal{Reason: "execution " + request.ID + " has been sent before"})
	}
	c.seen[request.ID] = true
	c.abandonLast()
	e := newExecution(c.Supervisor, request)
	c.tunnels = nil
	if request.Network {
		if c.proxy == nil {
			var err error
			if c.proxy, err = startProxy(); err != nil {
				return refuse(c.conn, err)
			}
		}
		c.tunnels = wire.NewTunnels(c.conn)
		c.proxy.route(c.tunnels)
		e.proxyURL = c.proxy.url()
	}
	c.last = e
	c.enforcer.startPolling()
	go e.run(c.conn, c.tunnels)
	return nil
}

// abandonLast stops an execution that the host has moved on from, and forgets it.
func (c *connection) abandonLast() {
	if c.last != nil {
		c.last.cancel()
		<-c.last.done
		c.last = nil
	}
}
