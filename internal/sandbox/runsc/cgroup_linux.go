package runsc

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"sandchain/internal/sandbox"
)

const cgroupMount = "/sys/fs/cgroup"

var controllers = []string{"cpu", "memory", "pids"}

// cgroups makes a cgroup for each sandbox, as a backstop for the limits that the runner (process 1 of the sandbox)
// enforces. Reaching the cgroup's memory limit kills the whole sandbox, so each limit is set high enough for gVisor's
// overhead and for the runner to act first. It changes only the cgroups that it made, which all have its prefix.
type cgroups struct {
	parents map[string]string // by controller
	unified bool              // version 2: one folder for all controllers
	prefix  string
}

// findCgroups picks where sandboxes' cgroups go, given the mount point and the text of /proc/self/cgroup.
func findCgroups(mount, self, prefix string) (*cgroups, error) {
	own := map[string]string{}
	for line := range strings.Lines(self) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 {
			for name := range strings.SplitSeq(fields[1], ",") {
				own[name] = fields[2]
			}
		}
	}
	c := &cgroups{parents: map[string]string{}, prefix: prefix, unified: own["memory"] == ""}
	if !c.unified {
		for _, name := range controllers {
			c.parents[name] = filepath.Join(mount, name, own[name])
			if _, err := os.Stat(filepath.Join(c.parents[name], "tasks")); err != nil {
				return nil, fmt.Errorf("no %s controller: %w", name, err)
			}
		}
		return c, nil
	}
	// In version 2 only the top cgroup may have both processes and children, so elsewhere ours are our siblings.
	for _, dir := range []string{filepath.Join(mount, own[""]), filepath.Join(mount, filepath.Dir(own[""]))} {
		text, _ := os.ReadFile(filepath.Join(dir, "cgroup.subtree_control"))
		enabled := strings.Fields(string(text))
		if !slices.ContainsFunc(controllers, func(name string) bool { return !slices.Contains(enabled, name) }) {
			for _, name := range controllers {
				c.parents[name] = dir
			}
			return c, nil
		}
	}
	return nil, errors.New("the cpu, memory and pids controllers are not all delegated to this process")
}

// cgroup is one sandbox's. A nil one, for a machine that gives none, does nothing.
type cgroup struct {
	*cgroups
	name string
}

func (c *cgroups) create(id string, l sandbox.Limits) (*cgroup, error) {
	if c == nil {
		return nil, nil
	}
	g := &cgroup{c, c.prefix + id}
	for _, dir := range g.dirs() {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return nil, errors.Join(err, g.remove())
		}
	}
	if err := g.apply(l); err != nil {
		return nil, errors.Join(err, g.remove())
	}
	return g, nil
}

// apply sets the cgroup's limits.
func (g *cgroup) apply(l sandbox.Limits) error {
	if g == nil {
		return nil
	}
	for _, s := range g.settings(l) {
		if err := g.set(s[0], s[1]); err != nil {
			return err
		}
	}
	return nil
}

// hardCPULimit is the most processor time that a sandbox gets, gVisor's own work included.
func hardCPULimit(l sandbox.Limits) float64 { return math.Min(l.CPUs, 1<<16) + 0.5 }

// settings lists control files and their values.
func (c *cgroups) settings(l sandbox.Limits) [][2]string {
	memory := fmt.Sprint(l.HardMemoryLimit())
	quota := fmt.Sprint(int64(hardCPULimit(l) * 100_000))
	pids := fmt.Sprint(4*taskLimit(l) + 256) // a process in the sandbox is several threads on the host
	if c.unified {
		return [][2]string{{"memory.max", memory}, {"cpu.max", quota + " 100000"}, {"pids.max", pids}}
	}
	return [][2]string{{"memory.limit_in_bytes", memory}, {"cpu.cfs_quota_us", quota}, {"pids.max", pids}}
}

func (g *cgroup) dirs() []string {
	var dirs []string
	for _, parent := range slices.Compact(slices.Sorted(maps.Values(g.parents))) {
		dirs = append(dirs, filepath.Join(parent, g.name))
	}
	return dirs
}

func (g *cgroup) set(file, value string) error {
	controller, _, _ := strings.Cut(file, ".")
	return os.WriteFile(filepath.Join(g.parents[controller], g.name, file), []byte(value), 0o644)
}

// setLowPriority gives the sandbox a small share of contended processors, or the usual share again.
func (g *cgroup) setLowPriority(low bool) {
	if g == nil {
		return
	}
	file, weight := "cpu.shares", 1024
	if g.unified {
		file, weight = "cpu.weight", 100
	}
	if low {
		weight /= 20
	}
	_ = g.set(file, strconv.Itoa(weight)) // it affects only speed
}

// spawn calls start, on a locked thread, so that the child that it starts with attr is born in the cgroup.
func (g *cgroup) spawn(attr *syscall.SysProcAttr, start func() error) error {
	if g == nil {
		return start()
	}
	if g.unified {
		dir, err := os.Open(g.dirs()[0])
		if err != nil {
			return err
		}
		defer func() { _ = dir.Close() }()
		attr.UseCgroupFD, attr.CgroupFD = true, int(dir.Fd())
		return start()
	}
	// In version 1 a child inherits the cgroups of the thread that made it, and "0" names this thread.
	move := func(dir string) error { return os.WriteFile(filepath.Join(dir, "tasks"), []byte("0"), 0o644) }
	for _, dir := range g.dirs() {
		if err := move(dir); err != nil {
			return err
		}
		defer func() { _ = move(filepath.Dir(dir)) }()
	}
	return start()
}

// remove kills whatever is still in the cgroup, and removes it.
func (g *cgroup) remove() error {
	if g == nil {
		return nil
	}
	deadline := time.Now().Add(stopTimeout)
	for _, dir := range g.dirs() {
		for {
			err := syscall.Rmdir(dir)
			if err == nil || errors.Is(err, os.ErrNotExist) {
				break
			}
			if !errors.Is(err, syscall.EBUSY) || time.Now().After(deadline) {
				return fmt.Errorf("removing the cgroup %s: %w", dir, err)
			}
			members, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
			for field := range strings.FieldsSeq(string(members)) {
				if pid, _ := strconv.Atoi(field); pid > 1 && pid != os.Getpid() {
					_ = syscall.Kill(pid, syscall.SIGKILL)
				}
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
	return nil
}

// removeStale removes the cgroups that an earlier Backend with the same prefix left behind.
func (c *cgroups) removeStale() error {
	var errs []error
	for _, parent := range c.parents {
		entries, err := os.ReadDir(parent)
		errs = append(errs, err)
		for _, e := range entries {
			if strings.HasPrefix(e.Name(), c.prefix) {
				errs = append(errs, (&cgroup{c, e.Name()}).remove())
			}
		}
	}
	return errors.Join(errs...)
}
