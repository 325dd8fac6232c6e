//go:build linux

// This file holds file operations that stay correct whatever the code has done to the working folder, such as
// replacing a folder with a link or removing permissions.

package supervisor

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
)

const createFlags = unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL | unix.O_CLOEXEC

// makeParents makes the folders above name, and returns its full path. Whatever is in the way, a link above all, is
// replaced and never followed.
func makeParents(root, name string) (string, error) {
	full := root
	for part := range strings.SplitSeq(name, "/") {
		if err := ensureFolder(full); err != nil {
			return "", err
		}
		full = filepath.Join(full, part)
	}
	return full, nil
}

// createBelow makes a new file, and the folders above it, in place of whatever is in the way.
func createBelow(root, name string) (*os.File, error) {
	full, err := makeParents(root, name)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Open(full, createFlags, 0o644)
	if errors.Is(err, unix.EEXIST) {
		if err = os.RemoveAll(full); err == nil {
			fd, err = unix.Open(full, createFlags, 0o644)
		}
	}
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), full), nil
}

// placeBelow makes a regular file with the given body, a folder or a link, in place of whatever is in the way.
func placeBelow(root string, file sandbox.File, body io.Reader) error {
	if file.Type == sandbox.Regular {
		out, err := createBelow(root, file.Name)
		if err != nil {
			return err
		}
		if _, err = io.Copy(out, body); err == nil && file.Executable {
			err = out.Chmod(0o755)
		}
		return errors.Join(err, out.Close())
	}
	full, err := makeParents(root, file.Name)
	switch {
	case err != nil:
		return err
	case file.Type == sandbox.EmptyFolder:
		return ensureFolder(full)
	}
	return errors.Join(os.RemoveAll(full), os.Symlink(file.Target, full))
}

func ensureFolder(folder string) error {
	info, err := os.Lstat(folder)
	switch {
	case err == nil && info.IsDir():
		if info.Mode()&0o700 != 0o700 {
			return os.Chmod(folder, info.Mode()|0o700)
		}
		return nil
	case err == nil:
		_ = os.Remove(folder)
	}
	return os.Mkdir(folder, 0o755)
}

// makeReadable gives back the permissions that reading a file or a folder needs, its own and its folder's.
func makeReadable(full string) bool {
	var st unix.Stat_t
	err := unix.Lstat(full, &st)
	if errors.Is(err, unix.EACCES) && makeReadable(filepath.Dir(full)) {
		err = unix.Lstat(full, &st)
	}
	needed := map[uint32]uint32{unix.S_IFDIR: 0o700, unix.S_IFREG: unix.S_IRUSR}[st.Mode&unix.S_IFMT]
	return err == nil && (st.Mode&needed == needed || unix.Chmod(full, st.Mode|needed) == nil)
}

// isRealFolder reports whether the way to a folder leads through no link.
func isRealFolder(root, folder string) bool {
	real, err := filepath.EvalSymlinks(filepath.Join(root, folder))
	return err == nil && real == filepath.Join(root, folder)
}

// removeBelow deletes a file or a link, unless the way to it leads through a link.
func removeBelow(root, name string) {
	if folder := path.Dir(name); isRealFolder(root, folder) {
		_ = ensureFolder(filepath.Join(root, folder))
		_ = unix.Unlink(filepath.Join(root, name))
	}
}

// openRegular opens a regular file, and nothing that has taken its place.
func openRegular(full string) (*os.File, error) {
	file, err := os.OpenFile(full, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fs.ErrInvalid, file.Close())
	}
	return file, nil
}

// stamp tells whether a file may have changed. Code can set a file's modified time, but not its changed time.
type stamp struct {
	inode             uint64
	size              int64
	modified, changed int64
}

func stampOf(st *unix.Stat_t) stamp {
	return stamp{inode: st.Ino, size: st.Size, modified: st.Mtim.Nano(), changed: st.Ctim.Nano()}
}

// awaitClockTick returns once the clock that stamps files has moved past changed. Any later write then gives a new stamp,
// however coarse that clock is.
func awaitClockTick(changed int64) {
	for i := 0; i < 50 && changed > 0; i++ {
		var now unix.Timespec
		if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) != nil || now.Nano() > changed {
			return
		}
		time.Sleep(time.Millisecond)
	}
}
