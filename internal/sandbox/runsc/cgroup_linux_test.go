package runsc

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sandchain/internal/sandbox"
)

func TestWhereCgroupsGo(t *testing.T) {
	const all = "cpuset cpu io memory pids\n"
	for name, c := range map[string]struct {
		self  string
		files map[string]string
		want  []string // the folders of a new cgroup; none if there can be none
		limit string
	}{
		"version 1": {
			"4:memory:/a\n2:cpu,cpuacct:/\n1:pids:/b\n0::/\n",
			map[string]string{"memory/a/tasks": "", "cpu/tasks": "", "pids/b/tasks": ""},
			[]string{"cpu/p-x", "memory/a/p-x", "pids/b/p-x"}, "memory/a/p-x/memory.limit_in_bytes",
		},
		"version 1, not mounted": {self: "4:memory:/a\n"},
		"version 2, at the top":  {"0::/\n", map[string]string{"cgroup.subtree_control": all}, []string{"p-x"}, "p-x/memory.max"},
		"version 2, in a leaf": {
			"0::/app/me\n", map[string]string{"app/cgroup.subtree_control": all, "app/me/cgroup.subtree_control": ""},
			[]string{"app/p-x"}, "app/p-x/memory.max",
		},
		"version 2, no cpu": {self: "0::/app/me\n", files: map[string]string{"app/cgroup.subtree_control": "memory pids"}},
	} {
		t.Run(name, func(t *testing.T) {
			mount := t.TempDir()
			for file, text := range c.files {
				path := filepath.Join(mount, file)
				if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
					t.Fatal("cannot write", path)
				}
			}
			tree, err := findCgroups(mount, c.self, "p-")
			if (err != nil) != (c.want == nil) {
				t.Fatalf("findCgroups: %v", err)
			} else if err != nil {
				return
			}
			g, err := tree.create("x", sandbox.DefaultLimits())
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, dir := range g.dirs() {
				got = append(got, strings.TrimPrefix(dir, mount+"/"))
			}
			if limit, _ := os.ReadFile(filepath.Join(mount, c.limit)); !slices.Equal(got, c.want) || string(limit) != "3221225472" {
				t.Errorf("folders %v with a memory limit of %q", got, limit)
			}
		})
	}
}

func TestWithoutCgroupsAChildIsPinned(t *testing.T) {
	var out strings.Builder
	cmd := exec.Command("nproc")
	cmd.Stdout, cmd.Env = &out, []string{}
	exited, err := spawn(cmd, nil, 0.5)
	if <-exited; err != nil || out.String() != "1\n" {
		t.Errorf("the child has %q processors: %v", out.String(), err)
	}
}
