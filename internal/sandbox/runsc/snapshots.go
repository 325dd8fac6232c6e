// This file keeps the snapshots of workspaces' sandboxes on disk, each in a folder named by its id.

package runsc

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
)

const (
	// maxSpareBytes is what snapshots leave free for everything else. On a small disk they leave half.
	maxSpareBytes = 2 << 30
	// snapshotGrace is how long a new snapshot may wait for its owner to refer to it.
	snapshotGrace = 10 * time.Minute
	// heapPrefix begins the name of a shared heap: a file of Python's memory, to which many snapshots have a link.
	heapPrefix = "heap-"
)

// TakeSnapshot implements sandbox.Snapshotter.
func (b *Backend) TakeSnapshot(ctx context.Context, name string, s sandbox.Snapshot) (bytes int64, proceed func(), err error) {
	box, err := b.Attach(ctx, name)
	if err != nil {
		return 0, nil, err
	}
	if proceed, err = b.source.snapshot(ctx, box.(handle).Sandbox.(held).instance, b.path(s.ID), s.Tenant, b.SnapshotSpace()); err != nil {
		if b.SnapshotSpace() < 0 {
			err = sandbox.ErrNoSpace
		}
		_ = b.RemoveSnapshot(s) // KeepSnapshots tries again.
		return 0, nil, err
	}
	files, _ := os.ReadDir(b.path(s.ID))
	for _, file := range files {
		if info, err := file.Info(); err == nil && !strings.HasPrefix(file.Name(), heapPrefix) {
			bytes += info.Size()
		}
	}
	return bytes, proceed, nil
}

// Restore implements sandbox.Snapshotter.
func (b *Backend) Restore(ctx context.Context, name, image string, s sandbox.Snapshot, fork bool) (sandbox.Sandbox, error) {
	if err := sandbox.CheckImage(image, b.images); err != nil {
		return nil, err
	}
	start, err := b.source.restore(ctx, image, b.path(s.ID), s.Tenant, fork)
	if err != nil {
		return nil, err
	}
	return b.restore(ctx, name, image, start)
}

// snapshotDir is the folder that holds them all.
type snapshotDir string

func (d snapshotDir) path(id string) string { return filepath.Join(string(d), filepath.Base(id)) }

// CopySnapshot implements sandbox.Snapshotter. The two share their files, which are never changed.
func (d snapshotDir) CopySnapshot(s sandbox.Snapshot, id string) error {
	files, err := os.ReadDir(d.path(s.ID))
	if err == nil {
		err = os.Mkdir(d.path(id), 0o700)
	}
	for _, file := range files {
		err = cmp.Or(err, os.Link(filepath.Join(d.path(s.ID), file.Name()), filepath.Join(d.path(id), file.Name())))
	}
	return err
}

// RemoveSnapshot implements sandbox.Snapshotter.
func (d snapshotDir) RemoveSnapshot(s sandbox.Snapshot) error { return os.RemoveAll(d.path(s.ID)) }

// KeepSnapshots implements sandbox.Snapshotter.
func (d snapshotDir) KeepSnapshots(ids []string) error {
	folders, err := os.ReadDir(string(d))
	ids = slices.Sorted(slices.Values(ids))
	for _, folder := range folders {
		if _, kept := slices.BinarySearch(ids, folder.Name()); kept {
			continue
		}
		info, statErr := folder.Info()
		if statErr != nil || info.Mode().IsRegular() && info.Sys().(*syscall.Stat_t).Nlink > 1 {
			continue // It is a heap that some snapshot needs.
		}
		if time.Since(info.ModTime()) > snapshotGrace {
			err = errors.Join(err, os.RemoveAll(d.path(folder.Name())))
		}
	}
	return err
}

// SnapshotSpace implements sandbox.Snapshotter.
func (d snapshotDir) SnapshotSpace() int64 {
	var disk unix.Statfs_t
	if unix.Statfs(string(d), &disk) != nil {
		return 0
	}
	block := uint64(disk.Bsize)
	return int64(disk.Bavail*block) - int64(min(disk.Blocks*block/2, maxSpareBytes))
}
