// This file serves envd's RPCs for commands and terminals.

package e2b

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"
	"github.com/gin-gonic/gin"

	"sandchain/internal/sandbox"
	"sandchain/internal/service"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

func (s server) processMethods() methods {
	keepalive := processEvent("keepalive", empty{})
	return methods{
		"Start":       streaming(s, keepalive, s.startProcess),
		"Connect":     streaming(s, keepalive, s.connectToProcess),
		"List":        unary(s.listProcesses),
		"SendInput":   unary(s.controlProcess),
		"Update":      unary(s.controlProcess),
		"CloseStdin":  unary(s.closeInput),
		"SendSignal":  unary(s.signalProcess),
		"StreamInput": connect.NewClientStreamHandler("/", s.streamInput, rpcOptions),
	}
}

func processEvent(kind string, content any) gin.H { return gin.H{"event": gin.H{kind: content}} }

type processConfig struct {
	Cmd  string            `json:"cmd"`
	Args []string          `json:"args"`
	Envs map[string]string `json:"envs,omitempty"`
	Cwd  string            `json:"cwd,omitempty"`
}

type terminal struct{ Size struct{ Cols, Rows int } }

func (t *terminal) size() *event.TerminalSize {
	if t == nil {
		return nil
	}
	return &event.TerminalSize{Columns: t.Size.Cols, Rows: t.Size.Rows}
}

type startRequest struct {
	Process processConfig
	Pty     *terminal
	Tag     string
	Stdin   *bool
}

// processRequest names a running process, and may have something for it.
type processRequest struct {
	Process struct {
		PID int
		Tag string
	}
	Input  processInput
	Pty    *terminal
	Signal string
}

type processInput struct{ Stdin, Pty []byte }

func (s server) startProcess(ctx context.Context, c call, r startRequest, send func(gin.H) error) (err error) {
	request := event.ProcessRequest{
		Argv: append([]string{r.Process.Cmd}, r.Process.Args...), Dir: absolute(r.Process.Cwd), Env: r.Process.Envs,
		Terminal: r.Pty.size(), Stdin: r.Stdin == nil || *r.Stdin, Label: r.Tag,
	}
	if deadline, has := ctx.Deadline(); has {
		left := max(time.Until(deadline).Round(time.Millisecond), time.Millisecond)
		if request.TimeoutSeconds, err = s.Timed.FitTimeout(ctx, c.caller, left.Seconds()); err != nil {
			return err
		}
	}
	started, err := s.Processes.Start(ctx, c.caller, c.sandbox, request)
	if err != nil {
		return err
	}
	return s.follow(ctx, c, started, send)
}

func (s server) connectToProcess(ctx context.Context, c call, r processRequest, send func(gin.H) error) error {
	process, err := s.findProcess(ctx, c, r)
	if err != nil {
		return err
	}
	return s.follow(ctx, c, process, send)
}

// maxReconnects bounds the tries to follow a process that bring no output.
const maxReconnects = 20

// follow sends a process's pid, its output from the start, and its end.
func (s server) follow(ctx context.Context, c call, process client.Process, send func(gin.H) error) error {
	if err := send(processEvent("start", gin.H{"pid": process.PID})); err != nil {
		return err
	}
	for offset, tries := int64(0), 0; ; tries++ {
		ended, err := s.Processes.Follow(ctx, c.caller, c.sandbox, process.ID, offset, func(piece event.ProcessOutput) error {
			if len(piece.Data) == 0 {
				return nil
			}
			if offset, tries = piece.Offset+int64(len(piece.Data)), 0; process.Terminal {
				piece.Stream = "pty"
			}
			return send(processEvent("data", gin.H{piece.Stream: piece.Data}))
		})
		if err == nil {
			if status := ended.Result.Status; (status == event.StatusCancelled || status == event.StatusUnknown) && s.checkRunning(c) != nil {
				return errEnded
			}
			return sendEnd(*ended.Result, send)
		}
		// A sandbox that is still running was only cut off for a moment, as by a fork.
		if !errors.Is(err, sandbox.ErrDisconnected) || tries == maxReconnects || s.checkRunning(c) != nil {
			return err
		}
	}
}

func sendEnd(result event.Result, send func(gin.H) error) error {
	if result.Status == event.StatusTimeout {
		return connect.NewError(connect.CodeDeadlineExceeded, errors.New(result.Reason))
	}
	// There is a reason unless the process exited by itself.
	exited, code := result.Status == event.StatusOK || result.Status == event.StatusError && result.Reason == "", -1
	status := result.Reason
	if exited {
		code, status = result.ExitCode, fmt.Sprintf("exit status %d", result.ExitCode)
	}
	end := gin.H{"exitCode": code, "exited": exited, "status": status}
	if code != 0 {
		end["error"] = status
	}
	return send(processEvent("end", end))
}

func (s server) listProcesses(ctx context.Context, c call, _ empty) (gin.H, error) {
	running, err := s.Processes.List(ctx, c.caller, c.sandbox)
	list := make([]gin.H, len(running))
	for i, p := range running {
		if list[i] = (gin.H{"pid": p.PID, "config": processConfig{Cmd: p.Argv[0], Args: p.Argv[1:], Cwd: p.Dir}}); p.Label != "" {
			list[i]["tag"] = p.Label
		}
	}
	return gin.H{"processes": list}, err
}

var errNoProcess = service.NotFound.Errorf("no running process has that pid or tag: list the commands to see those that are running")

func (s server) findProcess(ctx context.Context, c call, r processRequest) (client.Process, error) {
	running, err := s.Processes.List(ctx, c.caller, c.sandbox)
	at := slices.IndexFunc(running, func(p client.Process) bool {
		return r.Process.PID != 0 && p.PID == r.Process.PID || r.Process.Tag != "" && p.Label == r.Process.Tag
	})
	if at < 0 {
		return client.Process{}, cmp.Or(err, errNoProcess)
	}
	return running[at], nil
}

func (s server) control(ctx context.Context, c call, r processRequest, control service.Control) (empty, error) {
	process, err := s.findProcess(ctx, c, r)
	for part := range slices.Chunk(append(r.Input.Stdin, r.Input.Pty...), service.MaxInputBytes) {
		if err == nil {
			err = s.Processes.Control(ctx, c.caller, c.sandbox, process.ID, service.Control{Input: part})
		}
	}
	if err == nil && (control.Terminal != nil || control.CloseInput || control.Signal != "") {
		err = s.Processes.Control(ctx, c.caller, c.sandbox, process.ID, control)
	}
	if err == nil && control.Signal == "SIGKILL" { // The caller may look for it next.
		_, err = s.Processes.Wait(ctx, c.caller, c.sandbox, process.ID)
	}
	if errors.Is(err, service.ErrProcessEnded) {
		err = errNoProcess
	}
	return empty{}, err
}

func (s server) controlProcess(ctx context.Context, c call, r processRequest) (empty, error) {
	return s.control(ctx, c, r, service.Control{Terminal: r.Pty.size()})
}

func (s server) closeInput(ctx context.Context, c call, r processRequest) (empty, error) {
	return s.control(ctx, c, r, service.Control{CloseInput: true})
}

func (s server) signalProcess(ctx context.Context, c call, r processRequest) (empty, error) {
	name, known := strings.CutPrefix(r.Signal, "SIGNAL_")
	if !known {
		return empty{}, service.Invalid.Errorf(`the field "signal" must be SIGNAL_SIGTERM or SIGNAL_SIGKILL`)
	}
	return s.control(ctx, c, r, service.Control{Signal: name})
}

// inputMessage first names a process, and then brings its input. One with neither is a keepalive.
type inputMessage struct {
	Start *processRequest
	Data  *struct{ Input processInput }
}

func (s server) streamInput(ctx context.Context, stream *connect.ClientStream[inputMessage]) (*connect.Response[empty], error) {
	err := serve(ctx, func(c call) error {
		var target processRequest
		for stream.Receive() {
			switch message := stream.Msg(); {
			case message.Start != nil:
				target = *message.Start
			case message.Data != nil:
				target.Input = message.Data.Input
			default:
				continue
			}
			if _, err := s.control(ctx, c, target, service.Control{}); err != nil {
				return err
			}
		}
		return stream.Err()
	})
	if err != nil {
		return nil, err
	}
	return connect.NewResponse(&empty{}), nil
}
