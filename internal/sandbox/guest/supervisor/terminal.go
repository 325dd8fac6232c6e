//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"sandchain/pkg/event"
)

// endOfFile is Ctrl-D, which ends a terminal's input.
const endOfFile = 4

// openTerminal returns the two ends of a new pseudo-terminal: the supervisor's, and the device that a process uses.
func openTerminal(size event.TerminalSize) (ours, device *os.File, err error) {
	if ours, err = os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK, 0); err != nil {
		return nil, nil, err
	}
	var number uint32
	err = withDescriptor(ours, func(fd int) (err error) {
		number, err = unix.IoctlGetUint32(fd, unix.TIOCGPTN)
		return errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	})
	if err = errors.Join(err, resizeTerminal(ours, size)); err == nil {
		device, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	return ours, device, err
}

func resizeTerminal(terminal *os.File, size event.TerminalSize) error {
	return withDescriptor(terminal, func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: uint16(size.Rows), Col: uint16(size.Columns)})
	})
}

// withDescriptor calls use with a file's descriptor. Unlike File.Fd, it leaves the file's deadlines working.
func withDescriptor(file *os.File, use func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	if controlErr := raw.Control(func(fd uintptr) { err = use(int(fd)) }); controlErr != nil {
		return controlErr
	}
	return err
}
