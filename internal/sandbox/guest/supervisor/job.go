//go:build linux

package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
	"sandchain/pkg/event"
)

const (
	// outputGrace is how long a job's children may go on printing as part of it, once it has exited.
	outputGrace = 50 * time.Millisecond
	// inputTimeout is how long a job may leave its input unread.
	inputTimeout = 20 * time.Second
)

// job is a process that the host (the Sandchain server) has started, from its start until the host has its outcome. It
// leads a session of its own.
type job struct {
	id       string
	pid      int
	started  time.Time
	proxy    *proxy
	terminal bool
	input    *os.File // a pipe, or the terminal
	outputs  []*os.File

	// output has the latest output, for those who follow it. The captures have the start and the end, for the record.
	output                *outputLog
	stdin, stdout, stderr *capture
	writing               sync.Mutex

	exited chan syscall.WaitStatus
	done   chan struct{} // closed once result is set
	result wire.Result
}

func newJob(id string, limit int, printed *atomic.Int64) *job {
	return &job{
		id: id, output: newOutputLog(limit, printed), exited: make(chan syscall.WaitStatus, 1), done: make(chan struct{}),
		stdin:  &capture{kind: wire.KindStdin, limit: limit},
		stdout: &capture{kind: wire.KindStdout, limit: limit},
		stderr: &capture{kind: wire.KindStderr, limit: limit},
	}
}

func (j *job) start(l *launcher, p sandbox.Process, proxyURL string) error {
	dir := absolute(l.cfg.Workspace, p.Dir)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return sandbox.Invalid.Errorf("there is no folder %.200q to start the process in: make it first", dir)
	}
	own := map[string]string{"PWD": dir}
	if j.terminal = p.Terminal != nil; j.terminal {
		own["TERM"] = "xterm-256color"
	}
	program := findProgram(p.Argv[0], dir, cmp.Or(p.Env["PATH"], l.userPrograms()+":"+l.path))
	if program == "" {
		return sandbox.Invalid.Errorf(`there is no program %.200q: give its name and its arguments as separate strings, or run ["bash", "-c", COMMAND]`, p.Argv[0])
	}
	theirs, err := j.openStreams(p.Terminal)
	defer closeFiles(theirs)
	if err == nil {
		j.started = time.Now()
		j.pid, err = l.reaper.spawn(program, p.Argv, &syscall.ProcAttr{
			Dir: dir, Env: l.environment(own, networkVariables(proxyURL), p.Env), Files: []uintptr{theirs[0].Fd(), theirs[1].Fd(), theirs[2].Fd()},
			Sys: &syscall.SysProcAttr{Setsid: true, Setctty: j.terminal},
		}, func(status syscall.WaitStatus) { j.exited <- status })
	}
	if err != nil {
		closeFiles(append(j.outputs, j.input))
		return sandbox.Invalid.Errorf("%.200q could not be started: %v", program, err)
	}
	if p.NoInput && !j.terminal {
		_ = j.input.Close()
	}
	return nil
}

// findProgram looks for a program as a shell would, and returns "" if there is none.
func findProgram(name, dir, searchPath string) string {
	if strings.Contains(name, "/") {
		return absolute(dir, name)
	}
	for _, folder := range filepath.SplitList(searchPath) {
		program := filepath.Join(absolute(dir, folder), name)
		if info, err := os.Stat(program); err == nil && !info.IsDir() && unix.Access(program, unix.X_OK) == nil {
			return program
		}
	}
	return ""
}

// openStreams sets the supervisor's ends of the job's three standard streams, and returns the job's own.
func (j *job) openStreams(size *event.TerminalSize) (theirs []*os.File, err error) {
	if size != nil {
		var device *os.File
		j.input, device, err = openTerminal(*size)
		j.outputs = []*os.File{j.input}
		return []*os.File{device, device, device}, err
	}
	for fd := range 3 {
		reader, writer, err := os.Pipe()
		switch {
		case err != nil:
			return theirs, err
		case fd == 0:
			j.input, theirs = writer, append(theirs, reader)
		default:
			j.outputs, theirs = append(j.outputs, reader), append(theirs, writer)
		}
	}
	return theirs, nil
}

func closeFiles(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// wait copies the job's output until it has exited, and sets its result.
func (j *job) wait(timeout time.Duration, enforcer *limitEnforcer) {
	var (
		copying  sync.WaitGroup
		timedOut atomic.Bool
	)
	for i, file := range j.outputs {
		copying.Go(func() { j.copyOutput(file, []string{"stdout", "stderr"}[i], []*capture{j.stdout, j.stderr}[i]) })
	}
	if timeout > 0 {
		defer time.AfterFunc(timeout, func() {
			timedOut.Store(true)
			_ = unix.Kill(-j.pid, unix.SIGKILL)
		}).Stop()
	}
	status := <-j.exited
	j.result = wire.Result{ID: j.id, Status: event.StatusOK, ExitCode: exitCode(status), Duration: time.Since(j.started)}
	cause, last := stopCause{status: event.StatusError}, enforcer.lastKill.Load()
	switch {
	case !status.Signaled():
	case timedOut.Load():
		cause = stopCause{event.StatusTimeout, wire.LimitTime, fmt.Sprintf("The process was killed at its time limit of %s.", timeout)}
	case status.Signal() == unix.SIGKILL && last != nil && time.Since(last.at) < time.Second:
		cause = last.stopCause
	default:
		cause.reason = fmt.Sprintf("The process was killed by %s.", unix.SignalName(status.Signal()))
	}
	if j.result.ExitCode != 0 {
		j.result.Status, j.result.Limit, j.result.Reason = cause.status, cause.limit, cause.reason
	}
	for _, file := range j.outputs {
		_ = file.SetReadDeadline(time.Now().Add(outputGrace))
	}
	copying.Wait()
	j.output.end()
	j.closeProxy()
	_ = j.input.Close()
}

// copyOutput reads one of the job's streams to its end or, after its deadline, to the end of what is waiting there.
func (j *job) copyOutput(file *os.File, stream string, kept *capture) {
	buffer := make([]byte, wire.ChunkBytes/2)
	for late := 0; late < maxPipeBytes; {
		n, err := file.Read(buffer)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = withDescriptor(file, func(fd int) (err error) { n, err = unix.Read(fd, buffer); return err })
			late += n
		}
		if err != nil || n == 0 {
			break
		}
		kept.add(buffer[:n])
		j.output.add(stream, buffer[:n])
	}
	go func() { // A child that lives on must not die of a closed pipe.
		_ = file.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, file)
		_ = file.Close()
	}()
}

func (j *job) closeProxy() {
	if j.proxy != nil {
		j.proxy.close()
	}
}

func (j *job) ended() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (j *job) control(c sandbox.Control) error {
	signal := unix.SignalNum(c.Signal)
	switch {
	case j.ended():
		return sandbox.NotFound.Errorf("the process has ended")
	case c.Signal != "" && signal == 0:
		return sandbox.Invalid.Errorf("%.40q is not a signal: give a name such as SIGTERM, SIGINT or SIGKILL", c.Signal)
	case c.Terminal != nil && !j.terminal:
		return sandbox.Invalid.Errorf("the process has no terminal to resize: ask for one as you start it")
	case c.Terminal != nil:
		if err := resizeTerminal(j.input, *c.Terminal); err != nil {
			return err
		}
	}
	if err := j.write(c.Input, c.CloseInput); err != nil {
		return err
	}
	if signal != 0 {
		_ = unix.Kill(-j.pid, signal) // It may have just ended.
	}
	return nil
}

// write keeps nothing of what is typed on a terminal: the output has all that was echoed, and a password is not.
func (j *job) write(data []byte, last bool) error {
	if len(data) == 0 && !last {
		return nil
	}
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.terminal && last {
		data = append(data, endOfFile)
	}
	_ = j.input.SetWriteDeadline(time.Now().Add(inputTimeout))
	if !j.terminal {
		j.stdin.add(data) // This comes first, because the job may end as soon as it has read it.
	}
	n, err := j.input.Write(data)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return sandbox.Conflict.Errorf("the process read %d of the %d bytes in %s: send the rest once it reads its input", n, len(data), inputTimeout)
	case err != nil && len(data) > 0:
		return sandbox.Conflict.Errorf("the process's input is closed, so nothing more can be written to it")
	case last && !j.terminal:
		_ = j.input.Close()
	}
	return nil
}

// report sends the job's output so far, and its result if it has ended.
func (j *job) report(conn *wire.Conn) (ended bool, err error) {
	result := wire.Result{ID: j.id, Status: event.StatusPending, Duration: time.Since(j.started)}
	if ended = j.ended(); ended {
		result = j.result
	}
	return ended, errors.Join(j.stdin.replay(conn), j.stdout.replay(conn), j.stderr.replay(conn), conn.SendJSON(wire.KindResult, result))
}
