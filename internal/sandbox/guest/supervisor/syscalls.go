//go:build linux

// This file makes the system calls of a short execution without telling Go's scheduler, which is safe because none of them
// waits. An ordinary call wakes the scheduler's monitor thread, which then polls with dozens of calls of its own, and in
// gVisor each call is costly.

package supervisor

import (
	"errors"
	"io"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func callResult(n, _ uintptr, errno syscall.Errno) (int, error) {
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// rawTransfer reads or writes, as call says, on a descriptor that does not block.
func rawTransfer(call uintptr, fd int, p []byte) (n int, err error) {
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		n, err = callResult(unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p))))
	}
	return n, err
}

// cString ends an absolute path with a NUL. Calls that take a folder beside it ignore that folder.
func cString(path string) *byte { return &append([]byte(path), 0)[0] }

func rawOpen(path string, flags int) (fd int, err error) {
	return callResult(unix.RawSyscall6(unix.SYS_OPENAT, 0, uintptr(unsafe.Pointer(cString(path))), uintptr(flags|unix.O_CLOEXEC), 0o644, 0, 0))
}

func rawClose(fd int) { _, _, _ = unix.RawSyscall(unix.SYS_CLOSE, uintptr(fd), 0, 0) }

func rawUnlink(path string) {
	_, _, _ = unix.RawSyscall(unix.SYS_UNLINKAT, 0, uintptr(unsafe.Pointer(cString(path))), 0)
}

func rawMkdir(path string) error {
	_, err := callResult(unix.RawSyscall(unix.SYS_MKDIRAT, 0, uintptr(unsafe.Pointer(cString(path))), 0o755))
	return err
}

func rawLstat(path string) (st unix.Statx_t, err error) {
	_, err = callResult(unix.RawSyscall6(unix.SYS_STATX, 0, uintptr(unsafe.Pointer(cString(path))), unix.AT_SYMLINK_NOFOLLOW,
		unix.STATX_BASIC_STATS, uintptr(unsafe.Pointer(&st)), 0))
	return st, err
}

func rawStatfs(path string) (fs unix.Statfs_t, err error) {
	_, err = callResult(unix.RawSyscall(unix.SYS_STATFS, uintptr(unsafe.Pointer(cString(path))), uintptr(unsafe.Pointer(&fs)), 0))
	return fs, err
}

// polledFile is a file whose reads and writes wait only in Go's poller. They end when it is closed.
type polledFile struct {
	io.Closer
	raw syscall.RawConn
}

func newPolledFile(fd int) (polledFile, error) {
	file, err := pollable(fd)
	if err != nil {
		return polledFile{}, err
	}
	raw, err := file.SyscallConn()
	return polledFile{file, raw}, err
}

func (f polledFile) Read(p []byte) (int, error) {
	n, err := f.transfer(f.raw.Read, unix.SYS_READ, p)
	if n == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

func (f polledFile) Write(p []byte) (written int, err error) {
	for n := 0; written < len(p) && err == nil; written += n {
		n, err = f.transfer(f.raw.Write, unix.SYS_WRITE, p[written:])
	}
	return written, err
}

func (polledFile) transfer(whenReady func(func(uintptr) bool) error, call uintptr, p []byte) (n int, err error) {
	if whenReady(func(fd uintptr) bool {
		n, err = rawTransfer(call, int(fd), p)
		return !errors.Is(err, unix.EAGAIN)
	}) != nil {
		return 0, os.ErrClosed
	}
	return n, err
}
