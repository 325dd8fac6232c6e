package wire

import (
	"cmp"
	"errors"
	"fmt"

	"sandchain/internal/sandbox"
)

// ErrOverLimit marks a file that Admit refuses because of a limit on size or count, rather than for its name.
var ErrOverLimit = errors.New("past the limit")

// FileQuota decides which files may be saved from a sandbox's working folder: those that are well named, within the
// limits, and form a tree. The sandbox uses one to choose what to send, and the host another to check what came.
//
// Empty folders and links are counted apart, up to Limits.Files again, so that they never crowd out a regular file.
type FileQuota struct {
	limits  sandbox.Limits
	saved   sandbox.FileSet
	changed map[string]*sandbox.File // nil for one that was removed
	gained  map[string]int           // how many more files are below each folder than in saved
	totals  sandbox.Totals
}

// NewFileQuota returns a quota that counts the files already saved.
func NewFileQuota(limits sandbox.Limits, saved sandbox.FileSet) *FileQuota {
	return &FileQuota{limits: limits, saved: saved, changed: map[string]*sandbox.File{}, gained: map[string]int{}, totals: saved.Totals()}
}

// Get returns the file that is counted under a name.
func (l *FileQuota) Get(name string) (sandbox.File, bool) {
	switch file, changed := l.changed[name]; {
	case !changed:
		return l.saved.Get(name)
	case file != nil:
		return *file, true
	}
	return sandbox.File{}, false
}

// Remove forgets a file, and reports whether it was there.
func (l *FileQuota) Remove(name string) bool {
	file, ok := l.Get(name)
	if ok {
		l.changed[name] = nil
		l.count(file, -1)
	}
	return ok
}

// Admit records a new or changed file, or says why it cannot be saved.
func (l *FileQuota) Admit(file sandbox.File) error {
	if err := cmp.Or(sandbox.CheckName(file.Name), checkType(file)); err != nil {
		return err
	}
	before, known := l.Get(file.Name)
	switch size := file.Size; {
	case known && before.Type != file.Type:
		return errors.New("something of another type has the same name")
	case size < 0:
		return errors.New("its size is negative")
	case size > l.limits.FileBytes:
		return fmt.Errorf("it is %w of %s for one file", ErrOverLimit, Size(l.limits.FileBytes))
	case !known && file.Type == sandbox.Regular && l.totals.Regular >= l.limits.Files:
		return fmt.Errorf("it is %w of %d files", ErrOverLimit, l.limits.Files)
	case !known && file.Type != sandbox.Regular && l.totals.All-l.totals.Regular >= l.limits.Files:
		return fmt.Errorf("it is %w of %d empty folders and links", ErrOverLimit, l.limits.Files)
	case size > before.Size && !l.limits.Holds(l.totals.Bytes-before.Size+size, l.totals.Pages-sandbox.Pages(before.Size)+sandbox.Pages(size)):
		return fmt.Errorf("it is %w of %s for all files", ErrOverLimit, Size(l.limits.DiskBytes))
	case l.saved.CountBelow(file.Name)+l.gained[file.Name] > 0:
		return errors.New("a folder has the same name")
	}
	for folder := range sandbox.Folders(file.Name) {
		if _, clash := l.Get(folder); clash {
			return errors.New("a file has the name of its folder")
		}
	}
	l.Remove(file.Name)
	l.changed[file.Name] = &file
	l.count(file, 1)
	return nil
}

// checkType refuses an unknown type, and a field that the type does not have.
func checkType(file sandbox.File) error {
	switch bodiless := file.Size == 0 && file.SHA256 == "" && !file.Executable; {
	case file.Type == sandbox.Link && bodiless:
		return sandbox.CheckLink(file.Name, file.Target)
	case file.Target == "" && (file.Type == sandbox.Regular || file.Type == sandbox.EmptyFolder && bodiless):
		return nil
	}
	return errors.New("it is not a file, an empty folder or a link")
}

func (l *FileQuota) count(file sandbox.File, delta int) {
	l.totals.Add(file, delta)
	for folder := range sandbox.Folders(file.Name) {
		l.gained[folder] += delta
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
