package client

// This file starts programs in a workspace, follows their output, and controls them.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"sandchain/pkg/event"
)

// maxInputBytes is the most that the server takes in one write to a process.
const maxInputBytes = 1 << 20

// Process is a program that was started in a workspace.
type Process struct {
	// ID is the same in a fork of the workspace. ExecutionID names its own action on record.
	ID          string    `json:"id"`
	ExecutionID string    `json:"execution_id"`
	PID         int       `json:"pid"`
	Argv        []string  `json:"argv"`
	Dir         string    `json:"cwd,omitempty"`
	Terminal    bool      `json:"terminal"`
	Label       string    `json:"label,omitempty"`
	StartedAt   time.Time `json:"started_at"`
	// Status is pending until it has ended. It then has a Result.
	Status event.Status  `json:"status"`
	Result *event.Result `json:"result,omitempty"`
}

func processPath(workspace, id string) string {
	return workspacePath(workspace) + "/processes/" + url.PathEscape(id)
}

// StartProcess starts a program, which outlives ctx, and makes the workspace if it is new. It never tries twice.
func (c *Client) StartProcess(ctx context.Context, workspace string, request event.ProcessRequest) (Process, error) {
	return exchange[Process](ctx, c, http.MethodPost, workspacePath(workspace)+"/processes", request)
}

// Processes lists a workspace's processes that have not ended, oldest first.
func (c *Client) Processes(ctx context.Context, workspace string) ([]Process, error) {
	var reply struct{ Processes []Process }
	err := c.call(ctx, http.MethodGet, workspacePath(workspace)+"/processes", &reply)
	return reply.Processes, err
}

// Process reads a process, with its result if it has ended.
func (c *Client) Process(ctx context.Context, workspace, id string) (p Process, err error) {
	err = c.call(ctx, http.MethodGet, processPath(workspace, id), &p)
	return p, err
}

// FollowProcess waits for a process to end, and returns it with its result. If each is set, it is given the output after the
// first offset bytes, once and in order; an error from it ends the wait. A stream that breaks is opened again, which resumes
// the workspace if it was paused. Ending ctx does not end the process.
func (c *Client) FollowProcess(ctx context.Context, workspace, id string, offset int64, each func(event.ProcessOutput) error) (Process, error) {
	var (
		ended   Process
		refused error // by each
	)
	s := stream{client: c, path: processPath(workspace, id) + "/output", lastID: strconv.FormatInt(offset, 10)}
	for failures := 0; ; failures++ {
		alive, err := s.readLive(ctx, func(name string, data []byte) error {
			var piece event.ProcessOutput
			if name == "end" {
				refused = json.Unmarshal(data, &ended)
			} else if name == "output" && each != nil {
				if refused = json.Unmarshal(data, &piece); refused == nil {
					refused = each(piece)
				}
			}
			return refused
		})
		if refused != nil || ended.Result != nil {
			return ended, refused
		}
		if alive {
			failures = 0
		}
		if failures == followTries || !c.waitToRetry(ctx, err, failures) {
			return Process{}, fmt.Errorf("follow process %s: %w", id, cmp.Or(ctx.Err(), err, errors.New("the stream keeps closing")))
		}
	}
}

// WriteProcess writes to a process's input or terminal, and waits for as long as the process takes to make room. If last is
// set, the input is then closed. Calls that overlap arrive in any order. A process that has ended, or has closed its input,
// gives an *Error with status 409.
func (c *Client) WriteProcess(ctx context.Context, workspace, id string, data []byte, last bool) error {
	for {
		size := min(len(data), maxInputBytes)
		path := processPath(workspace, id) + "/input?close=" + strconv.FormatBool(last && size == len(data))
		resp, err := c.send(ctx, http.MethodPost, path, bytes.NewReader(data[:size]), func(r *http.Request) {
			r.Header.Set("Content-Type", "application/octet-stream")
		})
		if err == nil {
			if err = decode(resp, nil); size == len(data) {
				return err
			}
		} else if taken, slow := bytesTaken(err); slow && taken < size {
			size = taken
		} else {
			return err
		}
		data = data[size:]
	}
}

// bytesTaken reads the refusal with which the server stops waiting for a process that is slow to read its input.
func bytesTaken(err error) (taken int, slow bool) {
	refusal, ok := errors.AsType[*Error](err)
	if !ok || refusal.StatusCode != http.StatusConflict {
		return 0, false
	}
	_, err = fmt.Sscanf(refusal.Detail, "the process read %d of", &taken)
	return taken, err == nil && taken >= 0
}

// SignalProcess sends a signal, such as SIGINT, to a process's group.
func (c *Client) SignalProcess(ctx context.Context, workspace, id, signal string) error {
	return c.perform(ctx, http.MethodPost, processPath(workspace, id)+"/signal", map[string]string{"signal": signal})
}

// ResizeTerminal changes the size of a process's terminal.
func (c *Client) ResizeTerminal(ctx context.Context, workspace, id string, size event.TerminalSize) error {
	return c.perform(ctx, http.MethodPost, processPath(workspace, id)+"/resize", size)
}

// KillProcess ends a process, unless it has ended, and returns it with its result.
func (c *Client) KillProcess(ctx context.Context, workspace, id string) (Process, error) {
	return exchange[Process](ctx, c, http.MethodDelete, processPath(workspace, id), nil)
}
