package audit

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sandchain/internal/record"
	"sandchain/pkg/audit"
	"sandchain/pkg/client"
	"sandchain/test/servertest"
)

func TestEveryKindOfActionVerifiesAndIsReported(t *testing.T) {
	s := servertest.Start(t)
	s.Exec("w", "1")
	s.Workspace(http.StatusCreated, http.MethodPut, "w/fs?path=%3Cb%3E.txt", "written")
	s.Get("/v1/workspaces/w/fs?path=%3Cb%3E.txt")
	s.Workspace(http.StatusCreated, http.MethodPost, "w/fs/folder?path=folder", "")
	s.Workspace(http.StatusOK, http.MethodPost, "w/fs/move?path=folder&to=moved", "")
	s.Workspace(http.StatusNoContent, http.MethodDelete, "w/fs?path=moved", "")
	s.Workspace(http.StatusNoContent, http.MethodDelete, "w/contexts/python", "")
	piped := s.Spawn("w", "cat")
	check(t, s.Client.WriteProcess(t.Context(), "w", piped.ID, []byte("piped in"), true))
	s.Ended("w", piped)
	s.Ended("w", servertest.As[client.Process](t, s.Workspace(http.StatusCreated, http.MethodPost, "w/processes",
		`{"argv": ["printf", "\\033[31mred\\033[0m\\rover\\n"], "cwd": "/tmp", "terminal": {"columns": 80, "rows": 24}}`)))
	s.Serve("w", 8000, "echo > unsaved; exec python -m http.server 8000")
	s.Fork("w", "copy")
	s.Pause("w")
	s.Workspace(http.StatusOK, http.MethodPost, "w/resume", "")
	s.Workspace(http.StatusOK, http.MethodPost, "w/pause", "") // Nothing is added to the record from here on.

	key := s.Do(http.MethodGet, "/v1/record/head", "").Header.Get("Sandchain-Public-Key")
	python := filepath.Join(filepath.Dir(servertest.Binary(t)), "clients", "bin", "python")
	for name, flags := range map[string][]string{"whole": nil, "tenant's": {"--tenant", "default"}} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "record.zip")
			exits(t, s.Run(append([]string{"audit", "export", path}, flags...)...), 0)
			lines := unzip(t, folderText(t, filepath.Dir(path)))[entries]
			started, others := map[string]int{}, 0
			for line := range strings.Lines(lines) {
				if e := servertest.As[audit.Entry](t, line); e.Kind == audit.Start {
					started[e.Action]++
				}
			}
			for _, kind := range record.Kinds {
				if started[kind] == 0 {
					t.Errorf("the record has no %s", kind)
				}
				if kind != record.Process {
					others += started[kind]
				}
			}
			exits(t, s.Run("audit", "verify", path, "--public-key", key), 0, "executions: 5;", fmt.Sprintf("pauses and forks: %d.", others))
			if out, _ := exec.Command(python, "testdata/verify.py", key, path).CombinedOutput(); string(out) != fmt.Sprintln("ok", strings.Count(lines, "\n")) {
				t.Errorf("the Python verifier says %s", out)
			}

			page := s.Run("audit", "report", path, "--public-key", key, "-o", "-")
			exits(t, page, 0, fmt.Sprintf("other actions: %d;", others),
				"a process: ok", "<dt>Command</dt><dd><pre>bash -c cat", "<dt>Input</dt><dd><pre>piped in", "a process: pending",
				"with a terminal", "<dt>Folder</dt><dd>/tmp", "<pre>red\\rover\n",
				"a file written: ok", "a file downloaded: ok", "<dt>Path</dt><dd><code>&lt;b&gt;.txt", "<dt>Content</dt><dd><ul><li>&lt;b&gt;.txt",
				"<dt>To</dt><dd><code>moved", "a pause: ok", "a resume: ok", "<dt>Forked from</dt><dd><code>w<", "<dt>Port</dt><dd><code>8000")
			if strings.Contains(page.Stdout, "<dt>Action</dt>") || strings.Contains(page.Stdout, "<dt>Pruned</dt>") {
				t.Error("the report has no words for an action, or cannot find its bodies")
			}
		})
	}
}
