package main

// This file connects a command's standard streams to a process in a workspace, until that ends or the user leaves it.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"unicode/utf8"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

// errDetached says that the user chose to leave the process running.
var errDetached = errors.New("detached")

// attachment is a command's connection to one process.
type attachment struct {
	*remote
	workspace, id string
	// terminal, if set, is the user's, which then stands in for the process's own. Otherwise input, if set, is sent to the process.
	terminal *os.File
	input    io.Reader
	// signal, if set, is what the process gets when the command is interrupted. If that does not end it, it is killed.
	signal string
}

// run returns the process's exit status as an exitCode.
func (a attachment) run(ctx context.Context) error {
	following := ctx
	if a.signal != "" {
		patient, cancel := withGrace(ctx)
		defer cancel()
		defer context.AfterFunc(ctx, func() { _ = a.SignalProcess(patient, a.workspace, a.id, a.signal) })() // It is killed if this fails.
		following = patient
	}
	ended, err := a.follow(following)
	if err != nil && a.signal != "" && ctx.Err() != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelWait)
		defer cancel()
		ended, err = a.KillProcess(ctx, a.workspace, a.id)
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
	} else if ended.Result.Reason != "" {
		a.notef("sandchain: %s", describeStatus(*ended.Result))
	}
	return exitCodeOf(*ended.Result)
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
	ended, err := a.FollowProcess(ctx, a.workspace, a.id, 0, func(piece event.ProcessOutput) (err error) {
		if a.json || streams[piece.Stream] == nil {
			return nil
		}
		if piece.Offset > next {
			fmt.Fprintf(a.stderr, "sandchain: %d bytes of output are left out, as the sandbox keeps only the latest\r\n", piece.Offset-next)
		}
		next = piece.Offset + int64(len(piece.Data))
		_, err = streams[piece.Stream].Write(piece.Data)
		return err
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
