//go:build linux

package supervisor

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fsnotify/fsnotify"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// watch sends the changes in a folder, until the host (the Sandchain server) closes the stream. It leaves out those at or
// below history, which are the supervisor's own.
func watch(stream *wire.Stream, folder, history string, recursive bool) error {
	if err := checkFolder(folder); err != nil {
		return err
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer func() { _ = watcher.Close() }()
	if err := watcher.Add(folder); err != nil {
		return err
	}
	// addBelow watches the folders below one. It returns all that they hold, which may have been made before the watch began.
	addBelow := func(top string) (found []string) {
		_ = fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = watcher.Add(filepath.Join(top, name)) // It may have just been removed.
			}
			if err == nil && name != "." {
				found = append(found, filepath.Join(top, name))
			}
			return nil
		})
		return found
	}
	if recursive {
		addBelow(folder)
	}
	closed := untilClosed(stream)
	for err = stream.Reply(sandbox.Change{}, nil); err == nil; {
		select {
		case <-closed.Done():
			return nil
		case failure := <-watcher.Errors:
			return sandbox.Conflict.Errorf("changes were missed (%v): list the folder, and watch it again", failure)
		case e := <-watcher.Events:
			if strings.HasPrefix(e.Name+"/", history+"/") {
				continue
			}
			paths := []string{e.Name}
			if info, err := os.Lstat(e.Name); recursive && e.Has(fsnotify.Create) && err == nil && info.IsDir() {
				paths = append(paths, addBelow(e.Name)...)
			}
			kind, _, _ := strings.Cut(strings.ToLower(e.Op.String()), "|")
			for _, path := range paths {
				name, _ := filepath.Rel(folder, path)
				err = stream.Reply(sandbox.Change{Name: name, Type: kind}, nil)
			}
		}
	}
	return err
}
