package clients

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"sandchain/pkg/client"
	"sandchain/test/servertest"
)

// says fails the test unless a command has the exit status, and prints all the words.
func says(t *testing.T, out servertest.Output, code int, words ...string) {
	t.Helper()
	for _, word := range append(words, "") {
		if out.Code != code || !strings.Contains(out.Stdout+out.Stderr, word) {
			t.Errorf("want exit %d and %q, got %+v", code, words, out)
			return
		}
	}
}

// command prepares a client command, which is killed if it hangs.
func command(t *testing.T, s *servertest.Server, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), servertest.Timeout)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, servertest.Binary(t), args...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"SANDCHAIN_SERVER=" + s.URL}
	return cmd
}

func TestTheWorkspaceCommands(t *testing.T) {
	s := servertest.Start(t)
	defer s.Verify()
	says(t, s.Run("workspaces", "show", "w"), 1, "there is no workspace")
	says(t, s.Run("workspaces", "fork", "w"), 1, "WORKSPACE COPY")
	says(t, s.Run("workspaces", "paws", "w"), 1, "unknown command")
	says(t, s.Run("workspaces", "set", "w", "-e", "A=1", "-e", "B=2", "--label", "team=x", "--memory-mb", "512"), 0, "stopped", "A, B", "team=x", "512 MiB")
	set := servertest.As[client.WorkspaceDetails](t, s.Run("workspaces", "set", "w", "-e", "C=3", "--unset-env", "A", "--json").Stdout)
	if encode(set.Env) != `{"B":"2","C":"3"}` || set.Labels["team"] != "x" || set.MemoryMB != 512 {
		t.Errorf("a second set left %+v", set)
	}

	s.Exec("w", "x = 42")
	s.Put("w", "a.txt", "hello")
	serveEcho(s.User, "w")
	says(t, s.Run("workspaces", "pause", "w"), 0, "paused")
	says(t, s.Run("workspaces", "fork", "w", "copy"), 0, "name:        copy", "forked from: w")
	says(t, s.Run("workspaces", "fork", "w", "copy"), 1, "already")
	says(t, s.Run("workspaces", "resume", "copy"), 0, "running")
	if got := s.Exec("copy", "x"); got.Stdout != "42\n" {
		t.Errorf("%+v", got)
	}
	link := strings.TrimSpace(s.Run("workspaces", "link", "copy", "8000").Stdout)
	if got := s.Get(strings.TrimPrefix(link, s.URL) + "page"); got != "hello GET /page " {
		t.Errorf("%s gave %q", link, got)
	}
	says(t, s.Run("workspaces", "link", "copy", "http"), 1, "not a port")
	says(t, s.Run("workspaces", "pause", "copy", "--no-memory"), 0, "stopped", "state reset:")
	says(t, s.Run("history", "--action", "all"), 0, "ACTION", " code\n", " fork\n", " open_port\n")
	says(t, s.Run("workspaces", "delete", "copy"), 0)
	if out := s.Run("workspaces"); strings.Contains(out.Stdout, "copy") || !strings.Contains(out.Stdout, "paused") {
		t.Errorf("%+v", out)
	}
}

func TestTheProcessCommands(t *testing.T) {
	s := servertest.Start(t)
	defer s.Verify()
	run := func(args ...string) servertest.Output {
		return s.Run(append([]string{"processes", "run", "w"}, args...)...)
	}
	if out := run("--cwd", "/tmp", "-e", "A=1", "--", "bash", "-c", "echo $PWD $A; echo bad >&2; exit 7"); out != (servertest.Output{Stdout: "/tmp 1\n", Stderr: "bad\n", Code: 7}) {
		t.Errorf("%+v", out)
	}
	says(t, run("--timeout", "0.1", "sleep", "900"), 124, "time limit")
	says(t, run("no-such-program"), 1, "there is no program")
	says(t, run(), 1, "PROGRAM")
	says(t, run("--json", "echo", "hi"), 0, `"stdout": "hi\n"`)

	t.Run("pipes are exact", func(t *testing.T) {
		input := strings.Repeat("\x00\xff\x1b[31m\r\n", 100_000)
		for program, want := range map[string]string{"cat": input, "true": ""} {
			cmd := command(t, s, "processes", "run", "w", program)
			cmd.Stdin, cmd.Stderr = strings.NewReader(input), t.Output()
			if out, err := cmd.Output(); err != nil || string(out) != want {
				t.Errorf("%s gave %d bytes: %v", program, len(out), err)
			}
		}
	})
	// interrupt presses Ctrl-C after each of the lines, which a command must print.
	interrupt := func(t *testing.T, lines []string, args ...string) {
		cmd := command(t, s, args...)
		printed := bufio.NewReader(must(cmd.StdoutPipe())(t))
		check(t, cmd.Start())
		for _, want := range lines {
			if got, err := printed.ReadString('\n'); got != want+"\n" {
				t.Errorf("got %q and %v, want %q", got, err, want)
			}
			check(t, cmd.Process.Signal(os.Interrupt))
		}
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
			t.Errorf("%v ended with %v", args, cmd.ProcessState)
		}
	}
	noneLeft := func(t *testing.T) {
		if left := must(s.Client.Processes(t.Context(), "w"))(t); len(left) != 0 {
			t.Errorf("it left %+v", left)
		}
	}
	t.Run("a second Ctrl-C ends a program that catches the first", func(t *testing.T) {
		interrupt(t, []string{"ready", "caught"}, "processes", "run", "w", "--", "bash", "-c", "trap 'echo caught' INT; echo ready; while :; do sleep 0.1; done")
		noneLeft(t)
	})
	t.Run("a closed pipe ends it", func(t *testing.T) {
		cmd := command(t, s, "processes", "run", "w", "--", "bash", "-c", "while :; do echo y; sleep 0.1; done")
		check(t, must(cmd.StdoutPipe())(t).Close())
		if _ = cmd.Run(); cmd.ProcessState.ExitCode() != 141 {
			t.Errorf("it ended with %v", cmd.ProcessState)
		}
		noneLeft(t)
	})
	t.Run("detached", func(t *testing.T) {
		id := strings.TrimSpace(run("-d", "--label", "sleeper", "--", "bash", "-c", "echo ready; exec sleep 900").Stdout)
		interrupt(t, []string{"ready"}, "processes", "attach", "w", id)
		says(t, s.Run("processes", "list", "w"), 0, id, "sleeper", "exec sleep 900")
		says(t, s.Run("processes", "signal", "w", id, "LOUD"), 1, "not a signal")
		says(t, s.Run("processes", "signal", "w", id), 0)
		says(t, s.Run("processes", "attach", "w", id), 143, "ready\n", "SIGTERM")

		attach := command(t, s, "processes", "attach", "w", strings.TrimSpace(run("-d", "-i", "--", "tr", "a-z", "A-Z").Stdout), "-i")
		attach.Stdin = strings.NewReader("later")
		if out, err := attach.Output(); err != nil || string(out) != "LATER" {
			t.Errorf("got %q, %v", out, err)
		}
	})
}
