// This file starts processes, and serves each until it ends. Serving one is to make its network connections, count its time,
// and put its end on record. The hold on its action lets one manager at a time do that.

package workspace

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// What goes on record for a process whose sandbox has gone, beside the output that had been kept.
var (
	lostOutcome    = record.NoResult(event.StatusUnknown, "Its sandbox was lost while it ran, so the end of its output may be missing.")
	stoppedOutcome = record.NoResult(event.StatusCancelled, "Its workspace was stopped or deleted while it ran.")
)

func (m *Manager) processAction(w store.Workspace, keyID string, request event.ProcessRequest, env map[string]string) *action {
	a := m.newAction(w, keyID, record.Process, request.Argv...)
	a.Meta.Dir, a.Meta.Terminal, a.Meta.TimeoutSeconds = request.Dir, request.Terminal != nil, request.TimeoutSeconds
	a.Meta.EnvNames = slices.Sorted(maps.Keys(Merge(env, request.Env)))
	return a
}

// StartProcess puts a process on record, and starts it.
func (s *Session) StartProcess(ctx context.Context, request event.ProcessRequest) (p store.Process, err error) {
	m := s.m
	w, err := m.Store.Workspaces.Get(ctx, s.Workspace.Tenant, s.Workspace.Name)
	if err != nil {
		return p, err
	}
	tenant, network, err := m.settingsOf(ctx, w)
	if err != nil {
		return p, err
	}
	if most := float64(tenant.TimeoutMS) / 1000; most > 0 {
		request.TimeoutSeconds = min(cmp.Or(request.TimeoutSeconds, most), most)
	}
	a := m.processAction(s.Workspace, s.keyID, request, w.Env).in(s.connection)
	a.SetInputs(w.Tree)
	a.Meta.MemoryMB = m.MemoryMB(w.MemoryMB, tenant)
	id := a.id()
	p = store.Process{ID: id, ExecutionID: id, WorkspaceID: w.ID, Request: request, Status: event.StatusPending, StartedAt: a.Meta.StartedAt}
	if err := a.begin(ctx, store.AddProcess(w.Tenant, p, lostOutcome)); err != nil {
		return p, err
	}

	ctx = context.WithoutCancel(ctx)
	job := sandbox.Process{
		ID: id, Argv: request.Argv, Dir: request.Dir, Terminal: request.Terminal, NoInput: !request.Stdin, Network: network.allowlist != nil,
		Timeout: time.Duration(request.TimeoutSeconds * float64(time.Second)), MemoryBytes: int64(a.Meta.MemoryMB) << 20,
	}
	job.Env, job.Authority = network.Environment(Merge(w.Env, request.Env))
	if p.PID, err = s.Sandbox.StartProcess(ctx, job); sandbox.CauseOf(err) != "" {
		err = errors.Join(err, a.finish(ctx, record.NoResult(event.StatusNotRun, err.Error()), store.EndProcess(p, -1)))
	}
	if err == nil {
		m.warn("store the pid of a process", w, m.Store.Processes.SetPID(ctx, p))
		if c := m.share(s.Workspace.Claim, nil); c != nil {
			m.countProcesses(c, 1, true)
			if m.spawn(func() { m.serve(c, a, p) }) {
				return p, nil
			}
		}
	}
	a.release()
	return p, err
}

// settingsOf reads what now holds for a workspace's processes. One that has been deleted has no network.
func (m *Manager) settingsOf(ctx context.Context, w store.Workspace) (store.Tenant, Network, error) {
	tenant, err := m.Store.Tenants.Get(ctx, w.Tenant)
	if err == nil {
		if w, err = m.Store.Workspaces.StateOf(ctx, w.ID); errors.Is(err, store.ErrNotFound) {
			return tenant, Network{}, nil
		}
	}
	if err != nil {
		return tenant, Network{}, err
	}
	network, err := m.NetworkOf(ctx, tenant, w)
	return tenant, network, err
}

// adoptProcess serves a process that nobody was serving, or finishes it if its sandbox has gone for good.
func (m *Manager) adoptProcess(a *action) {
	defer a.release()
	p, err := m.Store.Processes.OfAction(m.ctx, a.id())
	if err != nil {
		return
	}
	w, err := m.Store.Workspaces.StateOf(m.ctx, p.WorkspaceID)
	if errors.Is(err, store.ErrNotFound) {
		m.warn("finish a process", w, m.finishLost(a, p))
	}
	if err != nil || w.Snapshot.ID != "" {
		return
	}
	c, err := m.connect(m.ctx, w)
	if c != nil {
		m.countProcesses(c, 1, true)
		m.serve(c, a, p)
		return
	}
	// With a step or a hold, the workspace may be half way through a pause or a resume.
	if after, afterErr := m.Store.Workspaces.StateOf(m.ctx, w.ID); errors.Join(err, afterErr) == nil && w.Steps == 0 && !w.Saving && after.Claim == w.Claim {
		m.warn("finish a process", w, m.finishLost(a, p))
	}
}

func (m *Manager) finishLost(a *action, p store.Process) error {
	outcome, err := m.Store.Processes.Outcome(m.ctx, p)
	if err != nil {
		return err
	}
	return a.finish(m.ctx, outcome, store.EndProcess(p, outcome.ExitCode))
}

// serve takes over a use of c and one of its count of processes. If it is cut off, Sweep finds the process again.
func (m *Manager) serve(c *connection, a *action, p store.Process) {
	defer m.disconnect(c)
	defer m.countProcesses(c, -1, false)
	defer a.release()
	err := errSettingsChanged
	for errors.Is(err, errSettingsChanged) {
		err = m.serveNetwork(c, a, p)
	}
	var outcome sandbox.Outcome
	if err == nil {
		outcome, err = c.ProcessOutcome(m.ctx, p.ID)
	}
	switch {
	case sandbox.CauseOf(err) == sandbox.NotFound: // This is a new sandbox.
		err = m.finishLost(a, p)
	case err == nil && outcome.Status != event.StatusPending:
		err = m.trySave(m.ctx, c.workspace, a, outcome, store.EndProcess(p, outcome.ExitCode))
	}
	if !errors.Is(err, sandbox.ErrDisconnected) {
		m.warn("serve a process", c.workspace, err)
	}
}

var errSettingsChanged = errors.New("the workspace's allowlist or secrets have changed")

// serveNetwork returns nil once the process has ended.
func (m *Manager) serveNetwork(c *connection, a *action, p store.Process) error {
	ctx, cancel := context.WithCancelCause(m.ctx)
	defer cancel(nil)
	_, network, err := m.settingsOf(ctx, c.workspace)
	if err != nil {
		return err
	}
	earlier, detached := len(a.Meta.Connections), context.WithoutCancel(ctx)
	session, dial := network.Connect()
	session.Observe = func(n int, made event.Connection) {
		m.warn("keep a connection for the record", c.workspace, m.Store.Actions.SaveConnection(detached, a.owner.Tenant, a.id(), earlier+n, made))
	}
	served := make(chan error, 1)
	go func() { served <- c.ServeProcess(ctx, p.ID, dial) }()
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for counted, lost, ended := time.Now(), a.hold.Lost, false; !ended; {
		select {
		case err = <-served:
			ended = true
		case <-lost:
			lost = nil
			cancel(store.ErrLeaseLost)
		case <-ticker.C:
			if m.checkTenant(ctx, c, p, network) {
				cancel(errSettingsChanged)
			}
		}
		used := store.Use{SandboxMS: time.Since(counted).Milliseconds()}
		if counted = time.Now(); ended && err == nil {
			used.Executions = 1
		}
		m.warn("count the time of a process", c.workspace, m.Store.Tenants.AddUse(detached, a.owner.Tenant, a.owner.KeyID, used))
	}
	for n, made := range session.Close() {
		if a.Meta.Connections = append(a.Meta.Connections, made); err != nil {
			session.Observe(n, made)
		}
	}
	return err
}

// checkTenant kills a process whose tenant has used up the day's time, and reports whether its network has changed.
func (m *Manager) checkTenant(ctx context.Context, c *connection, p store.Process, before Network) (changed bool) {
	tenant, network, err := m.settingsOf(ctx, c.workspace)
	if err != nil {
		return false
	}
	if tenant.DailySeconds > 0 {
		if used, err := m.Store.Tenants.UsedToday(ctx, tenant.Name); err == nil && used.SandboxMS >= 1000*tenant.DailySeconds {
			m.warn("kill a process at its tenant's quota", c.workspace, c.ControlProcess(ctx, p.ID, sandbox.Control{Signal: "SIGKILL"}))
		}
	}
	return !reflect.DeepEqual(network, before)
}

// keepOutput stores what a workspace's processes have printed, with the ending that they are to get if the sandbox goes.
func (m *Manager) keepOutput(ctx context.Context, box sandbox.Live, w store.Workspace, ending sandbox.Outcome) error {
	running, err := m.Store.Processes.Running(ctx, w.ID)
	for _, p := range running {
		outcome, askErr := box.ProcessOutcome(ctx, p.ID)
		if outcome.Status == event.StatusPending {
			outcome.Status, outcome.Reason, outcome.ExitCode = ending.Status, strings.TrimSpace(ending.Reason+" "+outcome.Reason), ending.ExitCode
		}
		if askErr == nil {
			err = errors.Join(err, m.Store.Processes.SetOutcome(ctx, p, outcome))
		} else if sandbox.CauseOf(askErr) != sandbox.NotFound {
			return askErr
		}
	}
	return err
}
