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

const (
	// childName is the name under which this program is started again, to read one file.
	childName = "sandchain-read-document"
	maxMemory = 2 << 30
	// A file is judged by processor time, so that a busy machine does not refuse it. maxTime ends a child that is stuck.
	maxProcessorSeconds = 120
	maxTime             = 10 * time.Minute

	errExhausted = Error("it is damaged, or unpacks past the limit on a reader's memory or time: get a new copy, or split it")
)

// children bounds how many readers run at once. A tenant ingests two files at a time, so it cannot take them all.
var children = make(chan struct{}, 3)

// header is the first value that a child prints. Count values of type Passage follow it.
type header struct {
	Title, Warning string
	Count          int
	Refusal        Error
	Failure        string
}

// A child is diverted here, so that any program which imports this package, a test too, can be one.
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
	if err != nil && !errors.As(err, &h.Refusal) {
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
	case children <- struct{}{}:
		defer func() { <-children }()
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
	// Copying here, and not in the child, tells a full disk from a file that is too large.
	if _, err := io.Copy(out, printed); err != nil {
		cancel()
		_ = cmd.Wait()
		return err
	}
	err = cmd.Wait()
	if _, died := errors.AsType[*exec.ExitError](err); died && ctx.Err() == nil {
		return errExhausted
	}
	return errors.Join(ctx.Err(), err)
}
