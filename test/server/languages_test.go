package server

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func runIn(t *testing.T, s *servertest.Server, request event.CodeRequest) event.Result {
	t.Helper()
	reply := s.Post(event.CodeRequested, request, servertest.Wait)
	if reply.Status != http.StatusOK {
		t.Fatalf("%+v got %d: %s", request, reply.Status, reply.Body)
	}
	return servertest.As[event.Result](t, reply.Body)
}

func TestTheRecordNamesCodeForItsLanguage(t *testing.T) {
	s := servertest.Start(t)
	r := runIn(t, s, event.CodeRequest{Code: "```sh\r\necho \"$WORD\"\r\n```", Language: "Shell", Context: "c", Env: &map[string]string{"WORD": "private"}})
	base := "/v1/executions/" + r.ExecutionID
	if r.Stdout != "private\n" || r.Language != "bash" || r.CodePath != "history/"+r.ExecutionID+".sh" {
		t.Errorf("result %+v", r)
	}
	if row := servertest.As[client.Execution](t, s.Get(base)); row.Language != "bash" || row.CodeURL != base+".sh" {
		t.Errorf("listed as %+v", row)
	}
	for _, extension := range []string{".sh", ".py"} {
		if code := s.Get(base + extension); code != "echo \"$WORD\"\n" {
			t.Errorf("%s holds %q", extension, code)
		}
	}
	meta := s.Get(base + ".meta.json")
	if !strings.Contains(meta, `"language": "bash"`) || !strings.Contains(meta, `"context": "c"`) || !strings.Contains(meta, `"WORD"`) || strings.Contains(meta, "private") {
		t.Errorf("the metadata must name the language, the context and the variable, and not its value: %s", meta)
	}
	s.Verify()

	for data, want := range map[string]string{
		`{"code": "1", "language": "cobol"}`:    "bash, javascript, python",
		`{"code": "1", "language": "../py"}`:    "bash, javascript, python",
		`{"code": "1", "context": "a/b"}`:       "no slash",
		`{"code": "1", "env": ["A=b"]}`:         "values are strings",
		`{"code": "1", "env": {"A": 1}}`:        "values are strings",
		`{"code": "1", "env": {"A;ls": "b"}}`:   "only letters",
		`{"code": "1", "env": {"A": "\u0000"}}`: "has a NUL",
	} {
		if reply := s.Post(event.CodeRequested, data); reply.Status != http.StatusBadRequest || !strings.Contains(reply.Body, want) {
			t.Errorf("%s got %d: %s", data, reply.Status, reply.Body)
		}
	}
}

func TestStateResetIsToldToEachContextThatLostVariables(t *testing.T) {
	s := servertest.Start(t)
	want := func(language, context string, reset bool) {
		t.Helper()
		if r := runIn(t, s, event.CodeRequest{Code: "n=1", Workspace: "w", Language: language, Context: context}); r.Status != event.StatusOK || r.StateReset != reset {
			t.Errorf("%s in the context %q ended as %s with state_reset %t", language, context, r.Status, r.StateReset)
		}
	}
	want("bash", "", false)
	want("python", "", false)
	want("bash", "b", false)
	s.Stop(syscall.SIGKILL)
	s = servertest.StartIn(t, s.DataDir)
	want("bash", "new", false)
	want("python", "", true)
	want("bash", "b", true)
	want("bash", "b", false)
}
