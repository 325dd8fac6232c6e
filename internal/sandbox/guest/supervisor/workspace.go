//go:build linux

package supervisor

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"path"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// workspace is the sandbox's working folder, with an index of the files that the host (the Sandchain server) has
// saved. A file whose stamp (inode, size and times) matches the index is unchanged, and is not read, unless the
// notifier says that it was written. A file of which the notifier says nothing is not looked at.
type workspace struct {
	root     string
	limits   sandbox.Limits
	notifier *notifier

	mu       sync.Mutex
	saved    map[string]savedFile
	listed   sandbox.FileSet // the same files, but for the names in unlisted
	unlisted map[string]bool
	folders  map[string]map[string]bool // for each folder that scans have found, the names in it that are of a type to keep
	mapped   []string                   // the files that the last scan found to be mapped into memory
	unsent   map[string]bool            // the changes that the last scan found, and that the host has not been sent
	unsaved  map[string]stamp           // files that cannot be saved, and have been reported
	newest   int64                      // the latest changed time in the index
	emptied  []string                   // folders that the host's removals may have left empty
}

type savedFile struct {
	sandbox.File
	stamp stamp
}

func newWorkspace(root string, limits sandbox.Limits) *workspace {
	return &workspace{
		root: root, limits: limits, notifier: newNotifier(root),
		saved: map[string]savedFile{}, unlisted: map[string]bool{}, folders: map[string]map[string]bool{},
	}
}

func (w *workspace) path(name string) string { return filepath.Join(w.root, name) }

func (w *workspace) held() sandbox.FileSet {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.savedFiles()
}

func (w *workspace) savedFiles() sandbox.FileSet {
	var removed []string
	var files []sandbox.File
	for name := range w.unlisted {
		if f, ok := w.saved[name]; ok {
			files = append(files, f.File)
		} else {
			removed = append(removed, name)
		}
	}
	w.listed, w.unlisted = w.listed.With(removed, files), map[string]bool{}
	return w.listed
}

// setSaved enters a file in the index, or with nil takes a name out.
func (w *workspace) setSaved(name string, f *savedFile) {
	if w.unlisted[name] = true; f == nil {
		delete(w.saved, name)
	} else {
		w.saved[name] = *f
	}
}

func (w *workspace) remove(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	file, ok := w.saved[name]
	w.setSaved(name, nil)
	w.notifier.notice(name)
	switch {
	case !ok:
	case file.Type == sandbox.EmptyFolder:
		w.emptied = append(w.emptied, name)
	default:
		removeBelow(w.root, name)
		w.emptied = append(w.emptied, path.Dir(name))
	}
}

// removeEmptied deletes the folders that removals have left empty. It waits for the uploads that follow them, because
// a folder that was deleted and made again would no longer be the working folder of a process that is in it.
func (w *workspace) removeEmptied() {
	for _, folder := range w.emptied {
		for folder != "." && w.saved[folder].Type != sandbox.EmptyFolder && isRealFolder(w.root, folder) && unix.Rmdir(w.path(folder)) == nil {
			folder = path.Dir(folder)
		}
	}
	w.emptied = nil
}

// freeSpaceFor makes space for an upload, if need be by deleting the history folder and then the unsaveable files.
func (w *workspace) freeSpaceFor(file sandbox.File, clearHistory func()) {
	w.remove(file.Name)
	if w.free() < file.Size {
		clearHistory()
	}
	if w.free() < file.Size {
		w.dropUnsaved()
	}
}

func (w *workspace) put(file sandbox.File, body io.Reader) error {
	if err := sandbox.CheckName(file.Name); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	full := w.path(file.Name)
	err := placeBelow(w.root, file, body)
	if err == nil && !file.ModTime.IsZero() {
		modified := unix.NsecToTimespec(file.ModTime.UnixNano())
		err = unix.UtimesNanoAt(unix.AT_FDCWD, full, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, modified}, unix.AT_SYMLINK_NOFOLLOW)
	}
	w.notifier.notice(file.Name)
	if err == nil && file.Type == sandbox.Regular {
		w.notifier.watchFile(file.Name)
	}
	var st unix.Stat_t
	if err = errors.Join(err, unix.Lstat(full, &st)); err != nil {
		removeBelow(w.root, file.Name)
		return err
	}
	w.setSaved(file.Name, &savedFile{File: file, stamp: stampOf(&st)})
	w.newest = max(w.newest, st.Ctim.Nano())
	return nil
}

// finishUploads ends a series of removals and uploads. It waits for the file clock to advance, so that any later
// write to an uploaded file changes its stamp.
func (w *workspace) finishUploads() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.removeEmptied()
	awaitClockTick(w.newest)
}

func (w *workspace) free() int64 {
	fs, err := rawStatfs(w.root)
	if err != nil || fs.Blocks == 0 {
		return w.limits.DiskBytes
	}
	return int64(fs.Bavail) * fs.Bsize
}

// dropUnsaved deletes the files that cannot be saved, and reports whether there were any.
func (w *workspace) dropUnsaved() (dropped bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name := range w.unsaved {
		if _, ok := w.saved[name]; ok {
			continue // Deleting it would delete its saved, earlier version too.
		}
		if fd, err := unix.Open(w.path(name), unix.O_WRONLY|unix.O_TRUNC|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err == nil {
			_ = unix.Close(fd) // Emptied, since Python may hold it open.
		}
		delete(w.unsaved, name)
		removeBelow(w.root, name)
		dropped = true
	}
	return dropped
}

// send gives the host the changes, and enters them in the index as they go.
func (w *workspace) send(conn *wire.Conn, c changes) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range c.removed {
		if err := conn.Send(wire.KindRemoved, []byte(name)); err != nil {
			return err
		}
		w.setSaved(name, nil)
	}
	for _, f := range c.changed {
		if err := w.sendFile(conn, f); err != nil {
			return err
		}
	}
	w.unsent = nil
	return nil
}

func (w *workspace) sendFile(conn *wire.Conn, f scannedFile) error {
	file := f.File
	if f.touched {
		w.setSaved(f.Name, &savedFile{File: file, stamp: f.stamp})
		file.Size, file.SHA256 = 0, ""
		return conn.SendJSON(wire.KindTouched, file)
	}
	in, err := w.notifier.openUnnoticed(f.Name)
	if err != nil {
		w.notifier.notice(f.Name) // A background process has removed it since the scan; the next scan will say so.
		return nil
	}
	defer func() { _ = in.Close() }()
	if err := conn.SendJSON(wire.KindFile, file); err != nil {
		return err
	}
	// If a process is rewriting it, the declared size is still sent, and the next scan sends it again.
	hash := sha256.New()
	if err := conn.SendBody(io.TeeReader(io.MultiReader(in, zeros{}), hash), file.Size); err != nil {
		return err
	}
	file.SHA256 = hex.EncodeToString(hash.Sum(nil))
	w.setSaved(f.Name, &savedFile{File: file, stamp: f.stamp})
	return nil
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
