package doctor

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
)

// machine describes a host to fake. Its zero value is a 6 GB, two-core Linux machine that lacks nothing.
type machine struct {
	info, docker, kindCluster, instances string
	oneDiskOf                            uint64
	portTaken                            bool
	lacks                                string
}

func (m machine) check(t *testing.T) []Finding {
	dir := t.TempDir()
	files := map[string]string{"kernel/osrelease": "6.8.0\n", "fs/inotify/max_user_instances": "512\n", "fs/inotify/max_user_watches": "524288\n"}
	for _, tool := range []string{"go", "gcc", "micromamba", "curl"} {
		files[tool] = ""
	}
	const info = `{"ServerVersion": "28.2.2", "OperatingSystem": "Ubuntu", "KernelVersion": "6.8.0", "DockerRootDir": "/var/lib/docker", "NCPU": 2, "MemTotal": 5800000000`
	files["docker"] = fmt.Sprintf("#!/bin/sh\n%s\ncase $1 in info) echo '%s %s}';; ps) echo %s;; esac\n", m.docker, info, m.info, m.kindCluster)
	if m.instances != "" {
		files["fs/inotify/max_user_instances"] = m.instances
	}
	delete(files, m.lacks)
	for name, text := range files {
		path := filepath.Join(dir, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir)
	h := host{dir, "127.0.0.1:0", func(string) (disk, error) { return disk{1, 100e9}, nil }}
	if m.oneDiskOf > 0 {
		h.statDisk = func(string) (disk, error) { return disk{1, m.oneDiskOf}, nil }
	}
	if m.portTaken {
		listener, err := net.Listen("tcp", h.address)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		h.address = listener.Addr().String()
	}
	return h.check(t.Context())
}

func TestWhatAClusterLacksIsNamedWithItsRemedy(t *testing.T) {
	for name, c := range map[string]struct {
		machine
		failed bool
		want   []string
	}{
		"nothing":         {machine{}, false, []string{"ok    Docker", "ok    CPUs", "ok    memory", "ok    disk", "ok    inotify", "ok    port"}},
		"no curl":         {machine{lacks: "curl"}, true, []string{"FAIL  curl", "apt install curl"}},
		"no Docker":       {machine{lacks: "docker"}, true, []string{"FAIL  Docker", "get-docker"}},
		"Docker stopped":  {machine{docker: "echo Cannot connect >&2; exit 1"}, true, []string{"Cannot connect", "systemctl start docker"}},
		"stopped, exit 0": {machine{info: `,"ServerErrors": ["Cannot connect"]`}, true, []string{"Cannot connect", "systemctl start docker"}},
		"not in group":    {machine{docker: "echo permission denied >&2; exit 1"}, true, []string{"usermod"}},
		"Podman":          {machine{docker: `echo '{"host": {}}'; exit`}, true, []string{"Podman"}},
		"rootless":        {machine{info: `,"SecurityOptions": ["name=rootless"]`}, false, []string{"warn  Docker"}},
		"small":           {machine{info: `,"NCPU": 1, "MemTotal": 4000000000`}, true, []string{"FAIL  CPUs", "FAIL  memory", "4.0 GB", "Resources"}},
		"a shared disk":   {machine{oneDiskOf: 12e9}, true, []string{"FAIL  disk", "/var/lib/docker has 12 GB free, and 16 GB is needed"}},
		"deployed before": {machine{oneDiskOf: 12e9, portTaken: true, kindCluster: "mine"}, false, []string{"the kind cluster mine"}},
		"port taken":      {machine{portTaken: true}, true, []string{"FAIL  port", "lsof"}},
		"stock inotify":   {machine{instances: "128"}, false, []string{"warn  inotify", "sysctl fs.inotify.max_user_instances=512"}},
		"little inotify":  {machine{instances: "16"}, true, []string{"FAIL  inotify"}},
		"virtual machine": {machine{info: `,"KernelVersion": "6.10-linuxkit"`, instances: "16", oneDiskOf: 12e9}, false, []string{"not checked from here"}},
	} {
		t.Run(name, func(t *testing.T) { report(t, c.check(t), c.failed, c.want...) })
	}
}

func TestARealDiskIsMeasured(t *testing.T) {
	dir := t.TempDir()
	if d, err := statDisk(dir); err != nil || d.free == 0 {
		t.Errorf("%+v, %v", d, err)
	}
	report(t, host{statDisk: statDisk}.checkDisks(false, dir+"/absent"), false, "warn  disk", "absent: no such file")
}
