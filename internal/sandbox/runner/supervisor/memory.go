//go:build linux

package supervisor

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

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

func (m *memoryMeter) over(limit int64, info *unix.Sysinfo_t) bool {
	used := int64(info.Totalram-info.Freeram) * int64(info.Unit)
	if used <= limit {
		return false
	}
	files := tmpfsBytes(m.workspace)
	if used-files <= limit {
		return false
	}
	meminfo := readMeminfo()
	if _, linux := meminfo["Slab"]; linux {
		return meminfo["AnonPages"]+meminfo["Shmem"]-files > limit
	}
	// gVisor refreshes AnonPages only now and then, whereas sysinfo is always current.
	return used-meminfo["Mapped"]-files > limit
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
