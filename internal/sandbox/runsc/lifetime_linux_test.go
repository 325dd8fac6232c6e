package runsc_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sandchain/internal/sandbox/runsc"
	"sandchain/internal/sandbox/runsc/runsctest"
)

const serverVariable = "RUNSC_TEST_SERVER"

// TestMain turns the test binary into a small server when asked: it runs code, prints the sandbox's id, and
// closes its back end when standard input ends.
func TestMain(m *testing.M) {
	settings := os.Getenv(serverVariable)
	if settings == "" {
		os.Exit(m.Run())
	}
	if err := serve(context.Background(), settings); err != nil {
		fmt.Println(strings.ReplaceAll(err.Error(), "\n", " "))
		os.Exit(1)
	}
}

func serve(ctx context.Context, settings string) error {
	var cfg runsc.Config
	if err := json.Unmarshal([]byte(settings), &cfg); err != nil {
		return err
	}
	b, err := runsc.Open(ctx, cfg)
	if err != nil {
		return err
	}
	const code = "import os, subprocess; assert os.getuid() == 1000; open('f', 'w').close(); child = subprocess.Popen(['sleep', '600'])"
	if _, err := execute(ctx, b, "a", code); err != nil {
		return err
	}
	if err := b.Features().Restore; err != nil {
		return err
	}
	box, err := b.Attach(ctx, "a")
	if err != nil {
		return err
	}
	fmt.Println(box.ID())
	_, _ = io.Copy(io.Discard, os.Stdin)
	return b.Close()
}

func startServer(t *testing.T, cmd *exec.Cmd, cfg runsc.Config) (id string, stdin io.Closer) {
	t.Helper()
	settings, err := json.Marshal(cfg)
	must(t, err)
	cmd.Env, cmd.Dir, cmd.Stderr = []string{serverVariable + "=" + string(settings)}, "/", os.Stderr
	stdin, err = cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	id, _ = bufio.NewReader(stdout).ReadString('\n')
	if id = strings.TrimSpace(id); !strings.HasPrefix(id, "sandbox-") || len(processes(id)) == 0 {
		t.Fatalf("the server said %q, and has no such sandbox", id)
	}
	return id, stdin
}

func self(t *testing.T) string {
	path, err := os.Executable()
	must(t, err)
	return path
}

// processes lists the folders in /proc of the processes that have the sandbox's id as an argument.
func processes(id string) []string {
	var found []string
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range all {
		if args, _ := os.ReadFile(dir + "/cmdline"); strings.Contains(string(args), id) {
			found = append(found, dir)
		}
	}
	return found
}

func cgroupsOf(id string) []string {
	var found []string
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, id) {
			found = append(found, path)
		}
		return nil
	})
	return found
}

func checkNothingIsLeft(t *testing.T, cfg runsc.Config, id string) {
	t.Helper()
	if left := append(processes(id), cgroupsOf(id)...); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	if mounts, err := os.ReadFile("/proc/self/mountinfo"); err != nil || strings.Contains(string(mounts), cfg.StateDir) {
		t.Errorf("a mount is left: %v", err)
	}
	for _, dir := range []string{"/run", "/tmp"} {
		if sockets, _ := filepath.Glob(dir + "/*" + id + "*"); len(sockets) > 0 {
			t.Errorf("left behind: %v", sockets)
		}
	}
	if entries, err := os.ReadDir(cfg.StateDir); len(entries) != 2 {
		t.Errorf("the state folder holds more than its lock and the folder of snapshots: %v %v", entries, err)
	}
}

func TestCloseRemovesOnlyItsOwnSandboxes(t *testing.T) {
	neighbour := runsctest.OpenConfig(t, config(t))
	run(t, neighbour, "a", "kept = 1")

	cfg := config(t)
	cfg.StateDir = filepath.Join(cfg.StateDir, strings.Repeat("a long name, ", 15))
	b := runsctest.OpenConfig(t, cfg)
	run(t, b, "a", "import subprocess; child = subprocess.Popen(['sleep', '600'])")
	if _, err := runsc.Open(t.Context(), cfg); !strings.Contains(fmt.Sprint(err), "another server") {
		t.Errorf("a second Open of one folder: %v", err)
	}
	box, err := b.Attach(t.Context(), "a")
	must(t, err)
	running, hasCgroup := processes(box.ID()), b.Features().Cgroups == nil
	if len(running) == 0 {
		t.Fatal("the sandbox has no process")
	}
	for _, dir := range running {
		var pid int
		_, _ = fmt.Sscanf(dir, "/proc/%d", &pid)
		if group, _ := syscall.Getpgid(pid); group == syscall.Getpgrp() {
			t.Errorf("%s would get the terminal's signals", dir)
		}
		if in, err := os.ReadFile(dir + "/cgroup"); err == nil && strings.Contains(string(in), box.ID()) != hasCgroup {
			t.Errorf("cgroups: %v, but %s is in:\n%s", b.Features().Cgroups, dir, in)
		}
	}
	must(t, b.Close())
	checkNothingIsLeft(t, cfg, box.ID())
	if got := run(t, neighbour, "a", "print(kept)"); got != "1" {
		t.Errorf("the neighbour said %q", got)
	}
}

func TestSandboxesEndWithAKilledServer(t *testing.T) {
	cfg := config(t)
	server := exec.CommandContext(t.Context(), self(t))
	id, _ := startServer(t, server, cfg)
	must(t, server.Process.Kill())
	_ = server.Wait()
	eventually(t, "the sandbox ends", func() bool { return len(processes(id)) == 0 })
	must(t, runsctest.OpenConfig(t, cfg).Close())
	checkNothingIsLeft(t, cfg, id)
}

func TestAUserWhoIsNotRoot(t *testing.T) {
	cfg := config(t)
	server := exec.CommandContext(t.Context(), self(t))
	if os.Geteuid() == 0 {
		const nobody = 65534
		home, err := os.MkdirTemp("", "sandchain-test-")
		must(t, err)
		t.Cleanup(func() { must(t, os.RemoveAll(home)) })
		must(t, os.Chown(home, nobody, nobody))
		for _, from := range []string{cfg.RuntimeDir, self(t)} {
			if exec.Command("cp", "-al", from, home).Run() != nil { // links cannot cross file systems
				must(t, exec.Command("cp", "-af", from, home).Run())
			}
		}
		cfg.RuntimeDir, cfg.StateDir, cfg.CacheDir = home+"/runtime", home+"/state", home+"/cache"
		server = exec.CommandContext(t.Context(), filepath.Join(home, filepath.Base(self(t))))
		server.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	id, stdin := startServer(t, server, cfg)
	must(t, stdin.Close())
	must(t, server.Wait())
	checkNothingIsLeft(t, cfg, id)
}
