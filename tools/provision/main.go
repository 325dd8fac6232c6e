// Command provision builds bin/runtime, which holds gVisor and each image's root file system, from the lock files in
// runtime/. It can also regenerate those lock files. The Makefile runs it.
//
// Each part is built in a scratch folder and moved into place. Only then is a digest of its inputs saved, in a stamp
// file. So an interrupted build is never taken for a finished one, and a changed lock file causes a rebuild.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := provision(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func provision(ctx context.Context, args []string) error {
	if len(args) < 3 || (args[0] != "build" && args[0] != "lock") {
		return errors.New("usage: provision build|lock SOURCE_DIR RUNTIME_DIR [IMAGE...]")
	}
	if runtime.GOOS != "linux" {
		return errors.New("gVisor runs only on Linux: use a Linux machine or a cluster. make client builds the commands that talk to one")
	}
	source, err := filepath.Abs(args[1])
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(args[2])
	if err != nil {
		return err
	}
	b := Builder{Source: source, Dir: dir, Progress: os.Stderr}
	if args[0] == "lock" {
		return b.Lock(ctx, args[3:]...)
	}
	return b.Build(ctx, args[3:]...)
}
