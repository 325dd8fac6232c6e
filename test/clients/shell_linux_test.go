package clients

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"sandchain/test/servertest"
)

// console is a pseudo-terminal with a command running on it.
type console struct {
	t                *testing.T
	cmd              *exec.Cmd
	keyboard, device *os.File
	modes            unix.Termios // as they were before the command

	mu     sync.Mutex
	screen strings.Builder
}

func openConsole(t *testing.T, s *servertest.Server, args ...string) *console {
	c := &console{t: t, cmd: command(t, s, args...)}
	fd := must(unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0))(t)
	check(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	c.device = must(os.OpenFile(fmt.Sprint("/dev/pts/", must(unix.IoctlGetUint32(fd, unix.TIOCGPTN))(t)), os.O_RDWR|unix.O_NOCTTY, 0))(t)
	c.keyboard = os.NewFile(uintptr(fd), "keyboard")
	t.Cleanup(func() {
		c.keyboard.Close()
		c.device.Close()
		if t.Failed() {
			t.Logf("the screen shows %q", c.shown())
		}
	})
	c.resize(33, 111)
	c.modes = c.currentModes()
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = c.device, c.device, c.device
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	check(t, c.cmd.Start())
	go func() { _, _ = io.Copy(c, c.keyboard) }()
	return c
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.screen.Write(p)
}

func (c *console) shown() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.screen.String()
}

func (c *console) currentModes() unix.Termios {
	return *must(unix.IoctlGetTermios(int(c.device.Fd()), unix.TCGETS))(c.t)
}

func (c *console) resize(rows, columns uint16) {
	check(c.t, unix.IoctlSetWinsize(int(c.device.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns}))
}

// press types a byte at a time, once the terminal is raw.
func (c *console) press(keys string) {
	servertest.Eventually(c.t, "the terminal is raw", func() bool { return c.currentModes().Lflag&(unix.ICANON|unix.ECHO|unix.ISIG) == 0 })
	for i := range len(keys) {
		must(c.keyboard.WriteString(keys[i : i+1]))(c.t)
	}
}

func (c *console) await(text string) {
	c.t.Helper()
	servertest.Eventually(c.t, fmt.Sprintf("the screen shows %q", text), func() bool { return strings.Contains(c.shown(), text) })
}

func (c *console) exits(code int) {
	c.t.Helper()
	if _ = c.cmd.Wait(); c.cmd.ProcessState.ExitCode() != code || c.currentModes() != c.modes {
		c.t.Errorf("it ended with %v, and left the terminal as %+v; want %d and %+v", c.cmd.ProcessState, c.currentModes(), code, c.modes)
	}
}

func TestAShell(t *testing.T) {
	s := servertest.Start(t)
	defer s.Verify()
	says(t, s.Run("shell", "w"), 1, "needs a terminal")

	t.Run("keys, size and exit status", func(t *testing.T) {
		c := openConsole(t, s, "shell", "w")
		c.press("stty size\r")
		c.await("33 111\r\n")
		c.press(`bash -c 'trap "stty size" WINCH; trap "echo $((6 * 8))th; exit" INT; echo $((6 * 7))nd; while :; do sleep 0.1; done'` + "\r")
		c.await("42nd")
		c.resize(40, 120)
		c.await("40 120\r\n")
		c.press("\x03")
		c.await("48th")

		c.press("echo $((7 * 7))th; cmp - <(seq 2000) && echo in-$((1 + 1))-order\r")
		c.await("49th")
		for n := range 2000 {
			c.press(fmt.Sprint(n+1, "\r"))
		}
		c.press("\x04")
		c.await("in-2-order")

		c.press(`printf '\e]52;c;eA==\a\e[31mred\e[0m\n'` + "\r")
		if c.await("\x1b[31mred\x1b[0m"); strings.Contains(c.shown(), "\x1b]") {
			t.Error("the program reached the clipboard")
		}
		c.press("exit 7\r")
		c.exits(7)
	})
	t.Run("detach and attach", func(t *testing.T) {
		c := openConsole(t, s, "shell", "w")
		c.press("x=21; echo $((x + 1))nd\r")
		c.await("22nd")
		c.press("\x1d")
		c.exits(0)
		id := must(s.Client.Processes(t.Context(), "w"))(t)[0].ID
		c.await(`sandchain processes attach "w" ` + id)
		s.Pause("w")

		c = openConsole(t, s, "processes", "attach", "w", id)
		c.await("22nd")
		c.press("exit $((x * 2))\r")
		c.exits(42)
	})
	t.Run("closing the terminal ends it", func(t *testing.T) {
		c := openConsole(t, s, "shell", "w")
		c.press("echo $((6 * 7))nd\r")
		c.await("42nd")
		check(t, c.keyboard.Close())
		_ = c.cmd.Wait()
		if left := must(s.Client.Processes(t.Context(), "w"))(t); len(left) != 0 {
			t.Errorf("it left %+v", left)
		}
	})
	t.Run("a program with no terminal cannot control ours", func(t *testing.T) {
		c := openConsole(t, s, "processes", "run", "w", "printf", `\033[2Jé`)
		c.exits(0)
		c.await(`\x1b[2Jé`)
	})
}
