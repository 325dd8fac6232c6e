// This file keeps shared heaps. A shared heap is a file with the memory of a Python that has imported its libraries. The host
// writes it once, as it makes a checkpoint. Each sandbox that descends from that checkpoint maps it, read-only, and so the
// checkpoint and their snapshots hold only the pages that they have changed. A heap's name ends in its checksum.

package runsc

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"sandchain/internal/sandbox"
)

const maxHeapBytes = 4 << 30

// receiveHeap fills the empty file at path with the heap that a booting sandbox sends, and tells it when it may map that. It
// returns the name that the file should have.
func receiveHeap(ctx context.Context, stream pipes, path string) (name string, err error) {
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	var size int64
	if err := binary.Read(stream, binary.BigEndian, &size); err != nil {
		return "", fmt.Errorf("Python sent no heap: %w", err) //nolint:staticcheck // It is a proper name.
	}
	if size > maxHeapBytes {
		return "", fmt.Errorf("the image's preloaded modules take %d MiB, and may take %d", size>>20, maxHeapBytes>>20)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return "", err
	}
	sum := newChecksum()
	_, err = io.CopyN(io.MultiWriter(file, sum), stream, size)
	// gVisor refuses a restore if the time differs, which tells one heap from another. Any file system can keep whole seconds.
	if err := cmp.Or(err, file.Close(), seal(path, time.Now().Add(-time.Minute).Truncate(time.Second))); err != nil {
		return "", err
	}
	_, err = stream.Write([]byte{0})
	return heapName(sum.Sum32(), size), err
}

func heapName(sum uint32, size int64) string { return fmt.Sprintf("%s%d-%08x", heapPrefix, size, sum) }

func seal(path string, modified time.Time) error {
	return errors.Join(os.Chmod(path, 0o444), os.Chtimes(path, modified, modified))
}

// findHeap returns the path of the heap in the folder of a checkpoint or a snapshot, or "" if it has none.
func findHeap(dir string) string {
	if names, _ := fs.Glob(os.DirFS(dir), heapPrefix+"*"); len(names) > 0 {
		return filepath.Join(dir, names[0])
	}
	return ""
}

// verifiedHeaps holds, for each name, the file that was last found to fit it. Many snapshots have links to one heap.
var verifiedHeaps sync.Map

func verifyHeap(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if known, ok := verifiedHeaps.Load(info.Name()); ok && os.SameFile(known.(os.FileInfo), info) && known.(os.FileInfo).ModTime().Equal(info.ModTime()) {
		return nil
	}
	sum, size, err := checksum(path)
	if err == nil && heapName(sum, size) != info.Name() {
		err = errors.New("the shared heap is damaged")
	}
	if err == nil {
		verifiedHeaps.Store(info.Name(), info)
	}
	return err
}

// linkHeap puts a sandbox's heap in the folder of its snapshot, so that the snapshot depends on nothing in the cache. That is a
// link to the one copy that is kept beside all snapshots. Only if they are on another file system than the cache does it take space.
func (m *machine) linkHeap(heap *os.File, dir string, space int64) error {
	m.copyingHeap.Lock()
	defer m.copyingHeap.Unlock()
	name := filepath.Base(heap.Name())
	kept, own := filepath.Join(filepath.Dir(dir), name), filepath.Join(dir, name)
	if verifyHeap(kept) == nil && os.Link(kept, own) == nil {
		return nil
	}
	if os.Link(heap.Name(), own) != nil {
		if err := copyHeap(heap, own, space); err != nil {
			return err
		}
	}
	_ = os.Remove(kept)    // It is damaged, if it is there.
	_ = os.Link(own, kept) // This fails if another server has just made it.
	return nil
}

func copyHeap(heap *os.File, to string, space int64) error {
	info, err := heap.Stat()
	if err != nil {
		return err
	}
	if info.Size() >= space {
		return sandbox.ErrNoSpace
	}
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.NewSectionReader(heap, 0, info.Size()))
	return cmp.Or(err, file.Close(), seal(to, info.ModTime()))
}
