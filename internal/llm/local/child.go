package local

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// runChild runs cmd, which must have a context, in a process group of its own. No member of the group outlives
// the call. An error ends with the last lines that cmd printed.
func runChild(cmd *exec.Cmd) error {
	// Linux sends the parent-death signal when the thread that started the child ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	const tailBytes, tailLines = 4 << 10, 4
	var tail []byte
	output := writerFunc(func(p []byte) (int, error) {
		tail = append(tail, p...)
		tail = tail[max(0, len(tail)-tailBytes):]
		return len(p), nil
	})
	cmd.Stdout, cmd.Stderr = &output, &output // one pointer for both, so that exec writes from one goroutine
	cmd.SysProcAttr = childAttributes()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return err
	}
	err := cmd.Wait()
	_ = cmd.Cancel() // the group is usually empty by now
	if err != nil {
		lines := strings.Split(strings.TrimSpace(string(tail)), "\n")
		return fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, strings.Join(lines[max(0, len(lines)-tailLines):], " | "))
	}
	return nil
}
