//go:build linux

package supervisor

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fsnotify/fsnotify"

	"sandchain/internal/sandbox"
)

// watch sends a zero Change once it is watching a folder, and then each change in it, until ctx ends. It leaves out those
// at or below the history folder, which are the supervisor's own.
func (s *Supervisor) watch(ctx context.Context, folder string, recursive bool, send func(sandbox.Change) error) error {
	history := filepath.Join(s.cfg.Workspace, sandbox.HistoryDir)
	if err := checkFolder(folder); err != nil {
		return err
	}
	resolved, _ := filepath.EvalSymlinks(folder) // /home/user is a link to the working folder.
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
	for err = send(sandbox.Change{}); err == nil; {
		select {
		case <-ctx.Done():
			return nil
		case failure := <-watcher.Errors:
			return sandbox.Conflict.Errorf("changes were missed (%v): list the folder, and watch it again", failure)
		case e := <-watcher.Events:
			if name, _ := filepath.Rel(folder, e.Name); strings.HasPrefix(filepath.Join(resolved, name)+"/", history+"/") {
				continue
			}
			paths := []string{e.Name}
			if info, err := os.Lstat(e.Name); recursive && e.Has(fsnotify.Create) && err == nil && info.IsDir() {
				paths = append(paths, addBelow(e.Name)...)
			}
			kind, _, _ := strings.Cut(strings.ToLower(e.Op.String()), "|")
			for _, path := range paths {
				name, _ := filepath.Rel(folder, path)
				err = send(sandbox.Change{Name: name, Type: kind})
			}
		}
	}
	return err
}
