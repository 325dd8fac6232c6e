package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestHistoryList(t *testing.T) {
	s := serveScript(t)
	s.HandleFunc("/v1/executions", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"executions": [{"execution_id": "e2", "status": "ok", "workspace": "a\tb", "duration_ms": 1500}, {"execution_id": "e1"}]}`)
	})
	stdout, stderr, err := runRemote(t.Context(), historyCommand(), "", "-n", "1", "--status", "ok", "--until", "2026-01-01T01:00:00+01:00")
	if err != nil || !strings.HasSuffix(stdout, "1.5s      a b\n") || strings.Contains(stdout, "e1") || !strings.Contains(stderr, "There are more") {
		t.Errorf("got %v, %q and:\n%s", err, stderr, stdout)
	}
	s.wantRequest(t, "status=ok&until=2026-01-01T00%3A00%3A00Z")
	if stdout, _, _ := runRemote(t.Context(), historyCommand(), "", "--json"); !strings.Contains(stdout, `"execution_id": "e1"`) {
		t.Errorf("--json: got %s", stdout)
	}
}

func TestHistoryShow(t *testing.T) {
	artifacts := map[string]string{
		"e1.py": "hidden()\rshown()\n", "e1.meta.json": `{"status": "ok"}`, "e1.result.json": `{"status": "ok", "stdout": "610\n"}`,
		"e2.py": "wait()", "e2.meta.json": `{"status": "pending"}`,
	}
	serveScript(t).HandleFunc("/v1/executions/{name}", func(w http.ResponseWriter, r *http.Request) {
		if artifacts[r.PathValue("name")] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, artifacts[r.PathValue("name")])
	})
	for args, want := range map[string]string{
		"history/e1.py": "Code\n  hidden()\\rshown()\n\nStdout\n  610\n",
		"e2":            "Result\n  none yet",
		"e2 --json":     `"result": null`,
		"e3":            "HTTP 404",
	} {
		if stdout, _, err := runRemote(t.Context(), historyCommand(), "", strings.Fields(args)...); !strings.Contains(fmt.Sprint(stdout, err), want) {
			t.Errorf("%s: got %v and:\n%s", args, err, stdout)
		}
	}
}

func TestParseTimeOrAge(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 2*3600))
	for text, want := range map[string]string{
		"90m": "2026-03-10 08:30:00", "7d": "2026-03-03 10:00:00", "2026-03-01": "2026-02-28 22:00:00",
		"2026-03-01 09:30": "2026-03-01 07:30:00", "2026-03-01T09:30:00Z": "2026-03-01 09:30:00",
	} {
		if got, err := parseTimeOrAge(text, now); got.UTC().Format(time.DateTime) != want {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"01/02/2026", "7", "-2h"} {
		if _, err := parseTimeOrAge(text, now); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}
