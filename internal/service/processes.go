package service

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/internal/workspace"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

const (
	// MaxInputBytes bounds one write to a process's input.
	MaxInputBytes = 1 << 20
	// maxArgumentBytes is the longest argument that Linux takes. maxArgvBytes bounds them together.
	maxArgumentBytes = 128<<10 - 1
	maxArgvBytes     = 512 << 10
	maxTerminalSide  = 10_000
)

// Control is something to do to a running process.
type Control = sandbox.Control

// Processes starts programs in a workspace, beside its cells. A process outlives the request that started it.
type Processes struct{ workspaces *Workspaces }

// Start starts a process, and makes the workspace if it is new.
func (p *Processes) Start(ctx context.Context, caller Caller, name string, request event.ProcessRequest) (started client.Process, err error) {
	w := p.workspaces
	if err := cmp.Or(CheckName("workspace", name), checkProcess(request)); err != nil {
		return started, err
	}
	if w.runs.cfg.Draining.Err() != nil {
		return started, errClosing
	}
	tenant, err := w.quotas.of(ctx, caller.Tenant)
	if err == nil {
		err = cmp.Or(checkAsked(tenant, event.CodeRequest{TimeoutSeconds: request.TimeoutSeconds}), w.quotas.checkStorage(ctx, tenant), w.quotas.checkDailyUse(ctx, tenant, false))
	}
	if err == nil {
		_, err = w.quotas.spendRate(tenant)
	}
	if err == nil {
		err = w.create(ctx, caller, name)
	}
	if err != nil {
		return started, err
	}
	err = w.use(ctx, caller, name, func(ctx context.Context, s *workspace.Session) error {
		process, err := s.StartProcess(ctx, request)
		started = describeProcess(process)
		return err
	})
	return started, err
}

func checkProcess(r event.ProcessRequest) error {
	if len(r.Argv) == 0 || r.Argv[0] == "" {
		return Invalid.Errorf(`the field "argv" must list a program and its arguments, such as ["bash", "-c", "ls | wc -l"]`)
	}
	if all := strings.Join(r.Argv, " "); strings.ContainsRune(all+r.Dir, 0) {
		return Invalid.Errorf(`"argv" or "cwd" has a NUL, which no program can be given: remove it`)
	} else if len(all) > maxArgvBytes || slices.ContainsFunc(r.Argv, func(a string) bool { return len(a) > maxArgumentBytes }) {
		return TooLarge.Errorf(`an argument may have %d bytes, and all of them %d: write the data to a file, or to the process's input`, maxArgumentBytes, maxArgvBytes)
	}
	if len(r.Label) > 200 || !IsPrintable(r.Label) {
		return Invalid.Errorf(`the field "label" must be one line of up to 200 bytes`)
	}
	if !(r.TimeoutSeconds >= 0 && r.TimeoutSeconds < 1e9) {
		return Invalid.Errorf(`the field "timeout_seconds" must be a number of seconds above 0: leave it out for no limit`)
	}
	return cmp.Or(checkEnv(r.Env), checkTerminal(r.Terminal), checkPath("cwd", cmp.Or(r.Dir, ".")))
}

func checkTerminal(size *event.TerminalSize) error {
	if size != nil && (min(size.Columns, size.Rows) < 1 || max(size.Columns, size.Rows) > maxTerminalSide) {
		return Invalid.Errorf(`a terminal's "columns" and "rows" must each be from 1 to %d`, maxTerminalSide)
	}
	return nil
}

func describeProcess(p store.Process) client.Process {
	return client.Process{
		ID: p.ID, ExecutionID: p.ExecutionID, PID: p.PID, Argv: p.Request.Argv, Dir: p.Request.Dir, Terminal: p.Request.Terminal != nil,
		Label: p.Request.Label, StartedAt: p.StartedAt, Status: p.Status,
	}
}

// List returns a workspace's processes that have not ended, oldest first. It leaves a paused workspace paused.
func (p *Processes) List(ctx context.Context, caller Caller, name string) ([]client.Process, error) {
	found, err := p.workspaces.find(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	running, err := p.workspaces.store.Processes.Running(ctx, found.ID)
	list := make([]client.Process, len(running))
	for i, process := range running {
		list[i] = describeProcess(process)
	}
	return list, err
}

// Get returns one of a workspace's processes, with its result if it has ended.
func (p *Processes) Get(ctx context.Context, caller Caller, name, id string) (process client.Process, err error) {
	found, err := p.workspaces.find(ctx, caller, name)
	if err != nil {
		return process, err
	}
	stored, err := p.workspaces.store.Processes.Get(ctx, found.ID, id)
	if process = describeProcess(stored); err != nil || process.Status == event.StatusPending {
		return process, notFound(err, "process", id)
	}
	result, err := record.ReadResult(ctx, p.workspaces.store, store.Execution{ID: stored.ExecutionID, Tenant: caller.Tenant})
	process.Result = &result
	return process, err
}

// Follow gives each piece of a process's output from an offset on, and returns the process once its end is on record. It
// first calls each with an empty piece, when nothing but a failure on the way can go wrong.
func (p *Processes) Follow(ctx context.Context, caller Caller, name, id string, offset int64, each func(event.ProcessOutput) error) (client.Process, error) {
	process, err := p.Get(ctx, caller, name, id)
	if err != nil {
		return process, err
	}
	begun, followed := false, false
	follow := func(ctx context.Context, s *workspace.Session) error {
		if begun, err = true, each(event.ProcessOutput{}); err == nil {
			err = s.Sandbox.FollowProcess(ctx, id, offset, each)
		}
		if followed = err == nil; followed || sandbox.CauseOf(err) == sandbox.NotFound {
			process, err = p.awaitEnd(ctx, caller, name, process)
		}
		return err
	}
	// An ended process's whole output is in its sandbox for a while, but that is no reason to resume the workspace.
	if now, _ := p.workspaces.Get(ctx, caller, name); process.Result == nil || now.State == "running" {
		if err := p.workspaces.use(ctx, caller, name, follow); err != nil || followed {
			return process, err
		}
	}
	if !begun {
		err = each(event.ProcessOutput{})
	}
	return process, cmp.Or(err, replayOutput(*process.Result, offset, each))
}

// replayOutput gives the output that is on record: first all of stdout, and then stderr.
func replayOutput(result event.Result, offset int64, each func(event.ProcessOutput) error) error {
	start := int64(0)
	for _, whole := range []event.ProcessOutput{{Stream: "stdout", Data: []byte(result.Stdout)}, {Stream: "stderr", Data: []byte(result.Stderr)}} {
		size := int64(len(whole.Data))
		if seen := max(offset-start, 0); seen < size {
			if err := each(event.ProcessOutput{Stream: whole.Stream, Offset: start + seen, Data: whole.Data[seen:]}); err != nil {
				return err
			}
		}
		start += size
	}
	return nil
}

// Wait returns a process once it has ended.
func (p *Processes) Wait(ctx context.Context, caller Caller, name, id string) (client.Process, error) {
	return p.Follow(ctx, caller, name, id, math.MaxInt64, func(event.ProcessOutput) error { return nil })
}

func (p *Processes) awaitEnd(ctx context.Context, caller Caller, name string, process client.Process) (_ client.Process, err error) {
	err = p.workspaces.runs.poll(ctx, p.workspaces.store.WatchHolds(process.ExecutionID), func(ctx context.Context) (done bool, err error) {
		process, err = p.Get(ctx, caller, name, process.ID)
		return process.Result != nil, err
	})
	return process, err
}

// Control writes to a running process, resizes its terminal, or signals it.
func (p *Processes) Control(ctx context.Context, caller Caller, name, id string, c Control) error {
	if c.Signal = strings.ToUpper(c.Signal); c.Signal != "" && !strings.HasPrefix(c.Signal, "SIG") {
		c.Signal = "SIG" + c.Signal
	}
	process, err := p.Get(ctx, caller, name, id)
	if err = cmp.Or(err, checkTerminal(c.Terminal)); err == nil && process.Result == nil {
		err = p.workspaces.use(ctx, caller, name, func(ctx context.Context, s *workspace.Session) error { return s.Sandbox.ControlProcess(ctx, id, c) })
	}
	if process.Result != nil || sandbox.CauseOf(err) == sandbox.NotFound {
		return ErrProcessEnded
	}
	return err
}

// ErrProcessEnded refuses to control a process that is no longer running.
var ErrProcessEnded = Conflict.Errorf("the process has ended: read its result, or start another")

// Kill ends a process, unless it has ended, and returns it with its result.
func (p *Processes) Kill(ctx context.Context, caller Caller, name, id string) (client.Process, error) {
	if err := p.Control(ctx, caller, name, id, Control{Signal: "SIGKILL"}); err != nil && !errors.Is(err, ErrProcessEnded) {
		return client.Process{}, err
	}
	return p.Wait(ctx, caller, name, id)
}
