//go:build linux

package supervisor

import (
	"bufio"
	"encoding/json"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// interruptSignal is one that code leaves alone, unlike SIGINT. The kernel's interrupts.py and kernel.sh have the
	// same number.
	interruptSignal = syscall.Signal(41)
	maxKernelLine   = 16 << 20
)

// control is the socket to a kernel of our own, for Python or bash, which finds it at descriptor 3. The kernel answers
// each request with a kernelReply, as a line of JSON. Before that it may send outputs, and waits for an empty line after each.
type control struct {
	kernel *kernel
	socket polledFile
}

// spawnControlled is spawnKernel with a control socket before the files.
func spawnControlled(l *launcher, title string, argv, env []string, files ...*os.File) (control, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return control{}, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "control")
	defer func() { _ = theirs.Close() }()
	var c control
	if c.socket, err = newPolledFile(pair[0]); err != nil {
		return c, err
	}
	if c.kernel, err = spawnKernel(l, title, argv, env, append([]*os.File{theirs}, files...)...); err != nil {
		_ = c.socket.Close()
		return c, err
	}
	go c.listen()
	go func() {
		<-c.kernel.dead
		_ = c.socket.Close()
	}()
	return c, nil
}

func (c control) listen() {
	lines := bufio.NewScanner(c.socket)
	lines.Buffer(nil, maxKernelLine)
	for lines.Scan() {
		var line struct {
			kernelReply
			Output *json.RawMessage `json:"output"`
		}
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
			break
		}
		if line.Output == nil {
			c.kernel.deliver(line.kernelReply)
			continue
		}
		var output cellOutput
		_ = json.Unmarshal(*line.Output, &output) // Code may display anything. What cannot be read is left out.
		c.kernel.show(output)
		_, _ = c.socket.Write([]byte("\n"))
	}
	if lines.Err() != nil || len(lines.Bytes()) > 0 {
		c.kernel.signal(unix.SIGKILL) // The code wrote on the control socket; nothing more on it can be trusted.
	}
}

// send makes a request. A kernel that cannot take one is killed.
func (c control) send(request []byte) {
	c.kernel.pendingReply() // It is not an answer to this.
	if _, err := c.socket.Write(request); err != nil {
		c.kernel.signal(unix.SIGKILL)
	}
}

func (c control) interrupt() { c.kernel.signal(interruptSignal) }
