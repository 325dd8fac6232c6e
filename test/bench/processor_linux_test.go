package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"

	"sandchain/internal/sandbox/runsc/runsctest"
)

// machineTime measures what work costs the whole machine, up to when that is idle again. It repeats the work, since the
// machine counts in hundredths of a second.
func machineTime(repeats int, work func()) measurement {
	return func() time.Duration {
		before := busyTicks()
		for range repeats {
			work()
		}
		waitUntilIdle()
		return time.Duration(busyTicks()-before) * 10 * time.Millisecond / time.Duration(repeats)
	}
}

// idleProcess checkpoints a sandbox that runs only cat. It returns a function that restores that, and kills it once it echoes.
func idleProcess(b *testing.B) func() {
	runtime, dir, count := runsctest.RuntimeDir(b), b.TempDir(), 0
	spec, _ := json.Marshal(specs.Spec{
		Version: specs.Version, Root: &specs.Root{Path: filepath.Join(runtime, "root"), Readonly: true},
		Process: &specs.Process{Args: []string{"/usr/bin/cat"}, Cwd: "/", User: specs.User{UID: 1000, GID: 1000}},
	})
	if err := os.WriteFile(filepath.Join(dir, "config.json"), spec, 0o600); err != nil {
		b.Fatal(err)
	}
	runsc := func(args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(runtime, "runsc"), append([]string{
			"--root=/proc/self/cwd/state", "--network=none", "--gofer-network-namespace=new", "--ignore-cgroups", "--overlay2=none", "--host-settings=ignore",
		}, append(args, fmt.Sprint("idle", count))...)...)
		cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"GOMAXPROCS=2"}, os.Stderr
		return cmd
	}
	use := func(meanwhile func(), args ...string) {
		count++
		cmd := runsc(args...)
		in, _ := cmd.StdinPipe()
		out, _ := cmd.StdoutPipe()
		err := cmd.Start()
		if _, _ = in.Write([]byte{0}); err == nil {
			_, err = out.Read([]byte{0})
		}
		if err != nil {
			b.Fatal(err)
		}
		meanwhile()
		_ = cmd.Process.Kill()
		_, _ = io.Copy(io.Discard, out)
		_ = cmd.Wait()
	}
	use(func() {
		if err := runsc("checkpoint", "--image-path=image", "--compression=none").Run(); err != nil {
			b.Fatal(err)
		}
	}, "run")
	return func() { use(func() {}, "restore", "--image-path=image") }
}

func BenchmarkProcessorTime(b *testing.B) {
	if os.Geteuid() != 0 {
		b.Skip("the baseline runs runsc as root")
	}
	busy, idle := serve(b, "SANDBOX_POOL_SIZE=0"), serve(b, "SANDBOX_POOL_SIZE=1")
	times := interleave(5,
		machineTime(8, func() { run(b, busy.User, "", printWork) }),
		machineTime(1, func() { run(b, idle.User, "", printWork); time.Sleep(time.Second) }),
		machineTime(8, idleProcess(b)))
	const floor = "restoring and destroying an idle process"
	within("Processor time for a fresh sandbox, under load", times[0], floor, times[2], 1.5)
	fmt.Printf("| The same, warmed up in an idle pool | %v | %s | %v | %.2f× as long | | |\n", times[1], floor, times[2], times[1].at(50)/times[2].at(50))
}
