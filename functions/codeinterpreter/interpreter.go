// Package codeinterpreter is the function that runs requested code, at most once. For each request it claims a
// sandbox (reserves one under a name), saves the code in the audit record, runs it, saves the result, and releases the
// sandbox. The sandbox of a workspace, which is a named set of files and variables, is kept for that workspace's next
// execution.
//
// New returns the handler. Each call of it is a step: the handling of one event, which is retried if the process dies.
// A retry that finds the code already started asks the sandbox for the result and does not run it again.
package codeinterpreter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"sandchain/internal/workspace"

	"sandchain/internal/function"
	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/egress"
	"sandchain/internal/store"
	"sandchain/internal/telemetry/metrics"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

// Config is what the interpreter needs.
type Config struct {
	Store      *store.Store
	Workspaces *workspace.Manager
	// Timeout applies to code that asks for none.
	Timeout time.Duration
	Logger  *slog.Logger
	Metrics *metrics.Set
}

type interpreter struct{ Config }

// New returns the handler for requests to run code, to read a file, and to pause, resume or fork a workspace.
func New(cfg Config) function.Handler { return (&interpreter{cfg}).handle }

func (in *interpreter) handle(ctx context.Context, s *function.Step) error {
	switch s.Event.Type {
	case function.ReadRequested:
		return in.read(ctx, s)
	case function.WorkspaceRequested:
		return in.Workspaces.Handle(ctx, s)
	}
	x, err := s.Execution(ctx)
	if err != nil {
		return err
	}
	w, err := in.workspace(ctx, s)
	if err != nil {
		return err
	}
	if x.Pending {
		return in.recall(ctx, s, x, w)
	}
	tenant := s.Setup().Tenant
	if x.Meta.ReplayOf != "" {
		return in.replay(ctx, s, x, w, tenant)
	}
	network, err := in.Workspaces.NetworkWith(tenant, w, s.Setup().Secrets)
	if err != nil {
		return err
	}
	box, err := in.claimFor(ctx, x, &w, tenant)
	if err != nil {
		return err
	}
	defer func() { _ = box.Close() }()

	x.Meta.Follows = w.Contexts[x.Context()]
	x.SetInputs(w.Tree)
	x.Env = workspace.Merge(w.Env, x.Env)
	x.Meta.EnvNames = slices.Sorted(maps.Keys(x.Env))
	start, err := s.Begin(ctx, x)
	if err != nil {
		return err
	}
	job := in.job(ctx, s, x)
	job.Meta = start.Meta
	job.Output = func(stream, text string) { s.Output(start.ID, stream, text) }
	job.Show = func(o event.CellOutput) { s.Show(start.ID, o) }
	job.Env, job.Authority = network.Environment(job.Env)
	var session *egress.Session
	session, job.Dial = network.Connect()
	session.Observe = func(n int, c event.Connection) {
		if err := s.SaveConnection(ctx, n, c); err != nil {
			in.Logger.Warn("a connection would not be on record after a crash", "run", s.Run.ID, "execution", start.ID, "error", err)
		}
	}
	outcome, err := runTimed(ctx, box, job)
	x.Meta.Connections = session.Close()
	return in.complete(ctx, s, x, w, attempt{box, outcome, err})
}

// runTimed also gives a duration to code whose result is lost, which counts as its tenant's use like any other.
func runTimed(ctx context.Context, box sandbox.Sandbox, job sandbox.Execution) (sandbox.Outcome, error) {
	began := time.Now()
	outcome, err := box.Run(ctx, job)
	if err != nil && !errors.Is(err, sandbox.ErrNotStarted) {
		outcome.Duration = time.Since(began)
	}
	return outcome, err
}

// workspace returns the run's workspace. Code with none gets an empty one, with a claim of its own.
func (in *interpreter) workspace(ctx context.Context, s *function.Step) (store.Workspace, error) {
	if s.Run.Workspace == "" {
		return store.Workspace{Claim: store.ClaimForEvent(s.Event)}, nil
	}
	if w := s.Setup().Workspace; w.ID == s.Run.WorkspaceID && !w.Saving {
		return in.Store.Workspaces.WithFiles(ctx, w)
	}
	return in.Workspaces.Get(ctx, s.Run)
}

// job describes the execution x in the form that a sandbox takes.
func (in *interpreter) job(ctx context.Context, s *function.Step, x *record.Execution) sandbox.Execution {
	return sandbox.Execution{
		// A replay runs under the recorded id, which shows in tracebacks and in __file__.
		ID: cmp.Or(x.Meta.ReplayOf, x.Meta.ExecutionID), Code: x.Code, Files: x.Inputs, Seed: x.Meta.Seed, MemoryBytes: int64(x.Meta.MemoryMB) << 20,
		Language: x.Meta.Language, Context: x.Meta.Context, Env: x.Env, Reseed: x.Meta.Reseeded, Notebook: x.Meta.Notebook,
		Blobs:   workspace.Blobs(ctx, in.Store, s.Run.Tenant),
		Timeout: max(time.Duration(x.Meta.TimeoutSeconds*float64(time.Second)), time.Millisecond),
	}
}

// recall fetches the result of an execution that an earlier attempt at this step started. It never sends the code.
func (in *interpreter) recall(ctx context.Context, s *function.Step, x *record.Execution, w store.Workspace) error {
	box, err := in.Workspaces.Backend.Attach(ctx, x.Meta.Claim)
	if errors.Is(err, sandbox.ErrGone) {
		return in.complete(ctx, s, x, w, attempt{err: errors.New("the interpreter stopped while it ran, and its sandbox is gone")})
	}
	if err != nil {
		return fmt.Errorf("reach the sandbox: %w", err)
	}
	defer func() { _ = box.Close() }()
	outcome, err := box.Recall(ctx, in.job(ctx, s, x))
	return in.complete(ctx, s, x, w, attempt{box, outcome, err})
}

// attempt is what came of sending code to a sandbox, or of asking it afterwards.
type attempt struct {
	box     sandbox.Sandbox
	outcome sandbox.Outcome
	err     error
}

// complete records the execution's result. It then releases the sandbox, unless that is healthy and belongs to a
// workspace.
func (in *interpreter) complete(ctx context.Context, s *function.Step, x *record.Execution, w store.Workspace, a attempt) error {
	cause, observed := context.Cause(ctx), a.outcome
	switch {
	case errors.Is(cause, store.ErrLeaseLost):
		return cause // Another process has taken over this step, and its sandbox.
	case errors.Is(a.err, sandbox.ErrNotStarted) && cause != nil:
		a.outcome = record.NoResult(event.StatusCancelled, cause.Error()+" before the code began")
	case errors.Is(a.err, sandbox.ErrNotStarted):
		a.outcome = record.NoResult(event.StatusNotRun, a.err.Error())
	case a.err != nil:
		a.outcome = record.NoResult(event.StatusUnknown, "the code may have run, and its result was lost: "+a.err.Error())
	case a.outcome.Status == event.StatusCancelled && cause != nil && !errors.Is(cause, function.ErrCancelled):
		a.outcome.Reason = cause.Error()
	}
	a.outcome.Activity, a.outcome.Duration = observed.Activity, observed.Duration
	// An interpreter that is new has lost variables only if its context was used before.
	_, usedBefore := w.Contexts[x.Context()]
	newInterpreter := a.outcome.Status != event.StatusNotRun && (a.outcome.Fresh || x.Meta.SandboxID != w.SandboxID)
	if newInterpreter && usedBefore && w.StateLost != "" {
		a.outcome.Reason = strings.TrimSpace("The workspace's variables were gone: " + w.StateLost + ". " + a.outcome.Reason)
	}
	end, err := x.End(time.Now(), a.outcome, newInterpreter && usedBefore)
	if err != nil {
		return err
	}
	s.Complete(end)
	ctx = context.WithoutCancel(ctx)
	switch {
	case a.err != nil:
		// This comes before the commit, which lets the workspace's next execution ask for the claim.
		in.Logger.Warn("a sandbox failed", "run", s.Run.ID, "execution", end.ID, "error", a.err)
		in.Workspaces.Release(ctx, x.Meta.Claim)
	case s.Run.Workspace == "":
		s.AfterCommit(func() { in.Workspaces.Release(ctx, x.Meta.Claim) })
	default:
		err := errors.Join(a.box.Archive(ctx, end.ID+"."+audit.Meta, end.Meta), a.box.Archive(ctx, end.ID+"."+audit.Result, end.Result))
		if err != nil {
			in.Logger.Warn("the record's copies did not reach the sandbox", "run", s.Run.ID, "execution", end.ID, "error", err)
		}
	}
	return nil
}
