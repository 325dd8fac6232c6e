package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sandchain/internal/api"
	"sandchain/internal/service"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

// commandLabel begins the label of a process that a call is waiting for. The call's eventIDPrefix follows it.
const commandLabel = "mcp "

type commandArguments struct {
	workspaceArguments
	Command        string            `json:"command" jsonschema:"a command line for bash"`
	Dir            string            `json:"cwd,omitempty" jsonschema:"the folder in which it starts, if not the working folder"`
	Env            map[string]string `json:"env,omitempty" jsonschema:"environment variables for this command alone"`
	TimeoutSeconds float64           `json:"timeout_seconds,omitempty" jsonschema:"how long it may run"`
	Background     bool              `json:"background,omitempty" jsonschema:"set to return at once and leave it running, as for a server"`
}

func (call toolCall) runCommand(in commandArguments) (_ *mcp.CallToolResult, err error) {
	if strings.TrimSpace(in.Command) == "" {
		return nil, service.Invalid.Errorf(`"command" is empty: give a command line, such as ls -l`)
	}
	request := event.ProcessRequest{Argv: []string{"bash", "-c", in.Command}, Dir: in.Dir, Env: in.Env, TimeoutSeconds: in.TimeoutSeconds}
	if !in.Background {
		if request.Label = commandLabel + call.eventIDPrefix; in.TimeoutSeconds == 0 {
			if request.TimeoutSeconds, err = call.Processes.UsualTimeout(call.ctx, call.caller); err != nil {
				return nil, err
			}
		}
	}
	process, err := call.Processes.Start(call.ctx, call.caller, in.Workspace, request)
	if err != nil {
		return nil, err
	}
	if in.Background {
		reply := textResult(fmt.Sprintf("It is running. To end it, run `kill -- -%d`. Once it has ended, get_execution gives its output, as %s.", process.PID, process.ExecutionID))
		reply.StructuredContent = process
		return reply, nil
	}
	if process, err = call.awaitProcess(in.Workspace, process.ID); err != nil {
		return nil, err
	}
	result := *process.Result
	if result.Status == event.StatusError && result.Reason == "" {
		result.Reason = fmt.Sprintf("The exit code was %d.", result.ExitCode)
	}
	reply, err := call.showResult(result)
	if err == nil {
		reply.IsError = result.Status != event.StatusOK
	}
	return reply, err
}

// awaitProcess reports a long wait, so that the client goes on waiting. If the client hangs up, it kills the process.
func (call toolCall) awaitProcess(workspace, id string) (client.Process, error) {
	for {
		ctx, cancel := context.WithTimeout(call.ctx, api.HeartbeatEvery)
		process, err := call.Processes.Wait(ctx, call.caller, workspace, id)
		slow := ctx.Err() != nil
		cancel()
		switch {
		case err == nil:
			return process, call.caller.Recheck()
		case call.ctx.Err() != nil:
			return process, cmp.Or(call.kill(workspace, id), err)
		case !slow:
			return process, err
		}
		call.report("still running")
	}
}

// kill signals a process, even if the call has ended.
func (call toolCall) kill(workspace, id string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(call.ctx), 10*time.Second)
	defer cancel()
	if err := call.Processes.Control(ctx, call.caller, workspace, id, service.Control{Signal: "SIGKILL"}); !errors.Is(err, service.ErrProcessEnded) {
		return err
	}
	return nil
}
