package document

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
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
	maxTime   = 2 * time.Minute

	errExhausted = Error("it is damaged, or unpacks past the limit on a reader's memory or time: get a new copy, or split it")
)

// children bounds how many readers run at once.
var children = make(chan struct{}, 2)

// verdict is what a child prints.
type verdict struct {
	Document Document
	Refusal  Error
	Failure  string
}

// A child is diverted here, so that any program which imports this package, a test too, can be one.
func init() {
	if len(os.Args) == 3 && os.Args[0] == childName {
		limit, _ := strconv.ParseInt(os.Args[2], 10, 64)
		_ = json.NewEncoder(os.Stdout).Encode(child(formats[os.Args[1]].read, limit))
		os.Exit(0)
	}
}

func child(read reader, limit int64) (v verdict) {
	_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: maxMemory, Max: maxMemory}) // macOS may refuse.
	debug.SetMemoryLimit(maxMemory / 2)
	time.AfterFunc(maxTime, func() { os.Exit(1) }) // It ends even if its parent has died.
	data, err := io.ReadAll(os.Stdin)
	if err == nil {
		v.Document, err = read(context.Background(), data, limit)
	}
	if err != nil && !errors.As(err, &v.Refusal) {
		v.Failure = err.Error()
	}
	return v
}

func readIsolated(ctx context.Context, kind string, data []byte, limit int64) (Document, error) {
	select {
	case children <- struct{}{}:
		defer func() { <-children }()
	case <-ctx.Done():
		return Document{}, ctx.Err()
	}
	self, err := os.Executable()
	if err != nil {
		return Document{}, err
	}
	if runtime.GOOS == "linux" {
		self = "/proc/self/exe" // The file may have been replaced since.
	}
	bounded, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	cmd := exec.CommandContext(bounded, self, kind, strconv.FormatInt(limit, 10))
	cmd.Args[0], cmd.Env, cmd.Stdin = childName, []string{}, bytes.NewReader(data)
	out, err := cmd.Output()
	if _, died := errors.AsType[*exec.ExitError](err); died && ctx.Err() == nil {
		return Document{}, errExhausted
	}
	var v verdict
	if err == nil {
		err = json.Unmarshal(out, &v)
	}
	switch {
	case err != nil:
		return Document{}, errors.Join(ctx.Err(), fmt.Errorf("run the document reader: %w", err))
	case v.Refusal != "":
		return Document{}, v.Refusal
	case v.Failure != "":
		return Document{}, fmt.Errorf("the document reader: %s", v.Failure)
	}
	return v.Document, nil
}
