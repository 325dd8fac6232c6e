package wire

import (
	"cmp"
	"errors"
	"fmt"
	"path"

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
	files   map[string]sandbox.File
	folders map[string]int // how many files are below each
	regular int
	total   int64
	pages   int64
}

// NewFileQuota returns a quota that counts the files already saved.
func NewFileQuota(limits sandbox.Limits, files []sandbox.File) *FileQuota {
	l := &FileQuota{limits: limits, files: make(map[string]sandbox.File, len(files)), folders: map[string]int{}}
	for _, file := range files {
		l.add(file)
	}
	return l
}

// Get returns the file that is counted under a name.
func (l *FileQuota) Get(name string) (sandbox.File, bool) {
	file, ok := l.files[name]
	return file, ok
}

// Remove forgets a file, and reports whether it was there.
func (l *FileQuota) Remove(name string) bool {
	file, ok := l.files[name]
	if ok {
		delete(l.files, name)
		l.count(file, -1)
	}
	return ok
}

// Admit records a new or changed file, or says why it cannot be saved.
func (l *FileQuota) Admit(file sandbox.File) error {
	if err := cmp.Or(sandbox.CheckName(file.Name), checkType(file)); err != nil {
		return err
	}
	before, known := l.files[file.Name]
	switch size := file.Size; {
	case known && before.Type != file.Type:
		return errors.New("something of another type has the same name")
	case size < 0:
		return errors.New("its size is negative")
	case size > l.limits.FileBytes:
		return fmt.Errorf("it is %w of %s for one file", ErrOverLimit, Size(l.limits.FileBytes))
	case !known && file.Type == sandbox.Regular && l.regular >= l.limits.Files:
		return fmt.Errorf("it is %w of %d files", ErrOverLimit, l.limits.Files)
	case !known && file.Type != sandbox.Regular && len(l.files)-l.regular >= l.limits.Files:
		return fmt.Errorf("it is %w of %d empty folders and links", ErrOverLimit, l.limits.Files)
	case size > before.Size && !l.limits.Holds(l.total-before.Size+size, l.pages-sandbox.Pages(before.Size)+sandbox.Pages(size)):
		return fmt.Errorf("it is %w of %s for all files", ErrOverLimit, Size(l.limits.DiskBytes))
	case l.folders[file.Name] > 0:
		return errors.New("a folder has the same name")
	}
	for folder := path.Dir(file.Name); folder != "."; folder = path.Dir(folder) {
		if _, clash := l.files[folder]; clash {
			return errors.New("a file has the name of its folder")
		}
	}
	l.add(file)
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

func (l *FileQuota) add(file sandbox.File) {
	l.Remove(file.Name)
	l.files[file.Name] = file
	l.count(file, 1)
}

func (l *FileQuota) count(file sandbox.File, delta int) {
	if file.Type == sandbox.Regular {
		l.regular += delta
	}
	l.total, l.pages = l.total+int64(delta)*file.Size, l.pages+int64(delta)*sandbox.Pages(file.Size)
	for folder := path.Dir(file.Name); folder != "." && folder != "/"; folder = path.Dir(folder) {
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
