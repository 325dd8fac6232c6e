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
	"slices"
	"strings"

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

// scan compares the index with those parts of the working folder that may have changed. It also looks in every
// process for files that are mapped into memory. Python kernels have long tables of maps, and change the times of the files
// that their own mmap has mapped, so those given are passed over if no file has been opened or changed.
func (w *workspace) scan(pythons ...int) changes {
	w.mu.Lock()
	defer w.mu.Unlock()
	n := w.notifier.take()
	if n.opened || len(n.names) > 0 || len(w.mapped) > 0 {
		pythons = nil
	}
	earlier := w.mapped // It may have been written and made read-only since.
	w.mapped = nil
	for _, name := range mappedFiles(w.root, pythons...) {
		w.mapped = append(append(w.mapped, name), w.notifier.watchFile(name)...)
	}
	for _, name := range slices.Concat(earlier, w.mapped) {
		n.names[name], n.written[name] = true, true
	}
	for name := range w.unsent {
		n.names[name], n.written[name] = true, true
	}
	if len(n.names) == 0 {
		return changes{}
	}
	for name := range w.unsaved { // There may be space for it now.
		n.names[name], n.written[name] = true, true
	}
	t := w.walk(n.names)
	awaitClockTick(t.newest)

	var c changes
	for name := range t.examined {
		before, saved := w.saved[name]
		if now, ok := t.found[name]; saved && (!ok || now.Type != before.Type) {
			c.removed = append(c.removed, name)
		}
	}
	slices.Sort(c.removed)
	var differing []scannedFile
	for name, now := range t.found {
		before, ok := w.saved[name]
		switch {
		case ok && before.stamp == now.stamp && (now.Type != sandbox.Regular || !n.lost && !n.written[name]):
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
	w.unsent = map[string]bool{}
	for _, name := range c.removed {
		w.unsent[name] = true
	}
	for _, f := range c.changed {
		w.unsent[f.Name] = true
	}
	return c
}

// sameBytes reads a file only if its size and time leave doubt, as after a chmod, a write through a map, or a time set back.
func (w *workspace) sameBytes(before savedFile, now stamp) bool {
	if before.stamp.size != now.size || before.stamp.modified != now.modified {
		return false
	}
	file, err := w.notifier.openUnnoticed(before.Name)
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
