//go:build linux

package supervisor

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// reaper collects every child and orphan, as process 1 must. It is the only caller of wait.
type reaper struct {
	mu      sync.Mutex
	watched map[int]func(syscall.WaitStatus)
}

func startReaper() *reaper {
	r := &reaper{watched: map[int]func(syscall.WaitStatus){}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			for r.reapOne() {
			}
		}
	}()
	return r
}

func (r *reaper) reapOne() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	var status syscall.WaitStatus
	pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
	if exited := r.watched[pid]; exited != nil {
		delete(r.watched, pid)
		exited(status)
	}
	return pid > 0 || err == syscall.EINTR
}

// spawn starts a program, and calls exited when it ends.
func (r *reaper) spawn(program string, argv []string, attr *syscall.ProcAttr, exited func(syscall.WaitStatus)) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	pid, err := syscall.ForkExec(program, argv, attr)
	if err == nil {
		r.watched[pid] = exited
	}
	return pid, err
}
