package sandbox

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

// LeafFiles is how many files a FileNode lists. More are divided among its children. The record stores trees of this
// shape, so it cannot change.
const LeafFiles = 64

// FileSet lists a working folder. It never changes: With returns another set, which shares the nodes in which the two
// agree. So making that set, and comparing the two, take time in proportion to their difference. The zero value is empty.
type FileSet struct {
	files *FileNode
	// folders has an entry for each folder that holds something, whose Size counts the files below it.
	folders *FileNode
}

// FileNode is a node of a FileSet's tree, which has Files or Children. At each depth, the next hex digit of the
// SHA-256 of a file's name chooses its child. Equal sets have trees of the same shape.
type FileNode struct {
	Files    []File // in order of name
	Children []*FileNode
	totals   Totals

	digest   func() [sha256.Size]byte
	encoding sync.Once
	encoded  any
}

// Totals adds up files.
type Totals struct {
	All, Regular int
	Bytes, Pages int64
}

// Add counts a file n times more. n may be negative.
func (t *Totals) Add(f File, n int) {
	if t.All += n; f.Type == Regular {
		t.Regular += n
	}
	t.Bytes, t.Pages = t.Bytes+int64(n)*f.Size, t.Pages+int64(n)*Pages(f.Size)
}

// NewFileSet returns the set of the given files.
func NewFileSet(files ...File) FileSet { return FileSet{}.With(nil, files) }

// Root is nil if the set is empty.
func (s FileSet) Root() *FileNode { return s.files }

// Totals adds up all the files.
func (s FileSet) Totals() Totals {
	if s.files == nil {
		return Totals{}
	}
	return s.files.totals
}

// Get returns the file of a name.
func (s FileSet) Get(name string) (File, bool) { return s.files.get(name) }

// CountBelow counts the files below a folder.
func (s FileSet) CountBelow(folder string) int {
	f, _ := s.folders.get(folder)
	return int(f.Size)
}

// List returns every file, in order of name.
func (s FileSet) List() []File { return sortByName(s.files.AppendTo(make([]File, 0, s.Totals().All))) }

// With returns the set without the removed names, and then with the given files.
func (s FileSet) With(removed []string, files []File) FileSet {
	changes := make(map[string]*File, len(removed)+len(files))
	for _, name := range removed {
		changes[name] = nil
	}
	for i, f := range files {
		changes[f.Name] = &files[i]
	}
	var edits, folderEdits []edit
	gained := map[string]int{}
	for name, f := range changes {
		before, had := s.Get(name)
		if had == (f != nil) && (!had || before == *f) {
			continue
		}
		edits = append(edits, newEdit(name, f))
		for folder := range Folders(name) {
			if !had {
				gained[folder]++
			} else if f == nil {
				gained[folder]--
			}
		}
	}
	for folder, n := range gained {
		count := &File{Name: folder, Size: int64(s.CountBelow(folder) + n)}
		if count.Size == 0 {
			count = nil
		}
		folderEdits = append(folderEdits, newEdit(folder, count))
	}
	return FileSet{s.files.with(edits, 0), s.folders.with(folderEdits, 0)}
}

// Diff returns what With needs to turn s into other, in order of name.
func (s FileSet) Diff(other FileSet) (removed []string, files []File) {
	var compare func(a, b *FileNode)
	compare = func(a, b *FileNode) {
		switch {
		case a == b:
		case a != nil && b != nil && a.Children != nil && b.Children != nil:
			for digit := range a.Children {
				compare(a.Children[digit], b.Children[digit])
			}
		default:
			before := byName(a.AppendTo(nil))
			for _, f := range b.AppendTo(nil) {
				if before[f.Name] != f {
					files = append(files, f)
				}
				delete(before, f.Name)
			}
			removed = slices.AppendSeq(removed, maps.Keys(before))
		}
	}
	compare(s.files, other.files)
	slices.Sort(removed)
	return removed, sortByName(files)
}

// Parts divides the set by the first byte of the SHA-256 of each name. An empty part is nil.
func (s FileSet) Parts() (parts [256]*FileNode) {
	for high, node := range s.files.split(0) {
		copy(parts[16*high:], node.split(1))
	}
	return parts
}

// Folders yields the folders that a name is in, from the innermost. The working folder itself is not one of them.
func Folders(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for folder := path.Dir(name); folder != "." && folder != "/" && yield(folder); {
			folder = path.Dir(folder)
		}
	}
}

// AppendTo appends all the files at or below n, which may be nil.
func (n *FileNode) AppendTo(files []File) []File {
	if n == nil {
		return files
	}
	for _, child := range n.Children {
		files = child.AppendTo(files)
	}
	return append(files, n.Files...)
}

// Digest is the same in any process for nodes that have the same files. It is not stored.
func (n *FileNode) Digest() [sha256.Size]byte {
	if n == nil {
		return [sha256.Size]byte{}
	}
	return n.digest()
}

// Encoded returns the node in the form that the record stores. Only the first call for a node calls encode.
func (n *FileNode) Encoded(encode func() any) any {
	n.encoding.Do(func() { n.encoded = encode() })
	return n.encoded
}

func newNode(files []File, children []*FileNode) *FileNode {
	n := &FileNode{Files: sortByName(files), Children: children}
	for _, f := range files {
		n.totals.Add(f, 1)
	}
	for _, child := range children {
		if child != nil {
			t, c := n.totals, child.totals
			n.totals = Totals{t.All + c.All, t.Regular + c.Regular, t.Bytes + c.Bytes, t.Pages + c.Pages}
		}
	}
	switch {
	case n.totals.All == 0:
		return nil
	case n.totals.All <= LeafFiles && children != nil:
		return newNode(n.AppendTo(nil), nil)
	}
	n.digest = sync.OnceValue(func() [sha256.Size]byte {
		var text []byte
		for _, f := range n.Files {
			text = fmt.Appendf(text, "%q %d %q %t %q %q %d\n", f.Name, f.Size, f.SHA256, f.Executable, f.Type, f.Target, f.ModTime.UnixNano())
		}
		for _, child := range n.Children {
			text = fmt.Appendf(text, "%x\n", child.Digest())
		}
		return sha256.Sum256(text)
	})
	return n
}

func (n *FileNode) get(name string) (File, bool) {
	for depth, key := 0, newEdit(name, nil); n != nil; depth++ {
		if n.Children != nil {
			n = n.Children[key.digit(depth)]
		} else if i, found := slices.BinarySearchFunc(n.Files, name, func(f File, name string) int { return strings.Compare(f.Name, name) }); found {
			return n.Files[i], true
		} else {
			break
		}
	}
	return File{}, false
}

// edit sets the file of a name, or with no file removes it.
type edit struct {
	name string
	key  [sha256.Size]byte
	file *File
}

func newEdit(name string, f *File) edit { return edit{name, sha256.Sum256([]byte(name)), f} }

func (e edit) digit(depth int) byte { return e.key[depth/2] >> (4 - 4*(depth%2)) & 15 }

func (n *FileNode) with(edits []edit, depth int) *FileNode {
	if len(edits) == 0 {
		return n
	}
	if n == nil || n.Children == nil {
		if files := n.AppendTo(nil); len(files)+len(edits) <= LeafFiles {
			for _, e := range edits {
				if files = slices.DeleteFunc(files, func(f File) bool { return f.Name == e.name }); e.file != nil {
					files = append(files, *e.file)
				}
			}
			return newNode(slices.Clone(files), nil)
		}
	}
	var groups [16][]edit
	for _, e := range edits {
		groups[e.digit(depth)] = append(groups[e.digit(depth)], e)
	}
	children := slices.Clone(n.split(depth))
	for digit, group := range groups {
		children[digit] = children[digit].with(group, depth+1)
	}
	return newNode(nil, children)
}

// split returns the children of a node at a depth, or those that it would have if it had more files.
func (n *FileNode) split(depth int) []*FileNode {
	if n != nil && n.Children != nil {
		return n.Children
	}
	var groups [16][]File
	for _, f := range n.AppendTo(nil) {
		digit := newEdit(f.Name, nil).digit(depth)
		groups[digit] = append(groups[digit], f)
	}
	children := make([]*FileNode, len(groups))
	for digit, group := range groups {
		if group != nil {
			children[digit] = newNode(group, nil)
		}
	}
	return children
}

func sortByName(files []File) []File {
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return files
}

func byName(files []File) map[string]File {
	m := make(map[string]File, len(files))
	for _, f := range files {
		m[f.Name] = f
	}
	return m
}
