package server

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandchain/internal/record"
	"sandchain/internal/sandbox/runsc/runsctest"
	"sandchain/internal/sandbox/runtimedir"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

// runtimeWithImage returns a runtime folder that also has the image "second": the standard root, under another digest.
func runtimeWithImage(t *testing.T) string {
	built, dir := runsctest.RuntimeDir(t), t.TempDir()
	image := filepath.Join(dir, runtimedir.Images, "second")
	err := errors.Join(os.MkdirAll(image, 0o755),
		os.Symlink(filepath.Join(built, runtimedir.Root), filepath.Join(image, runtimedir.Root)),
		os.WriteFile(filepath.Join(image, runtimedir.RootDigest), []byte("sha256:second\n"), 0o644))
	for _, part := range []string{runtimedir.Runsc, runtimedir.GVisorHelpers, runtimedir.Runner, runtimedir.IPython, runtimedir.Root, runtimedir.RootDigest} {
		err = errors.Join(err, os.Symlink(filepath.Join(built, part), filepath.Join(dir, part)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func runRequest(t *testing.T, s *servertest.Server, request event.CodeRequest) (event.Result, record.Meta) {
	t.Helper()
	result := servertest.As[event.Result](t, s.Follow(s.Begin(event.CodeRequested, request), nil).Result)
	return result, servertest.As[record.Meta](t, s.Get("/v1/executions/"+result.ExecutionID+".meta.json"))
}

func TestAWorkspaceKeepsItsImageAndTakesItsFilesToAnother(t *testing.T) {
	s := servertest.Start(t, "SANDCHAIN_RUNTIME_DIR="+runtimeWithImage(t))
	defer s.Verify()
	s.Put("w", "run.sh", "#!/bin/sh\necho ran")
	_, meta := runRequest(t, s, event.CodeRequest{Workspace: "w", Code: `import os
os.chmod('run.sh', 0o755); os.utime('run.sh', (7, 7)); os.makedirs('out/empty'); os.symlink('../run.sh', 'out/link')`})
	if meta.Image != "standard" {
		t.Errorf("the default image is %q", meta.Image)
	}
	moved, meta := runRequest(t, s, event.CodeRequest{Workspace: "w", Image: "second", Code: `import os
os.system('/mnt/data/out/link')
print(os.stat('run.sh').st_mtime, os.listdir('out/empty'))`})
	if moved.Stdout != "ran\n7.0 []\n" || !moved.StateReset || len(moved.Files) > 0 || meta.RootDigest != "sha256:second" {
		t.Errorf("in the second image: %+v\n%+v", moved, meta)
	}
	if len(meta.InputFiles) != 1 || !meta.InputFiles[0].Executable || meta.InputLinks["out/link"] != "../run.sh" || len(meta.InputFolders) != 1 {
		t.Errorf("the record has the inputs %+v", meta)
	}
	if next, meta := runRequest(t, s, event.CodeRequest{Workspace: "w", Code: "os.rmdir('out/empty')"}); next.Status != event.StatusOK || meta.Image != "second" {
		t.Errorf("with no image named: %+v\n%+v", next, meta)
	}
	if _, meta := runRequest(t, s, event.CodeRequest{Workspace: "w", Code: "1"}); len(meta.InputFolders) > 0 {
		t.Errorf("a folder that was removed is kept: %q", meta.InputFolders)
	}
	if list := s.Get("/v1/workspaces/w/files"); strings.Contains(list, "out/") {
		t.Errorf("the list of files has a link or a folder: %s", list)
	}
	refused := s.Post(event.CodeRequested, event.CodeRequest{Workspace: "w", Code: "1", Image: "third"})
	if refused.Status != http.StatusBadRequest || !strings.Contains(refused.Body, "standard, second") {
		t.Errorf("an unknown image: %+v", refused)
	}
}

func TestMemoryMayBeAskedForUpToTheMaximum(t *testing.T) {
	s := servertest.Start(t, "SANDBOX_EXEC_MEMORY=256MiB", "SANDCHAIN_MAX_MEMORY=1500MiB", "SANDCHAIN_MAX_WORKSPACE=16MiB")
	// This is also past the limit that the sandbox's cgroup starts with.
	const code = "import time\nheld = b'h' * (1000 << 20)\ntime.sleep(.1)"
	if usual := s.Exec("", "import time\nheld = b'h' * (300 << 20)\ntime.sleep(900)"); usual.Status != event.StatusOutOfMemory {
		t.Errorf("with the usual memory: %+v", usual)
	}
	if asked, meta := runRequest(t, s, event.CodeRequest{Workspace: "w", Code: code, MemoryMB: 1500}); asked.Status != event.StatusOK || meta.MemoryMB != 1500 {
		t.Errorf("with more: %+v", asked)
	}
	if next := s.Exec("w", "time.sleep(.5)\nlen(held) >> 20"); next.Stdout != "1000\n" {
		t.Errorf("the workspace's next execution: %+v", next)
	}
	for _, memory := range []any{1501, 127, 0, -1, 200.5, 1e30} {
		refused := s.Post(event.CodeRequested, map[string]any{"code": "1", "memory_mb": memory})
		if refused.Status != http.StatusBadRequest || !strings.Contains(refused.Body, "from 128 to 1500") {
			t.Errorf("memory_mb %v: %+v", memory, refused)
		}
	}
}
