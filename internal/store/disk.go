package store

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	// maxReserve caps the space that is kept for work already accepted. A small disk keeps a twentieth.
	maxReserve = 256 << 20
	// plentyOfSpace is so far above the reserve that the database's own pages need not be counted.
	plentyOfSpace = 4 * maxReserve
)

// ErrTooLarge means that the disk has space for other work, but not for these bytes. Waiting would not help.
var ErrTooLarge = errors.New("the server's disk has no space for it")

// diskSpace is what the database can still take, and how much of that is kept for work already accepted.
type diskSpace struct{ free, reserve int64 }

// diskSpace sees only SQLite's disk. PostgreSQL tells when a write fails.
func (s *Store) diskSpace(ctx context.Context) (diskSpace, error) {
	var disk unix.Statfs_t
	db, ok := s.db.(*sqlite)
	if !ok || unix.Statfs(filepath.Dir(db.path), &disk) != nil {
		return diskSpace{free: math.MaxInt64}, nil
	}
	block := uint64(disk.Bsize)
	space := diskSpace{free: int64(min(disk.Bavail*block, math.MaxInt64)), reserve: int64(min(disk.Blocks*block/20, maxReserve))}
	if space.free > plentyOfSpace {
		return space, nil
	}
	file, err := os.Stat(db.path)
	if err != nil {
		return space, err
	}
	// The file never shrinks, but reuses its free pages. And pages in the write-ahead log have yet to grow it.
	var used int64
	err = scanOne(ctx, db, `SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size`, nil, &used)
	space.free += file.Size() - used
	return space, err
}

// allows says whether a writer that has stored written bytes may store more.
//
// One writer must never bring the disk down to the reserve, where every tenant is refused. So it leaves free, above
// the reserve, as much as it has written, or a second reserve if that is less. If the disk was short before it
// began, that is an outage: it may take half of what is left, and must then wait.
func (d diskSpace) allows(written, more int64) error {
	left, total := d.free-more, written+more
	switch {
	case left-d.reserve >= min(total, d.reserve):
		return nil
	case d.free+written >= d.reserve:
		return ErrTooLarge
	case left >= total:
		return nil
	}
	return errDiskFull
}

// CheckDiskSpace returns an error for which IsFull holds if the disk is too full for new work.
func (s *Store) CheckDiskSpace(ctx context.Context) error {
	disk, err := s.diskSpace(ctx)
	if err == nil && disk.free < disk.reserve {
		return errDiskFull
	}
	return err
}
