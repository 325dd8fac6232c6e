package rest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/service"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

type processes struct{ *service.Service }

func (h processes) mount(workspace gin.IRoutes) {
	on := func(method, path string, status int, handler func(call, string) (any, error)) {
		workspace.Handle(method, "/processes/:process"+path, answer(status, func(c call) (any, error) {
			reply, err := handler(c, c.Param("process"))
			return reply, service.WithRemedy(err, "GET /v1/workspaces/W/processes lists those that are running")
		}))
	}
	workspace.GET("/processes", answer(http.StatusOK, h.list))
	workspace.POST("/processes", answer(http.StatusCreated, h.start))
	on(http.MethodGet, "", http.StatusOK, h.get)
	on(http.MethodDelete, "", http.StatusOK, h.kill)
	on(http.MethodGet, "/output", http.StatusOK, h.output)
	on(http.MethodPost, "/input", http.StatusNoContent, h.input)
	on(http.MethodPost, "/signal", http.StatusNoContent, h.signal)
	on(http.MethodPost, "/resize", http.StatusNoContent, h.resize)
}

func (h processes) list(c call) (any, error) {
	list, err := h.Processes.List(c.ctx, c.caller, c.workspace)
	return gin.H{"processes": list}, err
}

func (h processes) start(c call) (any, error) {
	var r event.ProcessRequest
	err := c.fields(map[string]any{
		"argv": &r.Argv, "cwd": &r.Dir, "env": &r.Env, "terminal": &r.Terminal, "stdin": &r.Stdin, "timeout_seconds": &r.TimeoutSeconds, "label": &r.Label,
	})
	wait, waitErr := preferredWait(c.Request.Header)
	if err = cmp.Or(err, waitErr); err != nil {
		return nil, err
	}
	started, err := h.Processes.Start(c.ctx, c.caller, c.workspace, r)
	if err != nil {
		return nil, err
	}
	c.Header("Location", "/v1/workspaces/"+url.PathEscape(c.workspace)+"/processes/"+started.ID)
	return h.await(c, started, wait), nil
}

func (h processes) get(c call, id string) (any, error) {
	process, err := h.Processes.Get(c.ctx, c.caller, c.workspace, id)
	wait, waitErr := preferredWait(c.Request.Header)
	if err = cmp.Or(err, waitErr); err != nil {
		return nil, err
	}
	return h.await(c, process, wait), nil
}

// await returns a process as it has ended, if it does so in time.
func (h processes) await(c call, process client.Process, wait time.Duration) client.Process {
	if wait > 0 && process.Result == nil {
		ctx, cancel := context.WithTimeout(c.ctx, wait)
		defer cancel()
		if ended, err := h.Processes.Wait(ctx, c.caller, c.workspace, process.ID); err == nil {
			return ended
		}
	}
	return process
}

func (h processes) kill(c call, id string) (any, error) {
	return h.Processes.Kill(c.ctx, c.caller, c.workspace, id)
}

// output sends an event for each piece, whose id is the offset from which to go on, and then one with the ended process.
func (h processes) output(c call, id string) (any, error) {
	offset, err := strconv.ParseInt(cmp.Or(c.GetHeader("Last-Event-ID"), c.Query("offset"), "0"), 10, 64)
	if err != nil || offset < 0 {
		return nil, service.Invalid.Errorf(`"offset" and Last-Event-ID must be a count of bytes, such as the id of the last event that you got`)
	}
	stream := &liveStream{c: c.Context}
	process, err := h.Processes.Follow(c.ctx, c.caller, c.workspace, id, offset, func(piece event.ProcessOutput) error {
		if len(piece.Data) == 0 {
			return stream.open()
		}
		return stream.send(fmt.Sprintf("id: %d\nevent: output", piece.Offset+int64(len(piece.Data))), piece)
	})
	if err == nil {
		err = stream.send("event: end", process)
	}
	return nil, stream.close(err)
}

func (h processes) input(c call, id string) (_ any, err error) {
	var control service.Control
	if control.CloseInput, err = c.flag("close"); err != nil {
		return nil, err
	}
	body, err := api.Body(c.Context, service.MaxInputBytes, service.TooLarge.Errorf("one write may have %d bytes: send the input in parts", service.MaxInputBytes))
	if err == nil {
		control.Input, err = io.ReadAll(body)
	}
	if err != nil {
		return nil, err
	}
	return nil, h.Processes.Control(c.ctx, c.caller, c.workspace, id, control)
}

func (h processes) signal(c call, id string) (any, error) {
	var signal string
	if err := c.fields(map[string]any{"signal": &signal}); err != nil {
		return nil, err
	}
	return nil, h.Processes.Control(c.ctx, c.caller, c.workspace, id, service.Control{Signal: cmp.Or(signal, "SIGTERM")})
}

func (h processes) resize(c call, id string) (any, error) {
	var size event.TerminalSize
	if err := c.fields(map[string]any{"columns": &size.Columns, "rows": &size.Rows}); err != nil {
		return nil, err
	}
	return nil, h.Processes.Control(c.ctx, c.caller, c.workspace, id, service.Control{Terminal: &size})
}
