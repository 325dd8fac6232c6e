//go:build linux

// This file lists, pauses and kills the processes in the sandbox. The supervisor, which runs this code, is process 1.

package supervisor

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// process is a line of the process table.
type process struct {
	pid, parent, session int
	zombie               bool
	threads              int
	startTime            int64
	residentPages        int64
	cpu                  time.Duration // its own and its reaped children's
}

// processes lists every process except the supervisor and the given pids.
func processes(except ...int) (all []process) {
	for _, pid := range pids(except...) {
		if p, ok := readProcess(pid); ok {
			all = append(all, p)
		}
	}
	return all
}

// procLinks is the link count of /proc while the supervisor is alone, which it is as it starts. gVisor adds one for each
// process. Linux also counts those outside the sandbox, so there this is 0.
var procLinks = func() int {
	st, err := rawLstat("/proc")
	if _, linux := readMeminfo()["Slab"]; linux || err != nil || len(listPIDs()) > 0 {
		return 0
	}
	return int(st.Nlink)
}()

// pids lists every process except the supervisor and the given ones, which must be alive. If there is no other, it makes one system call.
func pids(except ...int) []int {
	if procLinks > 0 && len(except) > 0 {
		if st, err := rawLstat("/proc"); err == nil && int(st.Nlink) == procLinks+len(except) {
			return nil
		}
	}
	return slices.DeleteFunc(listPIDs(), func(pid int) bool { return slices.Contains(except, pid) })
}

func listPIDs() (all []int) {
	// Without O_NONBLOCK, Go spends four system calls on setting it and taking it back.
	folder, err := os.OpenFile("/proc", os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = folder.Close() }()
	names, _ := folder.Readdirnames(-1)
	for _, name := range names {
		if pid, _ := strconv.Atoi(name); pid > 1 {
			all = append(all, pid)
		}
	}
	return all
}

func readProcess(pid int) (process, bool) {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/stat", unix.O_RDONLY|unix.O_CLOEXEC, 0) // os.ReadFile would make ten calls for these three.
	if err != nil {
		return process{}, false
	}
	defer rawClose(fd)
	data := make([]byte, 2048)
	n, _ := unix.Read(fd, data)
	data = data[:max(n, 0)]
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) < 22 {
		return process{}, false
	}
	// Numbered as in proc_pid_stat(5).
	field := func(n int) int64 {
		value, _ := strconv.ParseInt(fields[n-3], 10, 64)
		return value
	}
	return process{
		pid: pid, parent: int(field(4)), session: int(field(6)), zombie: fields[0] == "Z" && field(20) <= 1, threads: int(field(20)), startTime: field(22),
		residentPages: field(24),
		cpu:           time.Duration(field(14)+field(15)+field(16)+field(17)) * 10 * time.Millisecond,
	}, true
}

// countTasks counts the code's processes and threads.
func countTasks() (n int) {
	for _, p := range processes() {
		n += max(p.threads, 1)
	}
	return n
}

// freeze pauses, and thaw resumes, every process but this one. Each is one system call, so nothing escapes by forking.
func freeze() { _ = unix.Kill(-1, unix.SIGSTOP) }
func thaw()   { _ = unix.Kill(-1, unix.SIGCONT) }

// processSnapshot maps the pid of each process that existed before an execution, except its kernel, to its start time.
type processSnapshot map[int]int64

func snapshotProcesses(kernel int) processSnapshot {
	l := processSnapshot{}
	for _, p := range processes(kernel) {
		l[p.pid] = p.startTime
	}
	return l
}

func (l processSnapshot) holds(p process) bool {
	startTime, ok := l[p.pid]
	return ok && startTime == p.startTime
}

// descends reports whether p or one of its ancestors matches.
func descends(p process, table map[int]process, matches func(process) bool) bool {
	for range len(table) {
		if matches(p) {
			return true
		}
		parent, ok := table[p.parent]
		if !ok {
			break
		}
		p = parent
	}
	return false
}

// killProcesses kills every process, even a detached one, except the given kernels and those that keep, if set, chooses. It calls
// whileFrozen before any survivor runs again.
func killProcesses(kernels []*kernel, keep func(p process, table map[int]process) bool, whileFrozen func()) {
	var spared []int
	for _, k := range kernels {
		if !k.gone() {
			spared = append(spared, k.pid)
		}
	}
	defer thaw()
	for end := time.Now().Add(5 * time.Second); time.Now().Before(end); time.Sleep(2 * time.Millisecond) {
		freeze()
		table := map[int]process{}
		for _, p := range processes() { // A kernel may have died since it was spared.
			if !slices.Contains(spared, p.pid) {
				table[p.pid] = p
			}
		}
		clean := true
		for _, p := range table {
			if !p.zombie && (keep == nil || !keep(p, table)) {
				_ = unix.Kill(p.pid, unix.SIGKILL)
				clean = false
			}
		}
		if clean {
			break
		}
	}
	whileFrozen()
}
