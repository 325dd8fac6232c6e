package sandbox

// Limits bound what the code in one sandbox may use.
type Limits struct {
	MemoryBytes int64
	CPUs        float64
	Processes   int
	// DiskBytes and Files bound the working folder as a whole; FileBytes, each file that is saved from it.
	DiskBytes int64
	Files     int
	FileBytes int64
	// OutputBytes is how much of stdout, and of stderr, is kept: half from the head and half from the tail.
	OutputBytes int
}

// Pages is how much of the working folder a file takes, which is whole pages of memory.
func Pages(size int64) int64 { return (size + 4095) / 4096 }

// Holds reports whether files of this total size, in bytes and in Pages, fit in the working folder.
func (l Limits) Holds(bytes, pages int64) bool {
	return bytes <= l.DiskBytes && pages <= Pages(l.DiskBytes)
}

// HardMemoryLimit is the cgroup or pod limit at which the whole sandbox is killed. It is well above MemoryBytes, so
// that the runner (the supervising process in the sandbox) can stop the code first and say why.
func (l Limits) HardMemoryLimit() int64 {
	return l.MemoryBytes + l.MemoryBytes/2 + l.DiskBytes + 512<<20
}

// WithMemory returns the limits with another limit on memory.
func (l Limits) WithMemory(bytes int64) Limits {
	l.MemoryBytes = bytes
	return l
}

// ScratchBytes sizes /tmp and the home folder. What they hold also counts as memory.
func (l Limits) ScratchBytes() int64 { return max(l.DiskBytes/2, 64<<20) }

// SharedBytes sizes /dev/shm.
func (l Limits) SharedBytes() int64 { return max(l.MemoryBytes/2, 64<<20) }

// DefaultLimits returns the limits of a server that sets none.
func DefaultLimits() Limits {
	return Limits{
		MemoryBytes: 1 << 30,
		CPUs:        1,
		Processes:   256,
		DiskBytes:   1 << 30,
		Files:       10_000,
		FileBytes:   100 << 20,
		OutputBytes: 1 << 20,
	}
}
