package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandchain/pkg/event"
)

func TestExecChoosesTheInterpreter(t *testing.T) {
	script := filepath.Join(t.TempDir(), "Tidy.SH")
	if err := os.WriteFile(script, []byte("ls"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("REGION", "north")
	for want, args := range map[string][]string{
		`{"code":"ls","language":"bash"}`:                   {script},
		`{"code":"ls","language":"python"}`:                 {script, "-l", "python"},
		`{"code":"1","language":"js","context":"second"}`:   {"-", "--language", "js", "--context", "second"},
		`{"code":"1","env":{"A":"b=c,d","REGION":"north"}}`: {"-", "-e", "A=b=c,d", "-e", "REGION"},
	} {
		s := serveScript(t, streamedEvent{event.CodeCompleted, event.Result{Status: event.StatusOK}})
		if _, _, err := runRemote(t.Context(), execCommand(), "1", args...); err != nil {
			t.Errorf("%q: %v", args, err)
		}
		s.wantRequest(t, want)
	}
	if _, _, err := runRemote(t.Context(), execCommand(), "1", "-", "-e", "SET_NOWHERE"); err == nil || !strings.Contains(err.Error(), "NAME=VALUE") {
		t.Errorf("a variable that is not set: %v", err)
	}
}
