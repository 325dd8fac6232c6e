//go:build linux

package supervisor

import (
	"encoding/json"
	"io"
	"os"
	"time"
)

// bootTimeout is long, to allow for a busy or emulated machine. The host applies a shorter timeout of its own.
const bootTimeout = 10 * time.Minute

// pythonRequest is a line of JSON to Python. kernel/sandchain_kernel/kernel.py describes each Op.
type pythonRequest struct {
	Op string `json:"op"`

	Entropy []byte `json:"entropy,omitempty"`
	Threads int    `json:"threads,omitempty"`
	WarmUp  bool   `json:"warm_up,omitempty"`

	Path    string            `json:"path,omitempty"`
	Size    int               `json:"size,omitempty"`
	Timeout float64           `json:"timeout,omitempty"`
	Proxy   string            `json:"proxy,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Seed    string            `json:"seed,omitempty"`
	// Notebook has Python send each output as it comes, before its reply.
	Notebook bool `json:"notebook,omitempty"`
}

// python drives the program in the folder kernel, which runs code in IPython's shell.
type python struct{ control }

// startPython starts one with nothing imported, unless it is the first of its sandbox.
func startPython(l *launcher, first bool) (python, error) {
	l.prepareHome()
	argv, files := []string{l.python, "/proc/self/fd/4"}, []*os.File{l.archive}
	if first {
		argv = append(argv, "preload")
	}
	if first && l.cfg.ShareHeap {
		// Python needs a pipe that takes all of each write, which standard output does not.
		heap, pipe, err := os.Pipe()
		if err != nil {
			return python{}, err
		}
		defer func() { _ = pipe.Close() }()
		go func() {
			_, _ = io.Copy(os.Stdout, heap) // The host finds out if any is missing.
			_ = heap.Close()
		}()
		argv, files = append(argv, "share"), append(files, os.Stdin, pipe)
	}
	c, err := spawnControlled(l, "Python", argv, l.environment(), files...)
	if err == nil {
		c.kernel.driver = python{c}
	}
	return python{c}, err
}

func (p python) run(e *execution, path string) error {
	request := pythonRequest{Op: "run", Path: path, Size: len(e.request.Code), Timeout: e.request.Timeout.Seconds(), Proxy: e.proxyURL, Env: e.request.Env}
	request.Notebook = e.request.Notebook
	if !p.kernel.used || e.result.Reseeded { // At any other time, a seed would undo one that the code has set.
		request.Seed = e.request.Seed
	}
	p.request(request)
	return nil
}

// cleanUp has Python end the last execution's threads and reap its killed children.
func (p python) cleanUp() bool { return p.call(pythonRequest{Op: "cleanup"}, interruptGrace) }

// call makes a request, and reports whether Python answered in time. If not, Python is dead.
func (p python) call(request pythonRequest, within time.Duration) bool {
	p.request(request)
	return p.kernel.awaitReply(within)
}

func (p python) request(request pythonRequest) {
	line, _ := json.Marshal(request)
	p.send(append(line, '\n'))
}
