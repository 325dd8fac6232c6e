// Package filelock takes locks that the kernel drops when their process ends, however it ends.
package filelock

import (
	"errors"
	"os"
	"syscall"
)

// ErrHeld means that another holds the lock.
var ErrHeld = errors.New("the lock is held")

// Wait locks an existing file or folder, waiting for it if need be.
func Wait(path string) (unlock func(), err error) {
	return lock(path, os.O_RDONLY, syscall.LOCK_EX)
}

// Try locks a file, which is made if it is missing, or returns ErrHeld.
func Try(path string) (unlock func(), err error) {
	return lock(path, os.O_RDONLY|os.O_CREATE, syscall.LOCK_EX|syscall.LOCK_NB)
}

func lock(path string, flags, how int) (func(), error) {
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = syscall.Flock(int(file.Fd()), how)
	}
	if err == nil {
		return func() { _ = file.Close() }, nil
	}
	if _ = file.Close(); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrHeld
	}
	return nil, &os.PathError{Op: "lock", Path: path, Err: err}
}
