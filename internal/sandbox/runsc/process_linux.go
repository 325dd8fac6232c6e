// This file starts and kills the runsc (gVisor) process behind one sandbox. The host talks to the runner, the program
// inside the sandbox, over that process's standard input and output.

package runsc

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/activity"
	"sandchain/internal/sandbox/client"
	"sandchain/internal/sandbox/runtimedir"
)

const (
	startTimeout = 3 * time.Minute
	stopTimeout  = 30 * time.Second
)

// traceConfig names the socket by a relative path: runsc runs in the sandbox's own folder.
var traceConfig = activity.Config(activity.SocketName)

// launcher runs runsc. Each sandbox gets a folder of its own in dir, for its spec and runsc's state.
type launcher struct {
	runsc string
	dir   string
	root  rootFS
	// specLimits are the same for all sandboxes. limits, for the cgroup, may have more memory.
	specLimits, limits sandbox.Limits
	cgroups            *cgroups
}

func (l *launcher) command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, l.runsc, append(flags[:len(flags):len(flags)], args...)...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"GOMAXPROCS=2"}, attributes(os.Geteuid() != 0)
	return cmd
}

// process is a runsc that stays attached to its sandbox: when it dies, the kernel kills the sandbox.
type process struct {
	id         string
	dir        string
	cgroup     *cgroup
	cmd        *exec.Cmd
	stream     pipes
	tracer     *activity.Tracer
	heap       *os.File // its shared heap, if it has one. That may since have been removed from its folder
	exited     <-chan struct{}
	ready      chan struct{} // closed when a booted runner is warm
	stderrDone chan struct{} // closed when standard error has ended, and stderrHead is complete
	stderrHead []byte
}

// pipes is the host's end of a runner's standard output and input.
type pipes struct{ out, in *os.File }

func (p pipes) Read(b []byte) (int, error)  { return p.out.Read(b) }
func (p pipes) Write(b []byte) (int, error) { return p.in.Write(b) }
func (p pipes) Close() error                { return errors.Join(p.out.Close(), p.in.Close()) }

// launch starts runsc with the given command, at a low priority if asked, and with the shared heap at a path, if any.
func (l *launcher) launch(low bool, heap string, args ...string) (_ *process, err error) {
	id := "sandbox-" + strings.ToLower(rand.Text()[:12])
	p := &process{id: id, dir: filepath.Join(l.dir, id), ready: make(chan struct{}), stderrDone: make(chan struct{})}
	var ours, theirs [3]*os.File
	defer func() {
		closeAll(theirs[:])
		if err != nil {
			closeAll(append(ours[:], p.heap))
			if p.tracer != nil {
				p.tracer.Close()
			}
			err = errors.Join(err, p.cgroup.remove(), os.RemoveAll(p.dir))
		}
	}()
	if err := os.MkdirAll(filepath.Join(p.dir, "state"), 0o700); err != nil {
		return nil, err
	}
	if heap != "" {
		if p.heap, err = os.Open(heap); err != nil {
			return nil, err
		}
	}
	spec, err := json.Marshal(newSpec(l.root, filepath.Join(l.dir, runtimedir.Runner), heap, l.specLimits))
	if err := cmp.Or(err, os.WriteFile(filepath.Join(p.dir, "config.json"), spec, 0o600)); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(p.dir, "trace.json"), traceConfig, 0o600); err != nil {
		return nil, err
	}
	if p.tracer, err = activity.Listen(p.dir); err != nil {
		return nil, err
	}
	if p.cgroup, err = l.cgroups.create(id, l.limits); err != nil {
		return nil, err
	}
	if low {
		p.cgroup.setLowPriority(true)
	}
	for i := range 3 {
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			return nil, err
		}
	}
	ours[0], theirs[0] = theirs[0], ours[0]
	p.stream = pipes{in: ours[0], out: ours[1]}
	p.cmd = l.command(context.Background(), p.dir, slices.Concat([]string{"--pod-init-config=trace.json"}, args, []string{id})...)
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = theirs[0], theirs[1], theirs[2]
	if p.exited, err = spawn(p.cmd, p.cgroup, hardCPULimit(l.limits)); err != nil {
		return nil, err
	}
	go p.readStderr(ours[2])
	return p, nil
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// readStderr keeps the start of standard error, where runsc and the runner say why they failed.
func (p *process) readStderr(stderr *os.File) {
	defer close(p.stderrDone)
	defer func() { _ = stderr.Close() }()
	head := bufio.NewReader(io.LimitReader(stderr, 4096))
	for {
		line, err := head.ReadString('\n')
		if line == client.ReadyLine && !closed(p.ready) {
			close(p.ready)
		} else {
			p.stderrHead = append(p.stderrHead, line...)
		}
		if err != nil {
			break
		}
	}
	_, _ = io.Copy(io.Discard, stderr)
}

func (p *process) awaitReady(ctx context.Context) error {
	select {
	case <-p.ready:
		return nil
	case <-p.exited:
		return fmt.Errorf("runsc ended: %s", p.cmd.ProcessState)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// fail destroys a sandbox that did not start, and adds its standard error to err.
func (p *process) fail(ctx context.Context, err error) error {
	select {
	case <-p.exited:
	case <-ctx.Done():
	case <-time.After(time.Second): // runsc reports after the sandbox has closed the stream
	}
	err = errors.Join(err, p.destroy())
	if closed(p.stderrDone) && len(p.stderrHead) > 0 {
		return fmt.Errorf("%w: %s", err, strings.TrimSpace(strings.ToValidUTF8(string(p.stderrHead), "?")))
	}
	return err
}

// destroy kills the sandbox, which is much cheaper than any orderly end, and removes all trace of it.
func (p *process) destroy() error {
	p.cgroup.setLowPriority(true)
	children := p.children()
	for _, fd := range children {
		_ = unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0)
	}
	_ = p.cmd.Process.Kill()
	<-p.exited
	var errs []error
	for _, fd := range children {
		errs = append(errs, awaitExit(fd))
	}
	_, _ = p.stream.Close(), p.heap.Close()
	p.tracer.Close()
	errs = append(errs, p.cgroup.remove())
	select {
	case <-p.stderrDone:
	case <-time.After(stopTimeout):
		errs = append(errs, fmt.Errorf("%s is still running", p.id))
	}
	return errors.Join(append(errs, os.RemoveAll(p.dir))...)
}

// children returns pidfds for gVisor's kernel and its file server. It checks that runsc is their parent, in case a
// process id has been reused.
func (p *process) children() []int {
	var state struct {
		GoferPid int
		Sandbox  struct{ Pid int }
	}
	data, err := os.ReadFile(filepath.Join(p.dir, "state", p.id+"_sandbox:"+p.id+".state"))
	if err != nil || json.Unmarshal(data, &state) != nil {
		return nil
	}
	var fds []int
	for _, pid := range []int{state.Sandbox.Pid, state.GoferPid} {
		fd, err := unix.PidfdOpen(pid, 0)
		if err != nil {
			continue
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if !strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", p.cmd.Process.Pid)) {
			_ = unix.Close(fd)
			continue
		}
		fds = append(fds, fd)
	}
	return fds
}

func awaitExit(pidfd int) error {
	defer func() { _ = unix.Close(pidfd) }()
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, int(stopTimeout.Milliseconds()))
		switch {
		case errors.Is(err, unix.EINTR):
		case err == nil && n == 0:
			return errors.New("a gVisor process outlived its kill signal")
		default:
			return err
		}
	}
}
