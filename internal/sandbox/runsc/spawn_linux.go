package runsc

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox/runtimedir"
)

// attributes keeps runsc away from the terminal's signals and ties its life to ours. For a user who is not
// root it adds a user namespace, in which that user is root: runsc cannot restore in its own rootless mode.
func attributes(userNamespace bool) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	if userNamespace {
		attr.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return attr
}

// CheckUserNamespaces returns nil if this user can run the runsc in runtimeDir as root of a user namespace.
func CheckUserNamespaces(ctx context.Context, runtimeDir string) error {
	cmd := exec.CommandContext(ctx, filepath.Join(runtimeDir, runtimedir.Runsc), "--version")
	cmd.SysProcAttr = attributes(true)
	cmd.SysProcAttr.Cloneflags &^= syscall.CLONE_NEWNS
	cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS // also mounts, which AppArmor may forbid by itself
	cmd.SysProcAttr.Pdeathsig = 0
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("this user cannot use a user namespace (%w): run as root, or have root set user.max_user_namespaces "+
			"above 0, and on Ubuntu kernel.apparmor_restrict_unprivileged_userns to 0", err)
	}
	return nil
}

// spawn starts cmd in g, or else on the given number of processors. The channel is closed when it has ended.
func spawn(cmd *exec.Cmd, g *cgroup, cpus float64) (<-chan struct{}, error) {
	started, exited := make(chan error), make(chan struct{})
	go onOwnThread(func() {
		defer close(exited)
		if g == nil {
			pinThread(int(math.Ceil(cpus)))
		}
		err := g.spawn(cmd.SysProcAttr, cmd.Start)
		started <- err
		if err == nil {
			// The death signal is sent when the thread that made the child ends, so the thread stays.
			_ = cmd.Wait()
		}
	})
	return exited, <-started
}

// onOwnThread runs f on a thread that ends with it, so that f may change the thread for good.
func onOwnThread(f func()) {
	runtime.LockOSThread()
	if unix.Gettid() != unix.Getpid() {
		f()
		return
	}
	// The main thread never ends, and stands for the whole process. Hold it until another is found.
	defer runtime.UnlockOSThread()
	moved := make(chan struct{})
	go onOwnThread(func() {
		close(moved)
		f()
	})
	<-moved
}

// nextCPU spreads pinned sandboxes over the machine.
var nextCPU atomic.Uint64

// pinThread confines this thread, and so its children, to n of the processors that it may use.
func pinThread(n int) {
	var allowed, chosen unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil || allowed.Count() <= n {
		return
	}
	var cpus []int
	for cpu := 0; len(cpus) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	end := nextCPU.Add(uint64(n))
	for i := end - uint64(n); i < end; i++ {
		chosen.Set(cpus[i%uint64(len(cpus))])
	}
	_ = unix.SchedSetaffinity(0, &chosen) // the runner's own limit still holds
}
