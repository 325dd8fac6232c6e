//go:build linux

package supervisor

import (
	"errors"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/language"
	"sandchain/internal/sandbox/wire"
)

// history manages the history folder inside the working folder, which holds a copy of each execution's code, metadata
// and result (its artifacts). It recreates the folder if the code has damaged it, and deletes the oldest copies to
// stay within budget bytes.
type history struct {
	workspace string
	budget    int64

	mu    sync.Mutex
	order []string
	sizes map[string]int64
	total int64
}

func newHistory(workspace string, budget int64) *history {
	return &history{workspace: workspace, budget: budget, sizes: map[string]int64{}}
}

// writeCode returns the path of the file to run.
func (h *history) writeCode(request wire.Run) (string, error) {
	_, _ = h.write(request.ID+".meta.json", request.Meta)
	name := request.ID + "." + language.Extension(request.Language)
	path, err := h.write(name, request.Code)
	if errors.Is(err, unix.ENOSPC) {
		h.clear()
		path, err = h.write(name, request.Code)
	}
	// With the disk full, code must still run: it may be the code that frees space.
	for _, fallback := range []string{"/tmp", "/dev/shm"} {
		if err != nil {
			path, err = writeArtifact(fallback, name, request.Code)
		}
	}
	return path, err
}

func (h *history) write(name string, data []byte) (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, known := h.sizes[name]; !known {
		h.order = append(h.order, name)
	}
	size := int64(len(data) + os.Getpagesize())
	h.total += size - h.sizes[name]
	h.sizes[name] = size
	const latest = 3 // one execution's artifacts
	for h.total > h.budget && len(h.order) > latest {
		h.dropOldest()
	}
	return writeArtifact(h.workspace, name, data)
}

func (h *history) clear() {
	h.mu.Lock()
	defer h.mu.Unlock()
	_ = os.RemoveAll(filepath.Join(h.workspace, sandbox.HistoryDir))
	h.order, h.total = nil, 0
	clear(h.sizes)
}

func (h *history) dropOldest() {
	name := h.order[0]
	h.order, h.total = h.order[1:], h.total-h.sizes[name]
	delete(h.sizes, name)
	removeBelow(h.workspace, sandbox.HistoryDir+"/"+name)
}

func writeArtifact(root, name string, data []byte) (string, error) {
	if path := filepath.Join(root, sandbox.HistoryDir, name); writeQuickly(path, data) {
		return path, nil
	}
	file, err := createBelow(root, sandbox.HistoryDir+"/"+name)
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
	}
	return file.Name(), err
}

// writeQuickly is the usual case in the fewest system calls: the folder is sound or absent, and the name is free or a file's.
func writeQuickly(path string, data []byte) bool {
	folder, err := rawLstat(filepath.Dir(path))
	if errors.Is(err, unix.ENOENT) {
		err = rawMkdir(filepath.Dir(path))
	} else if folder.Mode&(unix.S_IFMT|0o700) != unix.S_IFDIR|0o700 {
		return false
	}
	if err != nil {
		return false
	}
	fd, err := rawOpen(path, createFlags)
	if errors.Is(err, unix.EEXIST) {
		rawUnlink(path)
		fd, err = rawOpen(path, createFlags)
	}
	if err != nil {
		return false
	}
	defer rawClose(fd)
	n, _ := rawTransfer(unix.SYS_WRITE, fd, data)
	return n == len(data)
}
