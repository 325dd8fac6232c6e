//go:build linux

package supervisor

import (
	"encoding/binary"
	"errors"
	"os"
	"path"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
)

const (
	// A folder's watch tells which names come and go, and whether any file was opened.
	folderEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_ATTRIB | unix.IN_OPEN | unix.IN_ONLYDIR
	// A file's own watch sees writes under any of its names, and through descriptors however old. It ends at the
	// first, so that a loop of writes makes one event. A write through a memory map makes none, but unmapping closes the file.
	fileEvents = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE | unix.IN_MOVE_SELF | unix.IN_ONESHOT

	// Past maxNoticed names, a whole scan is as quick. Past maxEventBytes at one time, events are given up as lost.
	maxNoticed    = 1 << 13
	maxEventBytes = 16 << 20
)

// notices says where the working folder may have changed.
type notices struct {
	// names are to be looked at, with all that is below them. The empty name is the working folder.
	names map[string]bool
	// written names the files whose bytes may have changed though their times have not. After lost events, any may have.
	written map[string]bool
	lost    bool
	// opened is set if any file was opened.
	opened bool
}

func newNotices() notices { return notices{names: map[string]bool{}, written: map[string]bool{}} }

// notifier gathers notices with inotify. A watch must be set before its file or folder is read, so that no change
// falls between the two. Whenever one cannot be set, the notices name the whole working folder.
type notifier struct {
	root string

	mu      sync.Mutex
	fd      int // -1 if there is no inotify instance
	folders map[int]string
	files   map[int][]string // a file with hard links has many names
	notices notices
	buffer  []byte
}

func newNotifier(root string) *notifier {
	n := &notifier{root: root, fd: -1, notices: newNotices()}
	n.open()
	n.add("")
	return n
}

// take returns the notices since the last take.
func (n *notifier) take() notices {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.read()
	taken := n.notices
	n.notices = newNotices()
	if n.fd < 0 {
		taken.names[""] = true
		n.open()
	}
	return taken
}

// open leaves any file system but tmpfs unwatched, since others can change unseen.
func (n *notifier) open() {
	var fs unix.Statfs_t
	if unix.Statfs(n.root, &fs) != nil || fs.Type != unix.TMPFS_MAGIC {
		return
	}
	if fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err == nil {
		n.fd, n.folders, n.files, n.buffer = fd, map[int]string{}, map[int][]string{}, make([]byte, 16<<10)
	}
}

// openUnnoticed opens a regular file without setting opened, which would cost the next scan a look at Python's maps.
func (n *notifier) openUnnoticed(name string) (*os.File, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.read()
	opened := n.notices.opened
	file, err := openRegular(path.Join(n.root, name))
	n.read()
	n.notices.opened = opened
	return file, err
}

// notice has the next scan look at a name.
func (n *notifier) notice(name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.add(name)
}

func (n *notifier) add(name string) {
	if len(n.notices.names) >= maxNoticed {
		name = ""
	}
	n.notices.names[name] = true
}

// watchFolder watches a folder. Setting the time of an empty one counts as a change, because that time is saved.
func (n *notifier) watchFolder(name string, empty bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	events := uint32(folderEvents)
	if empty {
		events |= unix.IN_MODIFY
	}
	if watch, ok := n.watch(name, events); ok {
		n.folders[watch] = name
	}
}

// watchFile watches a regular file or a link, and returns all its names that are watched.
func (n *notifier) watchFile(name string) []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	watch, ok := n.watch(name, fileEvents)
	if !ok {
		return nil
	}
	names := n.files[watch]
	if len(names) > 0 && len(names)&(len(names)-1) == 0 { // At each power of two, so that many links take linear time.
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		names = slices.DeleteFunc(names, func(other string) bool { return !exists(path.Join(n.root, other)) })
	}
	n.files[watch] = append(names, name)
	return n.files[watch]
}

func exists(full string) bool { return unix.Lstat(full, &unix.Stat_t{}) == nil }

func (n *notifier) watch(name string, events uint32) (watch int, ok bool) {
	if n.fd < 0 {
		return 0, false
	}
	full := path.Join(n.root, name)
	watch, err := unix.InotifyAddWatch(n.fd, full, events|unix.IN_DONT_FOLLOW)
	if errors.Is(err, unix.EACCES) && makeReadable(full) {
		watch, err = unix.InotifyAddWatch(n.fd, full, events|unix.IN_DONT_FOLLOW)
	}
	if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) { // Its folder's watch tells of those two.
		n.add("")
	}
	return watch, err == nil
}

// drain empties the queue of events, on which gVisor sets no limit.
func (n *notifier) drain() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.read()
}

func (n *notifier) read() {
	for total := 0; n.fd >= 0; {
		size, err := rawTransfer(unix.SYS_READ, n.fd, n.buffer)
		if errors.Is(err, unix.EAGAIN) {
			return
		}
		if total += size; err != nil || total > maxEventBytes || !n.handle(n.buffer[:size]) {
			_ = unix.Close(n.fd)
			n.fd, n.notices.lost, n.notices.names[""] = -1, true, true
		}
		if size < len(n.buffer)-unix.SizeofInotifyEvent-unix.PathMax { // Any further event would have fitted.
			return
		}
	}
}

// handle reports false if the queue has overflowed.
func (n *notifier) handle(events []byte) bool {
	for len(events) > 0 {
		watch, mask := int(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
		child := unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end])
		events = events[end:]
		switch folder, isFolder := n.folders[watch]; {
		case mask&unix.IN_Q_OVERFLOW != 0:
			return false
		case !isFolder:
			for _, name := range n.files[watch] {
				n.add(name)
				n.notices.written[name] = true
			}
			delete(n.files, watch)
		case mask&unix.IN_IGNORED != 0:
			delete(n.folders, watch)
		case mask&unix.IN_OPEN != 0:
			n.notices.opened = n.notices.opened || mask&unix.IN_ISDIR == 0
		case folder != "" || child != sandbox.HistoryDir: // That is never saved.
			n.add(path.Join(folder, child))
		}
	}
	return true
}
