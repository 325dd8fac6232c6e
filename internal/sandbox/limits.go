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

// Holds reports whether the working folder has room for files of so many bytes and Pages in all.
func (l Limits) Holds(bytes, pages int64) bool {
	return bytes <= l.DiskBytes && pages <= Pages(l.DiskBytes)
}

// MemoryWall is the memory at which a back end kills the whole sandbox. It leaves the runner room to act first.
func (l Limits) MemoryWall() int64 { return l.MemoryBytes + l.MemoryBytes/2 + l.DiskBytes + 512<<20 }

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
