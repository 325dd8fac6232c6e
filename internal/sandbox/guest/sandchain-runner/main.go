//go:build linux

// Command sandchain-runner is process 1 of a sandbox. It keeps a Python waiting, and runs what the host sends.
package main

import (
	"flag"
	"fmt"
	"net"
	"os"
	"runtime"

	"sandchain/internal/sandbox/client"
	"sandchain/internal/sandbox/guest/gate"
	"sandchain/internal/sandbox/guest/supervisor"
)

func main() {
	listen := flag.String("listen", "", "serve on this TCP `address` instead of standard input and output")
	pod := flag.String("pod", "", "with -listen, the `name` of this pod")
	claimKey := flag.String("claim-key", "", "with -listen, the public `key` that claims are signed with")
	shareHeap := flag.Bool("share-heap", false, "import all that the image lists, and have the host keep Python's heap in a file")
	flag.Parse()
	if err := run(*listen, *pod, *claimKey, *shareHeap); err != nil {
		fmt.Fprintln(os.Stderr, "sandchain-runner:", err)
		os.Exit(1)
	}
}

func run(address, pod, claimKey string, shareHeap bool) error {
	runtime.GOMAXPROCS(1) // With more, each goroutine that wakes another wakes a thread too, which is slow in gVisor.
	s, err := supervisor.Start(supervisor.Config{Workspace: "/workspace", Home: "/home/sandbox", Path: os.Getenv("PATH"), ShareHeap: shareHeap})
	if err != nil {
		return err
	}
	if address == "" {
		fmt.Fprint(os.Stderr, client.ReadyLine)
		return s.ServeStdio()
	}
	listener, err := net.Listen("tcp", address)
	if err == nil {
		listener, err = gate.NewListener(listener, pod, claimKey)
	}
	if err != nil {
		return err
	}
	fmt.Fprint(os.Stderr, client.ReadyLine)
	return s.ServeListener(listener)
}
