//go:build linux

package supervisor

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

const (
	// keptJobs is how many ended jobs are remembered, of those whose outcome the host has fetched.
	keptJobs = 16
	// proxyPatience is longer than the lease of a server that has died, after which another serves the job.
	proxyPatience = 15 * time.Second
)

// jobTable holds the jobs: the processes that the host (the Sandchain server) has started.
type jobTable struct {
	printed atomic.Int64

	mu      sync.Mutex
	byID    map[string]*job // nil for one that is forgotten
	running map[int]bool    // by pid
	fetched []string
}

// leads reports whether a running job leads the session with this id. The caller holds the lock.
func (t *jobTable) leads(session int) bool { return t.running[session] }

// startJob returns the new process's pid.
func (s *Supervisor) startJob(p sandbox.Process) (_ int, err error) {
	t := s.jobs
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, seen := t.byID[p.ID]; seen {
		return 0, sandbox.Exists.Errorf("process %s has been started before", p.ID)
	}
	if len(t.running) >= sandbox.MaxProcesses {
		return 0, sandbox.TooMany.Errorf("the workspace has %d processes running, which is the limit: end one first", sandbox.MaxProcesses)
	}
	j, proxyURL := newJob(p.ID, s.limits.OutputBytes, &t.printed), ""
	if p.Network {
		if j.proxy, err = s.startProxy(proxyPatience); err != nil {
			return 0, err
		}
		proxyURL = j.proxy.url()
	}
	s.enforcer.setMemory(p.MemoryBytes)
	s.enforcer.startPolling()
	if p.Env, err = trustAuthority(p.Authority, p.Env); err == nil {
		err = j.start(s.kernels.launcher, p, proxyURL)
	}
	if err != nil {
		j.closeProxy()
		return 0, err
	}
	s.kernels.limit(j.pid)
	t.byID[p.ID], t.running[j.pid] = j, true
	go func() {
		j.wait(p.Timeout, s.enforcer)
		t.mu.Lock()
		delete(t.running, j.pid)
		t.mu.Unlock()
		close(j.done)
	}()
	return j.pid, nil
}

// answer meets a request about a job that has been started.
func (t *jobTable) answer(session *wire.Session, stream *wire.Stream, call wire.Call) error {
	t.mu.Lock()
	j := t.byID[call.ID]
	t.mu.Unlock()
	if j == nil {
		return stream.Refuse(sandbox.NotFound.Errorf("the sandbox has no process %s", call.ID))
	}
	switch call.Op {
	case wire.OpControl:
		return stream.Reply(nil, j.control(call.Control))
	case wire.OpOutcome:
		ended, err := j.report(stream.Conn)
		if ended && err == nil {
			t.markFetched(call.ID)
		}
		return err
	}
	if call.Op == wire.OpServe && j.proxy != nil {
		defer j.proxy.route(session, call.ID)()
	}
	ctx, last := untilClosed(stream), any(nil)
	err := stream.Reply(nil, nil)
	if call.Op == wire.OpFollow && err == nil {
		last, err = sandbox.Output{}, j.output.follow(ctx, call.Offset, func(piece sandbox.Output) error { return stream.Reply(piece, nil) })
	}
	if err != nil {
		return err
	}
	select {
	case <-j.done:
		return stream.Reply(last, nil)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *jobTable) markFetched(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.fetched, id) {
		t.fetched = append(t.fetched, id)
	}
	if len(t.fetched) > keptJobs {
		t.byID[t.fetched[0]], t.fetched = nil, t.fetched[1:]
	}
}
