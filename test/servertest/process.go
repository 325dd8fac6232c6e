package servertest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// Timeout only keeps a broken test from hanging.
const Timeout = 3 * time.Minute

// Process is a running server, or one role.
type Process struct {
	// URL is where it listens.
	URL string
	Cmd *exec.Cmd

	t      testing.TB
	exited chan struct{}
	mu     sync.Mutex
	log    bytes.Buffer
}

var listening = regexp.MustCompile(`(?:serving on http://|"msg":"(?:serving|answering 503 [^"]*)".*"address":")([\d.]+:\d+)`)

// Launch starts cmd and waits until it listens. When the test ends it is interrupted, if it still runs.
func Launch(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Cmd: cmd, t: t, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = (*logWriter)(p), (*logWriter)(p)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Stop(os.Interrupt)
		if log := p.Log(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			t.Errorf("%v failed:\n%s", cmd.Args[1:], log)
		} else if t.Failed() {
			t.Logf("%v printed:\n%s", cmd.Args[1:], log[max(0, len(log)-8000):])
		}
	})
	Eventually(t, "the server listens", func() bool {
		select {
		case <-p.exited:
			t.Fatalf("%v ended at its start", cmd.Args[1:])
		default:
		}
		if match := listening.FindStringSubmatch(p.Log()); match != nil {
			p.URL = "http://" + match[1]
		}
		return p.URL != ""
	})
	return p
}

type logWriter Process

func (w *logWriter) Write(b []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(b)
}

// Log returns all that the process has printed.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// Stop sends a signal, waits for the process to end, and returns its exit code.
func (p *Process) Stop(signal os.Signal) int {
	_ = p.Cmd.Process.Signal(signal)
	select {
	case <-p.exited:
	case <-time.After(Timeout):
		p.t.Errorf("%v did not end after %v", p.Cmd.Args[1:], signal)
		_ = p.Cmd.Process.Kill()
		<-p.exited
	}
	return p.Cmd.ProcessState.ExitCode()
}

// Mentioning lists the processes whose command line holds text.
func Mentioning(text string) (found []string) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range lines {
		if line, _ := os.ReadFile(path); strings.Contains(string(line), text) {
			found = append(found, string(line))
		}
	}
	return found
}

// Eventually waits until holds returns true.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Timeout); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
