package main

// This file connects a command's standard streams to a process in a workspace, until that ends or the user leaves it.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"unicode/utf8"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

var (
	// errDetached says that the user chose to leave the process running.
	errDetached     = errors.New("detached")
	errOutputClosed = errors.New("cannot print the process's output")
)

// attachment is a command's connection to one process.
type attachment struct {
	*remote
	workspace, id string
	// terminal, if set, is the user's, which then stands in for the process's own. Otherwise input, if set, is sent to the process.
	terminal *os.File
	input    io.Reader
	// signal, if set, is what the process gets when the command is interrupted. It is then killed at a second interrupt,
	// or if its output has nowhere to go.
	signal string
}

// run returns the process's exit status as an exitCode.
func (a attachment) run(ctx context.Context) error {
	following, stop := a.passOnInterrupt(ctx)
	ended, err := a.follow(following)
	unwanted := a.signal != "" && err != nil && (following.Err() != nil || errors.Is(err, errOutputClosed))
	if stop(); unwanted {
		if _, killErr := a.KillProcess(context.WithoutCancel(ctx), a.workspace, a.id); killErr != nil {
			err = killErr
		} else if errors.Is(err, syscall.EPIPE) {
			return exitBrokenPipe
		} else {
			return err
		}
	}
	if err != nil {
		a.notef("The process was left running. To go back to it: sandchain processes attach %q %s", a.workspace, a.id)
		if errors.Is(err, errDetached) {
			return nil
		}
		return err
	}
	if a.json {
		if err := printSafeJSON(a.stdout, ended); err != nil {
			return err
		}
	} else if ended.Result.Reason != "" && ended.Result.Limit != "output" { // That limit cuts only what is on record.
		a.notef("sandchain: %s", describeStatus(*ended.Result))
	}
	return exitCodeOf(*ended.Result)
}

// passOnInterrupt sends the process a.signal when ctx ends, and returns a context that ends at the next interrupt. With no
// a.signal, that context ends with ctx.
func (a attachment) passOnInterrupt(ctx context.Context) (_ context.Context, stop func()) {
	if a.signal == "" {
		return ctx, func() {}
	}
	following, cancel := context.WithCancel(context.WithoutCancel(ctx))
	// While SIGPIPE is caught, a closed pipe is an error from Write, and does not end the command before it can kill the process.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	stopWaiting := context.AfterFunc(ctx, func() {
		defer cancel()
		again, stopNotifying := signal.NotifyContext(following, os.Interrupt, syscall.SIGTERM)
		defer stopNotifying()
		if err := a.SignalProcess(again, a.workspace, a.id, a.signal); err == nil || hasStatus(err, http.StatusConflict) {
			<-again.Done()
		}
	})
	return following, func() {
		stopWaiting()
		cancel()
		signal.Stop(brokenPipe)
	}
}

// follow passes input and output along until the process has ended.
func (a attachment) follow(ctx context.Context) (client.Process, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	streams := map[string]io.Writer{"stdout": processOutput(a.stdout), "stderr": processOutput(a.stderr)}
	if a.terminal != nil {
		restore, err := a.useTerminal(ctx, fail)
		if err != nil {
			return client.Process{}, err
		}
		defer restore()
		streams["stdout"] = &screenFilter{w: a.stdout}
	} else if a.input != nil {
		go a.sendInput(ctx, fail)
	}
	var next int64
	ended, err := a.FollowProcess(ctx, a.workspace, a.id, 0, func(piece event.ProcessOutput) error {
		if a.json || streams[piece.Stream] == nil {
			return nil
		}
		if piece.Offset > next {
			fmt.Fprintf(a.stderr, "sandchain: %d bytes of output are left out, as the sandbox keeps only the latest\r\n", piece.Offset-next)
		}
		next = piece.Offset + int64(len(piece.Data))
		if _, err := streams[piece.Stream].Write(piece.Data); err != nil {
			return fmt.Errorf("%w: %w", errOutputClosed, err)
		}
		return nil
	})
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return ended, err
}

// sendInput copies the command's input to the process, and closes the process's own at its end.
func (a attachment) sendInput(ctx context.Context, fail func(error)) {
	buffer := make([]byte, 256<<10)
	for {
		n, err := a.input.Read(buffer)
		if err != nil && err != io.EOF {
			fail(fmt.Errorf("read the input: %w", err))
			return
		}
		if !a.write(ctx, buffer[:n], err == io.EOF, fail) || err == io.EOF {
			return
		}
	}
}

// write reports whether the process can take more. As with a pipe, it is no failure that the process has stopped reading.
func (a attachment) write(ctx context.Context, data []byte, last bool, fail func(error)) bool {
	err := a.WriteProcess(ctx, a.workspace, a.id, data, last)
	if err != nil && !hasStatus(err, http.StatusConflict) {
		fail(fmt.Errorf("some input may not have reached the process: %w", err))
	}
	return err == nil
}

// processOutput gives a file or a pipe a process's exact bytes, and a terminal text that cannot control it.
func processOutput(w io.Writer) io.Writer {
	if asTerminal(w) == nil {
		return w
	}
	return &escapingWriter{w: w}
}

// escapingWriter applies safeOutput to text that may be cut inside a character.
type escapingWriter struct {
	w       io.Writer
	partial []byte
}

func (e *escapingWriter) Write(p []byte) (int, error) {
	text := append(e.partial, p...)
	whole := len(text)
	for i := max(0, len(text)-utf8.UTFMax); i < len(text) && whole == len(text); i++ {
		if !utf8.FullRune(text[i:]) {
			whole = i
		}
	}
	e.partial = text[whole:]
	_, err := io.WriteString(e.w, safeOutput(string(text[:whole])))
	return len(p), err
}
