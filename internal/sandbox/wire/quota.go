package wire

import (
	"errors"
	"fmt"
	"path"

	"sandchain/internal/sandbox"
)

// ErrOverLimit marks a file that Admit refuses because of a limit on size or count, rather than for its name.
var ErrOverLimit = errors.New("past the limit")

// FileQuota decides which files may be saved from a sandbox's working folder: those that are well named, within the
// limits, and form a tree. The sandbox uses one to choose what to send, and the host another to check what came.
type FileQuota struct {
	limits  sandbox.Limits
	sizes   map[string]int64
	folders map[string]int // how many files are below each
	total   int64
	pages   int64
}

// NewFileQuota returns a quota that counts the files already saved.
func NewFileQuota(limits sandbox.Limits, files []sandbox.File) *FileQuota {
	l := &FileQuota{limits: limits, sizes: make(map[string]int64, len(files)), folders: map[string]int{}}
	for _, file := range files {
		l.add(file.Name, file.Size)
	}
	return l
}

// Remove forgets a file, and reports whether it was there.
func (l *FileQuota) Remove(name string) bool {
	size, ok := l.sizes[name]
	if ok {
		delete(l.sizes, name)
		l.total, l.pages = l.total-size, l.pages-sandbox.Pages(size)
		l.count(name, -1)
	}
	return ok
}

// Admit records a new or changed file, or says why it cannot be saved.
func (l *FileQuota) Admit(name string, size int64) error {
	if err := sandbox.CheckName(name); err != nil {
		return err
	}
	before, known := l.sizes[name]
	switch {
	case size < 0:
		return errors.New("its size is negative")
	case size > l.limits.FileBytes:
		return fmt.Errorf("it is %w of %s for one file", ErrOverLimit, Size(l.limits.FileBytes))
	case !known && len(l.sizes) >= l.limits.Files:
		return fmt.Errorf("it is %w of %d files", ErrOverLimit, l.limits.Files)
	case size > before && !l.limits.Holds(l.total-before+size, l.pages-sandbox.Pages(before)+sandbox.Pages(size)):
		return fmt.Errorf("it is %w of %s for all files", ErrOverLimit, Size(l.limits.DiskBytes))
	case l.folders[name] > 0:
		return errors.New("a folder has the same name")
	}
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if _, clash := l.sizes[folder]; clash {
			return errors.New("a file has the name of its folder")
		}
	}
	l.add(name, size)
	return nil
}

func (l *FileQuota) add(name string, size int64) {
	l.Remove(name)
	l.sizes[name] = size
	l.total, l.pages = l.total+size, l.pages+sandbox.Pages(size)
	l.count(name, 1)
}

func (l *FileQuota) count(name string, delta int) {
	for folder := path.Dir(name); folder != "." && folder != "/"; folder = path.Dir(folder) {
		l.folders[folder] += delta
	}
}

// Size writes a limit in the largest unit that divides it.
func Size(n int64) string {
	units := []string{"bytes", "KiB", "MiB", "GiB"}
	for len(units) > 1 && n > 0 && n%1024 == 0 {
		n, units = n/1024, units[1:]
	}
	return fmt.Sprintf("%d %s", n, units[0])
}
