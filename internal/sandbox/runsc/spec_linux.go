// This file holds the runsc flags and the OCI runtime spec that isolate a sandbox. Its process 1 is the runner, our
// program that executes code and enforces the limits.

package runsc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runtimedir"
)

// flags are given to every runsc command.
var flags = []string{
	// Through the working folder, the control socket's path fits a socket address however long the folder's is.
	"--root=/proc/self/cwd/state",
	"--network=none",
	"--gofer-network-namespace=new", // the default shares one through a mount on the host
	"--ignore-cgroups",              // this package makes the cgroups itself
	"--overlay2=none",               // the root is read-only
	"--host-settings=ignore",
	"--signal-unkillable-policy=linux", // the code cannot signal the runner, which is PID 1
	"--gvisor-marker-file",
}

// rootFS is the tree that a sandbox sees as /.
type rootFS struct {
	dir    string
	digest string
	env    []string // what an image asks for
	// ipython, if set, is the host's folder with IPython, for a root that may have none.
	ipython string
}

// taskLimit is a backstop, far enough above the limit on processes that the runner reports that one first.
func taskLimit(l sandbox.Limits) int { return 4*l.Processes + 256 }

// newSpec describes a sandbox. It is the same for all of them: identity comes with the handshake. heap is the path of a shared
// heap, or empty.
func newSpec(root rootFS, runner, heap string, l sandbox.Limits) *specs.Spec {
	tmpfs := func(path string, size int64, options ...string) specs.Mount {
		options = append(options, "nosuid", "nodev", fmt.Sprintf("size=%d", size))
		return specs.Mount{Destination: path, Type: "tmpfs", Source: "tmpfs", Options: options}
	}
	tasks := uint64(taskLimit(l))
	spec := &specs.Spec{
		Version:  specs.Version,
		Hostname: "sandbox",
		Root:     &specs.Root{Path: root.dir, Readonly: true},
		Process: &specs.Process{
			Args:            []string{runtimedir.RunnerPath},
			Cwd:             "/workspace",
			User:            specs.User{UID: 1000, GID: 1000},
			Env:             environment(root.env),
			Capabilities:    &specs.LinuxCapabilities{},
			NoNewPrivileges: true,
			Rlimits: []specs.POSIXRlimit{
				{Type: "RLIMIT_NOFILE", Soft: 4096, Hard: 4096},
				{Type: "RLIMIT_NPROC", Soft: tasks, Hard: tasks},
				{Type: "RLIMIT_CORE"},
			},
		},
		Mounts: []specs.Mount{
			{Destination: "/proc", Type: "proc", Source: "proc"},
			tmpfs("/dev/shm", l.SharedBytes(), "mode=1777"),
			tmpfs("/tmp", l.ScratchBytes(), "mode=1777"),
			tmpfs("/home/sandbox", l.ScratchBytes(), "mode=755", "uid=1000", "gid=1000"),
			tmpfs("/workspace", l.DiskBytes, "mode=755", "uid=1000", "gid=1000"),
			{Destination: runtimedir.RunnerPath, Type: "bind", Source: runner, Options: []string{"bind", "ro"}},
		},
		Linux: &specs.Linux{Namespaces: []specs.LinuxNamespace{
			{Type: specs.PIDNamespace}, {Type: specs.NetworkNamespace}, {Type: specs.IPCNamespace},
			{Type: specs.UTSNamespace}, {Type: specs.MountNamespace},
		}},
	}
	if root.ipython != "" {
		spec.Mounts = append(spec.Mounts,
			specs.Mount{Destination: runtimedir.IPythonPath, Type: "bind", Source: root.ipython, Options: []string{"bind", "ro", "nosuid", "nodev"}})
	}
	if heap != "" {
		spec.Process.Args = append(spec.Process.Args, "-share-heap")
		spec.Mounts = append(spec.Mounts, specs.Mount{Destination: runtimedir.HeapPath, Type: "bind", Source: heap, Options: []string{"bind", "ro", "nosuid", "nodev"}})
	}
	return spec
}

// environment adds defaults to an image's variables. Nothing comes from the host's.
func environment(image []string) []string {
	env := slices.DeleteFunc(slices.Clone(image), func(v string) bool { return strings.HasPrefix(v, "HOME=") })
	for _, v := range []string{"HOME=/home/sandbox", "PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8"} {
		name, _, _ := strings.Cut(v, "=")
		if !slices.ContainsFunc(env, func(set string) bool { return strings.HasPrefix(set, name+"=") }) {
			env = append(env, v)
		}
	}
	return env
}
