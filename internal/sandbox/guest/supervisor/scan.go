//go:build linux

// This file finds what an execution changed in the working folder, by comparing it with the index of the files that
// the host (the Sandchain server) has saved. A file's stamp is its inode, size and times.

package supervisor

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// scannedFile is a regular file, as a scan saw it.
type scannedFile struct {
	name  string
	stamp stamp
}

// changes is how the working folder differs from what the host has.
type changes struct {
	removed []string
	changed []scannedFile
	refused []error
}

// scan compares the working folder with the index.
func (w *workspace) scan() changes {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := walk{root: w.root, known: w.saved, remaining: 2*w.limits.Files + 10_000, files: make(map[string]stamp, len(w.saved))}
	t.folder("")
	awaitClockTick(t.newest)

	var c changes
	for name := range w.saved {
		if _, ok := t.files[name]; !ok {
			c.removed = append(c.removed, name)
		}
	}
	slices.Sort(c.removed)
	var differing []scannedFile
	for name, now := range t.files {
		if !w.unchanged(name, now) {
			differing = append(differing, scannedFile{name, now})
		}
	}
	w.admit(&c, differing)
	return c
}

// unchanged reads a file only if its stamp leaves doubt: a chmod, a write through a map, or a time set back.
func (w *workspace) unchanged(name string, now stamp) bool {
	before, ok := w.saved[name]
	if !ok || before.stamp == now {
		return ok
	}
	if before.stamp.size != now.size || before.stamp.modified != now.modified {
		return false
	}
	file, err := openRegular(w.path(name))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil || hex.EncodeToString(hash.Sum(nil)) != before.SHA256 {
		return false
	}
	w.saved[name] = savedFile{File: before.File, stamp: now}
	return true
}

// admit sorts the differing files into those that can be saved and those that cannot.
func (w *workspace) admit(c *changes, differing []scannedFile) {
	reported := w.unsaved
	w.unsaved = nil
	if len(differing) == 0 {
		return
	}
	w.unsaved = map[string]stamp{}
	quota := wire.NewFileQuota(w.limits, w.savedFiles())
	for _, name := range c.removed {
		quota.Remove(name)
	}
	// Files that shrank go first, as they free quota.
	order := func(f scannedFile) int {
		if f.stamp.size < w.saved[f.name].Size {
			return 0
		}
		return 1
	}
	slices.SortFunc(differing, func(a, b scannedFile) int { return cmp.Or(order(a)-order(b), strings.Compare(a.name, b.name)) })
	for _, f := range differing {
		err := quota.Admit(f.name, f.stamp.size)
		if err == nil {
			c.changed = append(c.changed, f)
			continue
		}
		w.unsaved[f.name] = f.stamp
		if reported[f.name] != f.stamp {
			c.refused = append(c.refused, fmt.Errorf("%.80q was not saved: %w", f.name, err))
		}
	}
}

// explain says which files were not saved, and names the limit if one was the cause.
func (c changes) explain() (limit, text string) {
	const listed = 3
	for i, err := range c.refused {
		if errors.Is(err, wire.ErrOverLimit) {
			limit = wire.LimitDisk
		}
		if i < listed {
			text += fmt.Sprintf("The file %v. ", err)
		}
	}
	if more := len(c.refused) - listed; more > 0 {
		text += fmt.Sprintf("Nor were %d more.", more)
	}
	return limit, text
}

// walk finds the regular files, following no link. Once it has seen remaining files, it looks only at known ones.
type walk struct {
	root      string
	known     map[string]savedFile
	remaining int
	files     map[string]stamp
	newest    int64
}

func (t *walk) folder(folder string) {
	full := path.Join(t.root, folder)
	entries, err := os.ReadDir(full)
	if err != nil && ensureFolder(full) == nil {
		entries, _ = os.ReadDir(full)
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		_, known := t.known[name]
		switch {
		case name == sandbox.HistoryDir:
		case entry.IsDir():
			if len(name) < unix.PathMax/2 {
				t.folder(name)
			}
		case entry.Type().IsRegular() && (known || t.remaining > 0):
			t.remaining--
			t.file(name)
		}
	}
}

func (t *walk) file(name string) {
	full := path.Join(t.root, name)
	var st unix.Stat_t
	err := unix.Lstat(full, &st)
	if errors.Is(err, unix.EACCES) && ensureFolder(path.Dir(full)) == nil {
		err = unix.Lstat(full, &st)
	}
	if err != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
		return
	}
	if st.Mode&unix.S_IRUSR == 0 && unix.Chmod(full, st.Mode|unix.S_IRUSR) == nil {
		_ = unix.Lstat(full, &st)
	}
	t.files[name] = stampOf(&st)
	t.newest = max(t.newest, st.Ctim.Nano())
}
