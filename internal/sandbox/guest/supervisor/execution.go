//go:build linux

package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"sandchain/internal/sandbox/wire"
	"sandchain/pkg/event"
)

// execution runs one piece of code to its end, even if the connection to the host (the Sandchain server) is lost. It
// keeps the whole outcome, so that a host that reconnects can ask for it again.
type execution struct {
	request  wire.Run
	proxyURL string
	kernels  *kernelManager
	enforcer *limitEnforcer
	files    *workspace
	history  *history
	jobs     *jobTable

	cancel    func()
	cancelled chan struct{}
	done      chan struct{} // closed once the fields below are final

	pythons        []int // the pids of the Python kernels as the code ended
	stdout, stderr *capture
	notebook       *notebook // nil unless the request asks for one
	displays       []event.Display
	changes        changes
	result         wire.Result
}

func newExecution(s *Supervisor, request wire.Run) *execution {
	e := &execution{
		request: request, kernels: s.kernels, enforcer: s.enforcer, files: s.files, history: s.history, jobs: s.jobs,
		cancelled: make(chan struct{}), done: make(chan struct{}),
		stdout: &capture{kind: wire.KindStdout, limit: s.limits.OutputBytes},
		stderr: &capture{kind: wire.KindStderr, limit: s.limits.OutputBytes},
		result: wire.Result{ID: request.ID, Status: event.StatusOK},
	}
	e.cancel = sync.OnceFunc(func() { close(e.cancelled) })
	return e
}

func (e *execution) run(conn *wire.Conn) {
	e.stdout.conn, e.stderr.conn = conn, conn
	if e.request.Notebook {
		e.notebook = &notebook{conn: conn, stdout: e.stdout, stderr: e.stderr}
	}
	reply, err := e.execute(conn)
	if errors.Is(err, errCancelled) {
		e.recordStop(cancellation)
	} else if err != nil {
		e.result.Status, e.result.ExitCode = event.StatusError, 1
		e.note("", fmt.Sprintf("The code could not be started: %v.", err))
	}
	e.stdout.finish(reply.Fallback)
	e.stderr.finish("")
	e.keepDisplays(reply.Displays)
	if e.notebook != nil && e.notebook.finish() {
		e.note(wire.LimitOutput, fmt.Sprintf("Some outputs were left out: they were malformed, or past the limit of %d outputs and %s.",
			wire.MaxOutputs, wire.Size(wire.MaxOutputBytes)))
	}
	e.collectFiles(reply.Limit == wire.LimitDisk)
	close(e.done)
	_, _ = e.report(conn), conn.Flush() // A host that missed it will Recall.
}

// execute hands the code to its context's kernel, and stays with it until it has ended.
func (e *execution) execute(conn *wire.Conn) (kernelReply, error) {
	e.enforcer.Lock()
	defer e.enforcer.Unlock()
	for _, text := range e.enforcer.begin(e.request.MemoryBytes) {
		e.note("", text)
	}
	// This comes first because it repairs the working folder, in which a kernel starts.
	path, err := e.history.writeCode(e.request)
	if err != nil {
		return kernelReply{}, err
	}
	if e.request.Env, err = trustAuthority(e.request.Authority, e.request.Env); err != nil {
		e.note("", fmt.Sprintf("Secrets cannot be used, because %v.", err)) // The code still runs: it may be the code that frees space.
	}
	k, err := e.kernels.kernelFor(e)
	if err != nil {
		return kernelReply{}, err
	}
	k.attach(e.stdout, e.stderr)
	defer k.detach()
	k.notebook.Store(e.notebook)
	defer k.notebook.Store(nil)
	m := newMonitor(e, k)
	e.result.Reseeded = k.used && (k.forked || e.request.Reseed)
	if err := k.run(e, path); err != nil {
		return kernelReply{}, err
	}
	e.result.Fresh, k.used, k.forked = !k.used, true, false
	if e.notebook != nil {
		k.cells++
		e.result.ExecutionCount = k.cells
	}
	reply := m.wait()
	e.pythons = e.kernels.pythons()
	conn.Batch() // The last of the output goes with the result.
	return reply, nil
}

// recordStop sets the execution's status and reason from what stopped it.
func (e *execution) recordStop(c stopCause) {
	e.result.Status, e.result.ExitCode = c.status, max(e.result.ExitCode, 1)
	e.note(c.limit, c.reason)
}

// note adds a sentence to the reason. The first limit named is the one reported.
func (e *execution) note(limit, text string) {
	e.result.Reason = strings.TrimSpace(e.result.Reason + " " + text)
	if e.result.Limit == "" {
		e.result.Limit = limit
	}
}

func (e *execution) keepDisplays(displays []event.Display) {
	remaining := wire.MaxDisplayBytes
	for _, d := range displays {
		if len(d.Text) <= remaining && len(e.displays) < wire.MaxDisplays {
			remaining -= len(d.Text)
			e.displays = append(e.displays, d)
		}
	}
	if len(e.displays) < len(displays) {
		e.note(wire.LimitOutput, fmt.Sprintf("Some rich output was left out: the limit is %d displays and 1 MiB.", wire.MaxDisplays))
	}
}

func (e *execution) collectFiles(sawNoSpace bool) {
	e.changes = e.files.scan(e.pythons...)
	full := e.files.free() == 0
	switch {
	case full:
		e.note(wire.LimitDisk, fmt.Sprintf("The working folder is full: its limit is %s.", wire.Size(e.files.limits.DiskBytes)))
	case sawNoSpace:
		e.note(wire.LimitDisk, fmt.Sprintf("The code ran out of disk space; the working folder's limit is %s.", wire.Size(e.files.limits.DiskBytes)))
	}
	e.note(e.changes.explain())
	if full && e.files.dropUnsaved() {
		e.note("", "The files that could not be saved were deleted to make room.")
	}
}

// replay sends the whole outcome again, to a host that has reconnected.
func (e *execution) replay(conn *wire.Conn) {
	<-e.done
	if cmp.Or(e.notebook, &notebook{stdout: e.stdout, stderr: e.stderr}).replay(conn) == nil {
		_ = e.report(conn)
	}
}

// report sends what follows stdout and stderr: rich displays, changed files, and the result.
func (e *execution) report(conn *wire.Conn) error {
	for _, d := range e.displays {
		if err := conn.Send(wire.KindDisplay, []byte(d.MediaType), []byte{0}, []byte(d.Text)); err != nil {
			return err
		}
	}
	if err := e.files.send(conn, e.changes); err != nil {
		return err
	}
	return conn.SendJSON(wire.KindResult, e.result)
}
