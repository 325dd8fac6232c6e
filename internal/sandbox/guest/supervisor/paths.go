//go:build linux

// This file reads and changes files by their paths, wherever the sandbox's user may.

package supervisor

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// absolute returns a path as it is if it is absolute, and otherwise below dir.
func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func (s *Supervisor) answerAboutFiles(stream *wire.Stream, call wire.Call) (err error) {
	path := absolute(s.cfg.Workspace, call.Path)
	var reply any
	switch call.Op {
	case wire.OpRead:
		return refuseFile(stream, sendFile(stream, path, s.limits.FileBytes))
	case wire.OpWatch:
		return refuseFile(stream, s.watch(untilClosed(stream), path, call.Recursive, func(c sandbox.Change) error { return stream.Reply(c, nil) }))
	case wire.OpStartWatcher:
		err = s.startWatcher(call.ID, path, call.Recursive)
	case wire.OpTakeChanges:
		reply, err = s.watchers.take(call.ID)
	case wire.OpEndWatcher:
		err = s.watchers.end(call.ID)
	case wire.OpList:
		reply, err = sandbox.Entry{}, list(stream, path, call.Depth)
	case wire.OpRemove:
		if _, err = os.Lstat(path); err == nil {
			err = os.RemoveAll(path)
		}
	default:
		if path, err = s.change(stream, call, path); err == nil {
			reply, err = describe(path)
		}
	}
	if err != nil {
		return refuseFile(stream, err)
	}
	return stream.Reply(reply, nil)
}

// change does an operation whose reply describes a file, and returns that file's path.
func (s *Supervisor) change(stream *wire.Stream, call wire.Call, path string) (string, error) {
	switch call.Op {
	case wire.OpStat:
		return path, nil
	case wire.OpWrite:
		return path, receiveFile(stream, path, call.Size)
	case wire.OpSetAttributes:
		return path, setAttributes(path, call.Attributes)
	case wire.OpMakeFolder:
		return path, cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.Mkdir(path, 0o755))
	case wire.OpMove:
		to := absolute(s.cfg.Workspace, call.To)
		return to, s.move(path, to)
	}
	return "", fmt.Errorf("%q is not an operation", call.Op)
}

// fileErrors gives the cause and the remedy of the errors that a user can mend. Any other is sandbox.Invalid.
var fileErrors = map[syscall.Errno]sandbox.Refusal{
	unix.ENOENT:    {Cause: sandbox.NotFound, Reason: "list its folder to see what is there"},
	unix.EEXIST:    {Cause: sandbox.Exists, Reason: "choose another path, or remove that first"},
	unix.ENOTEMPTY: {Cause: sandbox.Exists, Reason: "choose another path, or remove that first"},
	unix.EACCES:    {Cause: sandbox.Denied, Reason: "change its mode, or choose another path"},
	unix.EPERM:     {Cause: sandbox.Denied, Reason: "choose another path"},
	unix.EROFS:     {Cause: sandbox.Denied, Reason: "only the working folder, the home folder, /tmp and /dev/shm can be changed"},
	unix.ENOSPC:    {Cause: sandbox.NoSpace, Reason: "remove some files (SANDCHAIN_MAX_WORKSPACE sets the limit)"},
}

// refuseFile tells the host of an error, if there is one.
func refuseFile(stream *wire.Stream, err error) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	switch known, mendable := fileErrors[errno]; {
	case err == nil:
		return nil
	case mendable:
		err = known.Cause.Errorf("%.500v: %s", err, known.Reason)
	case ok:
		err = sandbox.Invalid.Errorf("%.500v: check the path", err)
	}
	return stream.Refuse(err)
}

func describe(path string) (sandbox.Entry, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return sandbox.Entry{}, err
	}
	e := sandbox.Entry{
		Path: path, Type: typeOf(info), Size: info.Size(), Mode: uint32(info.Mode().Perm()), Modified: sandbox.ModTime(info.ModTime().UnixNano()),
		UID: info.Sys().(*syscall.Stat_t).Uid,
	}
	if e.Type != "link" {
		e.Attributes = readAttributes(path)
		return e, nil
	}
	if target, err := os.Stat(path); err == nil {
		e.TargetType = typeOf(target)
	}
	e.Target, err = os.Readlink(path)
	return e, err
}

func typeOf(info fs.FileInfo) string {
	switch info.Mode().Type() {
	case 0:
		return "file"
	case fs.ModeDir:
		return "folder"
	case fs.ModeSymlink:
		return "link"
	}
	return "other"
}

// list sends what is below a folder. It follows a link to that folder, and none inside it.
func list(stream *wire.Stream, folder string, depth int) error {
	left := sandbox.MaxEntries + 1 // The host refuses the list at that one.
	return fs.WalkDir(os.DirFS(folder), ".", func(name string, found fs.DirEntry, err error) error {
		if name == "." {
			return cmp.Or(checkFolder(folder), err)
		}
		e, statErr := describe(filepath.Join(folder, name))
		if err != nil || statErr != nil {
			return nil //nolint:nilerr // It is unreadable, or has just been removed.
		}
		if left--; left < 0 {
			return fs.SkipAll
		}
		if err := stream.Reply(e, nil); err != nil || !found.IsDir() || strings.Count(name, "/")+1 < depth {
			return err
		}
		return fs.SkipDir
	})
}

func checkFolder(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return sandbox.Invalid.Errorf("%.500q is not a folder: name the folder that holds it", path)
	}
	return err
}

// openPath opens a regular file. It refuses those below /proc/1, which are the supervisor's own.
func openPath(path string, flags int) (*os.File, error) {
	if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && strings.HasPrefix(folder+"/", "/proc/1/") {
		return nil, &fs.PathError{Op: "open", Path: path, Err: unix.EPERM}
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, sandbox.Invalid.Errorf("%.500q is not a regular file: list a folder, and use a process for a pipe or a device", path)
	}
	return os.OpenFile(path, flags|unix.O_NONBLOCK, 0o644)
}

func sendFile(stream *wire.Stream, path string, limit int64) error {
	file, err := openPath(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	size, content := info.Size(), io.Reader(file)
	if size == 0 { // A file in /proc has no size until it is read.
		data, err := io.ReadAll(io.LimitReader(file, wire.MaxReplyBytes))
		if err != nil {
			return err
		}
		size, content = int64(len(data)), bytes.NewReader(data)
	}
	if err := stream.Reply(size, nil); err != nil || size > limit {
		return err
	}
	if stream.SendBody(content, size) != nil {
		return sandbox.Conflict.Errorf("%.500q shrank while it was read: read it again", path)
	}
	return nil
}

// receiveFile writes a file in place, so that it keeps its mode and its links. It first makes sure that the bytes will fit.
func receiveFile(stream *wire.Stream, path string, size int64) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	var (
		disk unix.Statfs_t
		old  unix.Stat_t
	)
	if _ = unix.Stat(path, &old); unix.Statfs(filepath.Dir(path), &disk) == nil && disk.Type == unix.TMPFS_MAGIC && size > old.Size+int64(disk.Bavail)*disk.Bsize {
		return &fs.PathError{Op: "write", Path: path, Err: unix.ENOSPC}
	}
	file, err := openPath(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_ = stream.Reply(nil, nil) // Reading the body finds a broken stream too.
	body := stream.Body(size)
	_, err = io.Copy(file, body)
	_, _ = io.Copy(io.Discard, body)
	return cmp.Or(err, file.Close())
}

// move leaves a move from one file system to another to the image's mv.
func (s *Supervisor) move(from, to string) error {
	if _, err := os.Lstat(from); err != nil {
		return err
	}
	err, l := cmp.Or(os.MkdirAll(filepath.Dir(to), 0o755), os.Rename(from, to)), s.kernels.launcher
	if !errors.Is(err, unix.EXDEV) {
		return err
	}
	exited := make(chan syscall.WaitStatus, 1)
	attr := &syscall.ProcAttr{Files: []uintptr{l.null.Fd(), l.null.Fd(), l.null.Fd()}}
	if _, err := l.reaper.spawn(l.find("mv"), []string{"mv", "-fT", from, to}, attr, func(status syscall.WaitStatus) { exited <- status }); err != nil || <-exited != 0 {
		return sandbox.Conflict.Errorf("%.200q could not be moved to another file system: check that it may be removed, and that there is space for it", from)
	}
	return nil
}
