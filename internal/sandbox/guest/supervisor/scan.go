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

// scannedFile is a file as a scan saw it, with no digest.
type scannedFile struct {
	sandbox.File
	stamp stamp
	// touched is set if there are no bytes to send: it is not a regular file, or the host has them already.
	touched bool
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
	t := walk{root: w.root, known: w.saved, files: make(map[string]scannedFile, len(w.saved))}
	t.remaining = map[bool]int{true: 2*w.limits.Files + 10_000, false: 2*w.limits.Files + 10_000}
	t.folder("")
	awaitClockTick(t.newest)

	var c changes
	for name, before := range w.saved {
		if now, ok := t.files[name]; !ok || now.Type != before.Type {
			c.removed = append(c.removed, name)
		}
	}
	slices.Sort(c.removed)
	var differing []scannedFile
	for name, now := range t.files {
		before, ok := w.saved[name]
		switch {
		case ok && before.stamp == now.stamp:
		case now.Type != sandbox.Regular:
			now.touched = true
			differing = append(differing, now)
		case !ok || before.Type != sandbox.Regular || !w.sameBytes(before, now.stamp):
			differing = append(differing, now)
		case before.Executable != now.Executable:
			now.touched, now.SHA256 = true, before.SHA256
			differing = append(differing, now)
		default:
			w.saved[name] = savedFile{File: before.File, stamp: now.stamp}
		}
	}
	w.admit(&c, differing)
	return c
}

// sameBytes reads a file only if its new stamp leaves doubt: a chmod, a write through a map, or a time set back.
func (w *workspace) sameBytes(before savedFile, now stamp) bool {
	if before.stamp.size != now.size || before.stamp.modified != now.modified {
		return false
	}
	file, err := openRegular(w.path(before.Name))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return err == nil && hex.EncodeToString(hash.Sum(nil)) == before.SHA256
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
		if f.stamp.size < w.saved[f.Name].Size {
			return 0
		}
		return 1
	}
	slices.SortFunc(differing, func(a, b scannedFile) int { return cmp.Or(order(a)-order(b), strings.Compare(a.Name, b.Name)) })
	for _, f := range differing {
		err := quota.Admit(f.File)
		if err == nil {
			c.changed = append(c.changed, f)
			continue
		}
		w.unsaved[f.Name] = f.stamp
		if reported[f.Name] != f.stamp {
			c.refused = append(c.refused, fmt.Errorf("%.80q was not saved: %w", f.Name, err))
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

// walk finds the regular files, the empty folders and the links that may be kept. It follows no link.
type walk struct {
	root  string
	known map[string]savedFile
	// remaining counts down the regular files (under true) and the others. At zero, only known ones are looked at.
	remaining map[bool]int
	files     map[string]scannedFile
	newest    int64
}

// folder reports whether it holds anything of a type that is kept.
func (t *walk) folder(folder string) (occupied bool) {
	full := path.Join(t.root, folder)
	entries, err := os.ReadDir(full)
	if err != nil && ensureFolder(full) == nil {
		entries, _ = os.ReadDir(full)
	}
	for _, entry := range entries {
		switch name := path.Join(folder, entry.Name()); {
		case name == sandbox.HistoryDir:
		case entry.IsDir():
			occupied = true
			if len(name) < unix.PathMax/2 && !t.folder(name) {
				t.add(sandbox.File{Name: name, Type: sandbox.EmptyFolder}, unix.S_IFDIR)
			}
		case entry.Type().IsRegular():
			occupied = true
			t.add(sandbox.File{Name: name}, unix.S_IFREG)
		case entry.Type() == os.ModeSymlink:
			_ = ensureFolder(full)
			if target, err := os.Readlink(path.Join(t.root, name)); err == nil && sandbox.CheckLink(name, target) == nil {
				occupied = true
				t.add(sandbox.File{Name: name, Type: sandbox.Link, Target: target}, unix.S_IFLNK)
			}
		}
	}
	return occupied
}

// add completes the description of a file, if its mode still has the given format.
func (t *walk) add(file sandbox.File, format uint32) {
	regular := file.Type == sandbox.Regular
	if _, known := t.known[file.Name]; !known && t.remaining[regular] <= 0 {
		return
	}
	t.remaining[regular]--
	full := path.Join(t.root, file.Name)
	var st unix.Stat_t
	err := unix.Lstat(full, &st)
	if errors.Is(err, unix.EACCES) && ensureFolder(path.Dir(full)) == nil {
		err = unix.Lstat(full, &st)
	}
	if err != nil || st.Mode&unix.S_IFMT != format {
		return
	}
	if regular {
		if st.Mode&unix.S_IRUSR == 0 && unix.Chmod(full, st.Mode|unix.S_IRUSR) == nil {
			_ = unix.Lstat(full, &st)
		}
		file.Size, file.Executable = st.Size, st.Mode&0o111 != 0
	}
	file.ModTime = sandbox.ModTime(st.Mtim.Nano())
	t.files[file.Name] = scannedFile{File: file, stamp: stampOf(&st)}
	t.newest = max(t.newest, st.Ctim.Nano())
}
