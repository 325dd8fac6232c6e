package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandchain/pkg/event"
)

func TestExecPrintsEachStreamOnce(t *testing.T) {
	s := serveScript(t,
		streamedEvent{event.CodeOutput, event.Output{Stream: "stdout", Text: "one\n"}},
		streamedEvent{event.CodeOutput, event.Output{Stream: "stderr", Text: "oops\n"}},
		streamedEvent{event.CodeCompleted, event.Result{Status: event.StatusError, ExitCode: 3, Stdout: "one\ntwo\n", Stderr: "oops\n"}},
	)
	stdout, stderr, err := runRemote(t.Context(), execCommand(), "x = 1\r\n", "-", "--workspace", "w", "--timeout", "1m30s")
	if stdout != "one\ntwo\n" || stderr != "oops\n" || err != exitCode(3) {
		t.Errorf("got %q, %q, %v", stdout, stderr, err)
	}
	s.wantRequest(t, `{"code":"x = 1\r\n","workspace":"w","timeout_seconds":90}`)

	stdout, stderr, err = runRemote(t.Context(), execCommand(), "1", "-", "--json")
	var result event.Result
	if json.Unmarshal([]byte(stdout), &result) != nil || result.Stdout != "one\ntwo\n" || stderr != "" || err != exitCode(3) {
		t.Errorf("--json: got %q, %q, %v", stdout, stderr, err)
	}
}

func TestExecExitStatus(t *testing.T) {
	for status, want := range map[event.Status]error{
		event.StatusOK: nil, event.StatusError: exitCode(1), event.StatusTimeout: exitCode(124), event.StatusOutOfMemory: exitCode(137),
		event.StatusCancelled: exitCode(130), event.StatusUnknown: exitCode(125), event.StatusNotRun: exitCode(125),
	} {
		serveScript(t, streamedEvent{event.CodeCompleted, event.Result{Status: status, Reason: "because"}})
		if _, stderr, err := runRemote(t.Context(), execCommand(), "1", "-"); err != want || !strings.Contains(stderr, "because") {
			t.Errorf("%s: got %v, %q", status, err, stderr)
		}
	}
}

func TestExecMovesFiles(t *testing.T) {
	s := serveScript(t, streamedEvent{event.CodeCompleted, event.Result{Status: event.StatusOK, Files: []event.File{scriptedFile("charts/a.png", "1")}}})
	out := filepath.Join(t.TempDir(), "new")
	if _, _, err := runRemote(t.Context(), execCommand(), "1", "-", "--file", writeLocalFile(t, "a, b.csv", "rows"), "--output", out); err != nil {
		t.Fatal(err)
	}
	s.wantRequest(t, "PUT /v1/workspaces/exec-", "/files/a%2C%20b.csv rows")
	s.wantRequest(t, "POST /v1/events", `"workspace":"exec-`)
	s.wantRequest(t, "DELETE /v1/workspaces/exec-")
	if got, err := os.ReadFile(filepath.Join(out, "charts", "a.png")); string(got) != "/v1/files/1" {
		t.Errorf("saved %q, %v", got, err)
	}
}

func TestOutputStaysInItsFolder(t *testing.T) {
	kept, outside := writeLocalFile(t, "kept", "mine"), t.TempDir()
	out := filepath.Dir(kept)
	if err := os.Symlink(outside, filepath.Join(out, "link")); err != nil {
		t.Fatal(err)
	}
	corrupt := scriptedFile("kept", "1")
	corrupt.SHA256 = "other"
	files := []event.File{corrupt}
	for _, name := range []string{"../" + filepath.Base(outside) + "/a", outside + "/b", "link/c", ".profile", "z"} {
		files = append(files, scriptedFile(name, "1"))
	}
	serveScript(t, streamedEvent{event.CodeCompleted, event.Result{Status: event.StatusOK, Files: files}})
	_, _, err := runRemote(t.Context(), execCommand(), "1", "-", "--output", out)
	escaped, _ := os.ReadDir(outside)
	saved, _ := os.ReadDir(out)
	if content, _ := os.ReadFile(kept); err == nil || len(escaped) > 0 || fmt.Sprint(saved) != "[- kept L link - z]" || string(content) != "mine" {
		t.Errorf("error %v; outside %v; inside %v; kept %q", err, escaped, saved, content)
	}
}

func TestExecRefusesBadInputBeforeSending(t *testing.T) {
	s := serveScript(t)
	for want, args := range map[string][]string{
		"give one source file": {},
		"no such file":         {"absent.py"},
		"not text":             {writeLocalFile(t, "a.pyc", "\x00\x01\x02")},
		"--timeout":            {"-", "--timeout", "soon"},
		"is a folder":          {"-", "--file", t.TempDir()},
		"both be uploaded":     {"-", "--file", writeLocalFile(t, "a", ""), "--file", writeLocalFile(t, "a", "")},
		"--output":             {"-", "--output", writeLocalFile(t, "a", "")},
	} {
		if _, _, err := runRemote(t.Context(), execCommand(), "1", args...); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
	if len(s.requests) > 0 {
		t.Errorf("sent %q", s.requests)
	}
}

func TestReadPythonGivesUTF8(t *testing.T) {
	for saved, want := range map[string]string{
		"\xff\xfe'\x00\xe9\x00'\x00":              "'é'",
		"'\xe9'":                                  "'é'",
		"#!python\n# coding: latin-1\n'\xe9'":     "#!python\n# coding: utf-8\n'é'",
		"# -*- coding: shift_jis -*-\n'\x82\xa0'": "# -*- coding: utf-8 -*-\n'あ'",
	} {
		if got, err := readSource(t.Context(), "-", strings.NewReader(saved)); got != want {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
}
