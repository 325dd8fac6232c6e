//go:build linux

package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
	"sandchain/pkg/event"
)

// connection handles the requests about cells that arrive from one host (a Sandchain server). It goes on reading while
// code runs, so that the code can be interrupted.
type connection struct {
	*Supervisor
	session *wire.Session
	conn    *wire.Conn
	putErr  error // the first failure since the last Sync
}

// serve takes over at the first request, by ending the session that made the last one.
func (c *connection) serve() error {
	if err := c.conn.Wait(); err != nil {
		return err
	}
	if earlier := c.active.Swap(c.session); earlier != nil {
		_ = earlier.Close()
	}
	c.serving.Lock()
	defer c.serving.Unlock()
	c.used.Store(true)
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
	case wire.KindList:
		return c.list(frame.Data)
	case wire.KindSave:
		return c.save()
	case wire.KindRemove:
		c.abandonLast()
		c.files.remove(string(frame.Data))
	case wire.KindPut:
		return c.put(frame)
	case wire.KindSync:
		c.files.finishUploads()
		if err := c.putErr; err != nil {
			c.putErr = nil
			return c.conn.SendJSON(wire.KindRefused, sandbox.Refusal{Reason: err.Error()})
		}
		return c.conn.Send(wire.KindSynced)
	case wire.KindRun:
		return c.run(frame)
	case wire.KindRecall:
		if c.last == nil || c.last.request.ID != string(frame.Data) {
			return c.conn.SendJSON(wire.KindRefused, sandbox.Refusal{Cause: sandbox.NotFound, Reason: "the execution is not remembered"})
		}
		go c.last.replay(c.conn)
	case wire.KindInterrupt:
		if c.last != nil && c.last.request.ID == string(frame.Data) {
			c.last.cancel()
		}
	case wire.KindArchive:
		name, data, _ := bytes.Cut(frame.Data, []byte{0})
		_, _ = c.history.write(string(name), data) // It is only a copy; a full disk has been reported already.
	default:
		return c.conn.Refuse(fmt.Errorf("frame %q is not a request", frame.Kind))
	}
	return nil
}

// list sends the saved files, but for the parts of them whose digests are those that the host has sent.
func (c *connection) list(theirs []byte) error {
	parts := c.files.held().Parts()
	ours := wire.PartDigests(parts)
	var equal []byte
	c.conn.Batch()
	for i, part := range parts {
		if from, to := i*wire.PartDigestBytes, (i+1)*wire.PartDigestBytes; to <= len(theirs) && bytes.Equal(ours[from:to], theirs[from:to]) {
			equal = append(equal, byte(i))
			continue
		}
		for _, file := range part.AppendTo(nil) {
			if err := c.conn.SendJSON(wire.KindHeld, file); err != nil {
				return err
			}
		}
	}
	return errors.Join(c.conn.Send(wire.KindSynced, equal), c.conn.Flush())
}

func (c *connection) put(frame wire.Frame) error {
	var file sandbox.File
	if err := frame.Decode(&file); err != nil {
		return c.conn.Refuse(err)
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
		return c.conn.Refuse(err)
	}
	if c.seen[request.ID] {
		return c.conn.SendJSON(wire.KindRefused, sandbox.Refusal{Reason: "execution " + request.ID + " has been sent before"})
	}
	c.seen[request.ID] = true
	c.abandonLast()
	e := newExecution(c.Supervisor, request)
	if request.Network {
		if c.proxy == nil {
			var err error
			if c.proxy, err = c.startProxy(0); err != nil {
				return c.conn.Refuse(err)
			}
		}
		c.proxy.disconnect()
		c.proxy.route(c.session, request.ID)
		e.proxyURL = c.proxy.url()
	}
	c.last = e
	c.synced.Store(true)
	c.enforcer.startPolling()
	go e.run(c.conn)
	return nil
}

// save sends what has changed in the working folder since the last execution or save.
func (c *connection) save() error {
	c.abandonLast()
	c.synced.Store(true)
	changed, result := c.files.scan(), wire.Result{Status: event.StatusOK}
	result.Limit, result.Reason = changed.explain()
	if err := c.files.send(c.conn, changed); err != nil {
		return err
	}
	return c.conn.SendJSON(wire.KindResult, result)
}

// abandonLast stops an execution that the host has moved on from, and forgets it.
func (c *connection) abandonLast() {
	if c.last != nil {
		c.last.cancel()
		<-c.last.done
		c.last = nil
	}
}
