//go:build linux

package supervisor

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// memoryMeter measures what the sandbox holds: all its processes, with shared pages counted once, and its
// temporary files. The working folder is left out, as it has a limit of its own.
type memoryMeter struct {
	workspace string
	scratch   []string
}

func newMemoryMeter(cfg Config) *memoryMeter {
	return &memoryMeter{workspace: cfg.Workspace, scratch: []string{"/tmp", "/dev/shm", cfg.Home}}
}

// over is cheap while the sandbox is well within the limit.
func (m *memoryMeter) over(limit int64, info *unix.Sysinfo_t) bool {
	return inUse(info) > limit && inUse(info)-tmpfsBytes(m.workspace) > limit && m.used() > limit
}

func inUse(info *unix.Sysinfo_t) int64 { return int64(info.Totalram-info.Freeram) * int64(info.Unit) }

func (m *memoryMeter) used() int64 {
	meminfo := readMeminfo()
	files := tmpfsBytes(m.workspace)
	if _, linux := meminfo["Slab"]; linux {
		return meminfo["AnonPages"] + meminfo["Shmem"] - files
	}
	// gVisor refreshes AnonPages only now and then, whereas sysinfo is always current.
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	return inUse(&info) - meminfo["Mapped"] - files
}

// fallsBelow waits for as long as the kernel is still handing memory back. It reports whether use fell to 15/16 of
// the limit; without that margin, the next code would be stopped at once.
func (m *memoryMeter) fallsBelow(limit int64) bool {
	lowest := int64(math.MaxInt64)
	for still := 0; still < 50; still++ {
		used := m.used()
		if used <= limit/16*15 {
			return true
		}
		if used < lowest-1<<20 {
			lowest, still = used, 0
		}
		time.Sleep(checkEvery)
	}
	return false
}

func (m *memoryMeter) scratchBytes() (total int64) {
	for _, folder := range m.scratch {
		total += tmpfsBytes(folder)
	}
	return total
}

// clearScratch empties the temporary folder that holds the most.
func (m *memoryMeter) clearScratch() {
	fullest := m.scratch[0]
	for _, folder := range m.scratch {
		if tmpfsBytes(folder) > tmpfsBytes(fullest) {
			fullest = folder
		}
	}
	entries, _ := os.ReadDir(fullest)
	for _, entry := range entries {
		path := filepath.Join(fullest, entry.Name())
		if entry.Type().IsRegular() {
			_ = os.Truncate(path, 0) // Python may hold it open.
		}
		_ = os.RemoveAll(path)
	}
}

func tmpfsBytes(folder string) int64 {
	var fs unix.Statfs_t
	if unix.Statfs(folder, &fs) != nil || fs.Type != unix.TMPFS_MAGIC {
		return 0
	}
	return int64(fs.Blocks-fs.Bfree) * fs.Bsize
}

func readMeminfo() map[string]int64 {
	data, _ := os.ReadFile("/proc/meminfo")
	sizes := map[string]int64{}
	for line := range strings.Lines(string(data)) {
		if fields := strings.Fields(line); len(fields) >= 2 {
			kib, _ := strconv.ParseInt(fields[1], 10, 64)
			sizes[strings.TrimSuffix(fields[0], ":")] = kib << 10
		}
	}
	return sizes
}
