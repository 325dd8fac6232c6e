//go:build linux

package supervisor

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
)

// walk looks at some names in the working folder, for the regular files, the empty folders and the links that may be
// kept. It follows no link, and has the notifier watch all that it finds.
type walk struct {
	*workspace
	// remaining counts down the regular files (under true) and the others. At zero, only saved ones are looked at.
	remaining map[bool]int
	// examined holds every name whose state the walk has settled: any that is not in found is no file to keep.
	examined map[string]bool
	found    map[string]scannedFile
	newest   int64
}

func (w *workspace) walk(names map[string]bool) *walk {
	most := 2*w.limits.Files + 10_000
	t := &walk{workspace: w, remaining: map[bool]int{true: most, false: most}, examined: map[string]bool{}, found: map[string]scannedFile{}}
	if names[""] {
		for name := range w.saved {
			t.examined[name] = true
		}
		clear(w.folders)
		t.folder("")
		return t
	}
	walked, parents := map[string]bool{}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(names)) { // A folder comes before what it holds.
		t.examined[name] = true
		parent := parentOf(name)
		if w.folders[parent] == nil || slices.ContainsFunc(slices.Collect(sandbox.Folders(name)), func(above string) bool { return walked[above] }) {
			continue
		}
		walked[name], parents[parent] = true, true
		t.forget(name)
		if info, err := os.Lstat(w.path(name)); err == nil {
			t.entry(name, info.Mode().Type())
		} else if !errors.Is(err, fs.ErrNotExist) {
			return w.walk(map[string]bool{"": true}) // That repairs permissions.
		}
	}
	for parent := range parents {
		t.addIfEmpty(parent)
	}
	return t
}

func parentOf(name string) string {
	parent, _ := path.Split(name)
	return parent[:max(len(parent)-1, 0)]
}

// forget drops what earlier walks found at and below a name.
func (t *walk) forget(name string) {
	t.examined[name] = true
	for child := range t.folders[name] {
		t.forget(child)
	}
	delete(t.folders, name)
	delete(t.folders[parentOf(name)], name)
}

func (t *walk) folder(folder string) {
	full := t.path(folder)
	t.notifier.watchFolder(folder, false)
	entries, err := os.ReadDir(full)
	if err != nil && makeReadable(full) {
		entries, _ = os.ReadDir(full)
	}
	t.folders[folder] = map[string]bool{}
	for _, entry := range entries {
		t.entry(path.Join(folder, entry.Name()), entry.Type())
	}
	t.addIfEmpty(folder)
}

func (t *walk) addIfEmpty(folder string) {
	if t.examined[folder] = true; folder != "" && len(t.folders[folder]) == 0 {
		t.add(sandbox.File{Name: folder, Type: sandbox.EmptyFolder}, unix.S_IFDIR)
	}
}

func (t *walk) entry(name string, kind fs.FileMode) {
	lookedAt := true
	switch {
	case name == sandbox.HistoryDir:
		return
	case kind.IsDir():
		if len(name) < unix.PathMax/2 {
			t.folder(name)
		}
	case kind.IsRegular():
		lookedAt = t.add(sandbox.File{Name: name}, unix.S_IFREG)
	case kind == fs.ModeSymlink:
		target, err := os.Readlink(t.path(name))
		if errors.Is(err, unix.EACCES) && makeReadable(t.path(name)) {
			target, err = os.Readlink(t.path(name))
		}
		if err != nil || sandbox.CheckLink(name, target) != nil {
			return
		}
		lookedAt = t.add(sandbox.File{Name: name, Type: sandbox.Link, Target: target}, unix.S_IFLNK)
	default:
		return
	}
	if held := t.folders[parentOf(name)]; lookedAt || len(held) == 0 {
		held[name] = true
	}
}

// add completes the description of a file, if its mode still has the given format. It reports false if there are too many to look at.
func (t *walk) add(file sandbox.File, format uint32) bool {
	regular := file.Type == sandbox.Regular
	if _, known := t.saved[file.Name]; !known && t.remaining[regular] <= 0 {
		t.notifier.notice("")
		return false
	}
	t.remaining[regular]--
	if file.Type == sandbox.EmptyFolder {
		t.notifier.watchFolder(file.Name, true)
	} else {
		t.notifier.watchFile(file.Name)
	}
	full := t.path(file.Name)
	var st unix.Stat_t
	err := unix.Lstat(full, &st)
	if (errors.Is(err, unix.EACCES) || err == nil && st.Mode&unix.S_IRUSR == 0) && makeReadable(full) {
		err = unix.Lstat(full, &st)
	}
	if err != nil || st.Mode&unix.S_IFMT != format {
		return true
	}
	if regular {
		file.Size, file.Executable = st.Size, st.Mode&0o111 != 0
	}
	file.ModTime = sandbox.ModTime(st.Mtim.Nano())
	t.examined[file.Name], t.found[file.Name] = true, scannedFile{File: file, stamp: stampOf(&st)}
	t.newest = max(t.newest, st.Ctim.Nano())
	return true
}
