package main

// This file lends the user's terminal to a process in a workspace: its keys, its size and its screen.

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"sandchain/pkg/event"
)

const (
	// detachKey is Ctrl-].
	detachKey = 0x1d
	// resetScreen undoes what a program may have left on: colours, a hidden cursor, marked pastes, and reports of the mouse and of focus.
	resetScreen = "\x1b[0m\x1b[?25h\x1b[?2004l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l"
)

// asTerminal returns nil unless a stream is a terminal.
func asTerminal(stream any) *os.File {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// localTerminal returns a command's input, if both that and its output are terminals.
func localTerminal(cmd *cobra.Command) *os.File {
	if asTerminal(cmd.OutOrStdout()) == nil {
		return nil
	}
	return asTerminal(cmd.InOrStdin())
}

func sizeOf(terminal *os.File) event.TerminalSize {
	if columns, rows, _ := term.GetSize(int(terminal.Fd())); columns > 0 && rows > 0 {
		return event.TerminalSize{Columns: columns, Rows: rows}
	}
	return event.TerminalSize{Columns: 80, Rows: 24}
}

// useTerminal puts the user's terminal in raw mode, and passes on its keys and its size until ctx ends.
func (a attachment) useTerminal(ctx context.Context, fail func(error)) (restore func(), err error) {
	fd := int(a.terminal.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return nil, fmt.Errorf("put the terminal in raw mode: %w", err)
	}
	// Keys are read ahead of the requests, so that Ctrl-] works while the server does not answer.
	typed := make(chan []byte, 4096)
	go func() {
		defer close(typed)
		if readKeys(a.terminal, typed) {
			time.AfterFunc(time.Second, func() { fail(errDetached) })
			typed <- nil
		}
	}()
	go a.sendKeys(ctx, typed, fail)
	return func() {
		fmt.Fprint(a.stdout, resetScreen)
		_ = term.Restore(fd, before) // The terminal may be gone.
	}, nil
}

// readKeys sends what is typed until the terminal is closed, or the user detaches.
func readKeys(terminal io.Reader, typed chan<- []byte) (detached bool) {
	buffer := make([]byte, 4096)
	for {
		n, err := terminal.Read(buffer)
		keys, _, detached := bytes.Cut(buffer[:n], []byte{detachKey})
		if len(keys) > 0 {
			typed <- bytes.Clone(keys)
		}
		if detached || err != nil {
			return detached
		}
	}
}

// sendKeys makes one request at a time, which keeps the keys in order. Those typed meanwhile go together in the next. A nil
// from typed says that the user has detached.
func (a attachment) sendKeys(ctx context.Context, typed <-chan []byte, fail func(error)) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	var (
		sent     event.TerminalSize
		keys     []byte
		detached bool
		open     bool
	)
	for {
		// The size is read before any keys are sent, as its signal may come after keys that were typed later.
		if size := sizeOf(a.terminal); size != sent && a.ResizeTerminal(ctx, a.workspace, a.id, size) == nil {
			sent = size
		}
		if len(keys) > 0 && !a.write(ctx, keys, false, fail) {
			return
		}
		if keys = nil; detached {
			fail(errDetached)
		}
		select {
		case <-ctx.Done():
			return
		case <-resized:
		case keys, open = <-typed:
			if !open {
				return
			}
			for detached = keys == nil; !detached && len(typed) > 0; {
				more := <-typed
				keys, detached = append(keys, more...), more == nil
			}
		}
	}
}

// screenFilter passes on what draws on a terminal's screen. It drops control strings (OSC, DCS, SOS, PM and APC), with which an
// untrusted program could use the clipboard, set the title or send a file, and the C1 controls, some of which begin them too.
type screenFilter struct {
	w io.Writer
	// held is an ESC, or the first byte of what may be a C1 control in UTF-8, whose meaning depends on the next.
	held     byte
	inString bool
}

func (f *screenFilter) Write(p []byte) (int, error) {
	const esc, c1Lead = 0x1b, 0xc2
	shown := make([]byte, 0, len(p)+1)
	for _, b := range p {
		held := f.held
		f.held = 0
		switch {
		case b == esc:
			f.held, f.inString = b, false
		case f.inString: // A string that never ends hides no more than a line.
			f.inString = b != '\a' && b != '\n'
		case b == c1Lead:
			f.held = b
		case held == esc && bytes.IndexByte([]byte("]PX^_k"), b) >= 0: // ESC k sets a title in screen and tmux.
			f.inString = true
		case held == esc && b == '\\', held == c1Lead && b >= 0x80 && b < 0xa0:
		case held == esc && b >= ' ' && b < 0x7f, held == c1Lead && b >= 0xa0 && b < 0xc0:
			shown = append(shown, held, b)
		default:
			shown = append(shown, b)
		}
	}
	_, err := f.w.Write(shown)
	return len(p), err
}
