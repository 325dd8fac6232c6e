package store

// This file spares an execution the reading of its workspace's whole list of files. Each process caches the lists that it
// has read. Each write to workspace_files puts an entry at the start of the workspace's file_log, in the same transaction:
//
//	version\n name\n name\n ... \n
//
// The version is random, and the names are those of the rows that the write may have changed. No name is empty or has a
// line break. The log is cut at a fixed length, and a process whose version has fallen off its end reads the whole list.

import (
	"context"
	"strings"
	"sync"

	"sandchain/internal/sandbox"
)

const (
	fileLogLength = 4096
	// maxCachedFiles bounds the cache, at some 80 MB. A workspace counts as workspaceWeight files more than it has.
	maxCachedFiles  = 200_000
	workspaceWeight = 100
)

// logFileChanges must accompany every write to the rows of a workspace that others can see.
func logFileChanges(t *tx, workspaceID string, files []sandbox.File) error {
	if len(files) == 0 {
		return nil
	}
	entry := []byte(randomHex(8) + "\n")
	for i := 0; i < len(files) && len(entry) < 4*fileLogLength; i++ { // The length counts characters, of up to four bytes.
		entry = append(append(entry, files[i].Name...), '\n')
	}
	return t.exec(`UPDATE workspaces SET file_log = substr($1 || file_log, 1, CAST($2 AS INTEGER)) WHERE id = $3`, string(entry)+"\n", fileLogLength, workspaceID)
}

func latestVersion(log string) string {
	version, _, _ := strings.Cut(log, "\n")
	return version
}

// changedSince returns the names that a log has after a version, unless it does not reach back to that.
func changedSince(log, version string) (names []string, found bool) {
	for entry := range strings.SplitSeq(log, "\n\n") {
		lines := strings.Split(entry, "\n")
		if version != "" && lines[0] == version {
			return names, true
		}
		names = append(names, lines[1:]...)
	}
	return nil, false
}

// fileCache holds the lists of the workspaces that were last used.
type fileCache struct {
	mu     sync.Mutex
	lists  map[string]fileList
	weight int
	clock  int64
}

// fileList is a workspace's files as they were at a version.
type fileList struct {
	files   sandbox.FileSet
	version string
	usedAt  int64
}

// read returns a workspace's files, as they were when it had the given log or later.
func (c *fileCache) read(ctx context.Context, q querier, workspaceID, log string) (sandbox.FileSet, error) {
	if log == "" { // It has never had a file.
		return sandbox.FileSet{}, nil
	}
	c.mu.Lock()
	list := c.lists[workspaceID]
	c.mu.Unlock()
	var err error
	if list.version != latestVersion(log) {
		list, err = list.updated(ctx, q, workspaceID, log)
	}
	if err == nil {
		c.put(workspaceID, list)
	}
	return list.files, err
}

// readLocked is read for a transaction that has locked the workspace.
func (c *fileCache) readLocked(t *tx, workspaceID string) (sandbox.FileSet, error) {
	var log string
	if err := t.scan(`SELECT file_log FROM workspaces WHERE id = $1`, args{workspaceID}, &log); err != nil {
		return sandbox.FileSet{}, err
	}
	return c.read(t.ctx, t.conn, workspaceID, log)
}

func (l fileList) updated(ctx context.Context, q querier, workspaceID, log string) (fileList, error) {
	if names, found := changedSince(log, l.version); found {
		files, version, err := readFiles(ctx, q, workspaceID, names)
		if err != nil || version == latestVersion(log) { // If not, other names have changed since the log was read.
			return fileList{files: l.files.With(names, files), version: version}, err
		}
	}
	files, version, err := readFiles(ctx, q, workspaceID, nil)
	all := sandbox.NewFileSet(files...)
	if l.files.Root() != nil {
		all = l.files.With(l.files.Diff(all)) // This keeps the nodes that are encoded already.
	}
	return fileList{files: all, version: version}, err
}

func (c *fileCache) put(workspaceID string, list fileList) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lists == nil {
		c.lists = map[string]fileList{}
	}
	c.drop(workspaceID)
	c.clock++
	list.usedAt = c.clock
	c.lists[workspaceID] = list
	for c.weight += list.weight(); c.weight > maxCachedFiles && len(c.lists) > 1; {
		oldest, at := workspaceID, list.usedAt
		for id, other := range c.lists {
			if other.usedAt < at {
				oldest, at = id, other.usedAt
			}
		}
		c.drop(oldest)
	}
}

func (c *fileCache) drop(workspaceID string) {
	if list, ok := c.lists[workspaceID]; ok {
		c.weight -= list.weight()
		delete(c.lists, workspaceID)
	}
}

func (l fileList) weight() int { return workspaceWeight + l.files.Totals().All }
