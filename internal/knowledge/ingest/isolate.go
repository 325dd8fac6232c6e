package ingest

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"
)

// This file parses a document in a child process, so that a damaged or hostile file cannot exhaust the server's memory
// or CPU. The child is this same program: it reads the file on stdin, and writes gob values to stdout.

const (
	// childName is the name under which this program is started again, to read one file.
	childName = "sandchain-read-document"
	maxMemory = 2 << 30
	// The main limit is on CPU time, so that a busy machine does not reject a good file. maxTime ends a child that is
	// stuck.
	maxProcessorSeconds = 120
	maxTime             = 10 * time.Minute

	errResourceLimit = Error("it is damaged, or unpacks past the limit on a reader's memory or time: get a new copy, or split it")
)

// childSlots is a semaphore that limits how many children run at once. A tenant may ingest only two files at a time, so
// it cannot take every slot.
var childSlots = make(chan struct{}, 3)

// header is the first value that a child prints. Count values of type Passage follow it.
type header struct {
	Title, Warning string
	Count          int
	FileError      Error
	Failure        string
}

// init runs the parser and exits if this process was started as a child. Doing so here lets any program that imports
// this package, including a test, act as the child.
func init() {
	if len(os.Args) == 3 && os.Args[0] == childName {
		limit, _ := strconv.ParseInt(os.Args[2], 10, 64)
		name, _ := strconv.Unquote(os.Args[1])
		if child(name, limit) != nil {
			os.Exit(1)
		}
		os.Exit(0)
	}
}

func child(name string, limit int64) error {
	_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: maxMemory, Max: maxMemory}) // macOS may refuse.
	_ = syscall.Setrlimit(syscall.RLIMIT_CPU, &syscall.Rlimit{Cur: maxProcessorSeconds, Max: maxProcessorSeconds})
	runtime.GOMAXPROCS(2) // Or the garbage collector would spend that time on every idle core.
	debug.SetMemoryLimit(maxMemory / 2)
	time.AfterFunc(maxTime, func() { os.Exit(1) }) // It ends even if its parent has died.
	var d Document
	data, err := io.ReadAll(os.Stdin)
	if err == nil {
		d, err = parse(context.Background(), name, data, limit)
	}
	h := header{Title: d.Title, Warning: d.Warning, Count: len(d.Passages)}
	if err != nil && !errors.As(err, &h.FileError) {
		h.Failure = err.Error()
	}
	out := bufio.NewWriter(os.Stdout)
	encoder := gob.NewEncoder(out)
	err = encoder.Encode(h)
	for i := 0; err == nil && i < h.Count; i++ {
		err = encoder.Encode(d.Passages[i])
	}
	return errors.Join(err, out.Flush())
}

// runChild has a child process parse the file in, and copies what it prints to out.
func runChild(ctx context.Context, name string, limit int64, in io.Reader, out io.Writer) error {
	select {
	case childSlots <- struct{}{}:
		defer func() { <-childSlots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if runtime.GOOS == "linux" {
		self = "/proc/self/exe" // The file may have been replaced since.
	}
	bounded, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	// The name is quoted because an argument cannot hold every byte.
	cmd := exec.CommandContext(bounded, self, strconv.Quote(name), strconv.FormatInt(limit, 10))
	cmd.Args[0], cmd.Env, cmd.Stdin = childName, []string{}, in
	printed, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	// The parent writes the output to disk, so that a full disk is not mistaken for a file that is too large.
	if _, err := io.Copy(out, printed); err != nil {
		cancel()
		_ = cmd.Wait()
		return err
	}
	err = cmd.Wait()
	if _, died := errors.AsType[*exec.ExitError](err); died && ctx.Err() == nil {
		return errResourceLimit
	}
	return errors.Join(ctx.Err(), err)
}
