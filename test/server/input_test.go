package server

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

// refused fails the test unless reply is a problem with this status, whose detail holds the word.
func refused(t *testing.T, what string, reply servertest.Reply, status int, word string) {
	t.Helper()
	if reply.Status != status || reply.Header.Get("Content-Type") != "application/problem+json" ||
		!strings.Contains(servertest.As[struct{ Detail string }](t, reply.Body).Detail, word) {
		t.Errorf("%s: got %d %.300s; want %d about %q", what, reply.Status, reply.Body, status, word)
	}
}

func TestBadEventsAreRefusedBeforeAnythingIsStored(t *testing.T) {
	s := servertest.Start(t)
	const good = `{"code": "1"}`
	for _, test := range []struct {
		data, header string
		status       int
		word         string
	}{
		{good, "Ce-Id: ", 400, "Ce-Id"},
		{good, "Ce-Specversion: 2.0", 400, "specversion"},
		{good, "Ce-Time: yesterday", 400, "yesterday"},
		{good, "Ce-Id: " + strings.Repeat("x", 1025), 400, "id"},
		{good, "Ce-Type: com.example.other", 400, "com.example.other"},
		{good, "Ce-Type: " + event.CodeCompleted, 400, "not accepted"},
		{good, "Ce-Type: " + event.TaskStarted, 400, "not accepted"},
		{good, "Ce-Type: " + event.ChatRequested, 400, "message"},
		{good, "Content-Type: application/x-www-form-urlencoded", 415, "application/json"},
		{good, "Content-Encoding: gzip", 415, "uncompressed"},
		{good, "Prefer: wait=soon", 400, "Prefer"},
		{good, "Content-Type: application/cloudevents+json", 400, "specversion"},
		{"[]", "Content-Type: application/cloudevents-batch+json", 415, "one event"},
		{`{"message": "hi", "conversation": "a/b"}`, "Ce-Type: " + event.ChatRequested, 400, "conversation"},
		{``, "", 400, "JSON object"},
		{`null`, "", 400, "JSON object"},
		{`{"code": "1"`, "", 400, "not valid JSON"},
		{"{\"code\": \"\xff\"}", "", 400, "UTF-8"},
		{`{}`, "", 400, `"code"`},
		{`{"code": " \n"}`, "", 400, `"code"`},
		{`{"code": 1}`, "", 400, "must be a string"},
		{`{"code": "1", "timeout": 5}`, "", 400, "timeout_seconds"},
		{`{"code": "1", "timeout_seconds": "5"}`, "", 400, "must be a number"},
		{`{"code": "1", "timeout_seconds": 0}`, "", 400, "above 0"},
		{`{"code": "1", "workspace": ".."}`, "", 400, "workspace"},
		{`{"code": "1", "workspace": "a\u0000"}`, "", 400, "workspace"},
		{strings.Repeat(" ", 7<<20), "", 413, "too large"},
	} {
		headers := []string{"Ce-Id: reused"}
		if test.header != "" {
			headers = append(headers, test.header)
		}
		refused(t, fmt.Sprintf("%.50q with %.50q", test.data, test.header), s.Post(event.CodeRequested, test.data, headers...), test.status, test.word)
	}
	if reply := s.Post(event.CodeRequested, good, "Ce-Id: reused", servertest.Wait); reply.Status != http.StatusOK || reply.Header.Get("Idempotent-Replayed") != "" {
		t.Errorf("a refused event used up its id: %d %s", reply.Status, reply.Body)
	}
	if ran := executions(t, s.User, client.Filter{}); len(ran) != 1 {
		t.Errorf("%d executions are on record", len(ran))
	}

	for path, word := range map[string]string{
		"/v1/executions?limit=0": "limit", "/v1/executions?status=fine": "status", "/v1/executions?since=Monday": "since",
		"/v1/executions?cursor=x": "cursor", "/v1/executions?run=%00": "NUL", "/v1/conversations?cursor=x": "cursor",
	} {
		refused(t, path, s.Do(http.MethodGet, path, ""), http.StatusBadRequest, word)
	}
	refused(t, "a wrong route", s.Do(http.MethodGet, "/v2/events", ""), http.StatusNotFound, "/v1/events")
	refused(t, "a wrong method", s.Do(http.MethodGet, "/v1/events", ""), http.StatusMethodNotAllowed, "POST")
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

// put uploads size bytes. The server learns the size only by reading.
func put(t *testing.T, u *servertest.User, path string, size int64) servertest.Reply {
	t.Helper()
	response, err := u.Open(http.MethodPut, path, io.LimitReader(zeros{}, size))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return servertest.Reply{Status: response.StatusCode, Header: response.Header, Body: string(body)}
}

func TestEachLimitOnInputHoldsAtItsEdge(t *testing.T) {
	s := servertest.Start(t)
	code := func(size int) event.CodeRequest {
		return event.CodeRequest{Code: "#" + strings.Repeat("\x01", size-4) + "\n42"}
	}
	if result := s.Exec("", code(1<<20).Code); result.Stdout != "42\n" {
		t.Errorf("1 MiB of code: %+v", result)
	}
	refused(t, "code", s.Post(event.CodeRequested, code(1<<20+1)), http.StatusRequestEntityTooLarge, "code")

	s.Begin(event.ChatRequested, event.ChatRequest{Message: strings.Repeat("x", 256<<10)})
	refused(t, "message", s.Post(event.ChatRequested, event.ChatRequest{Message: strings.Repeat("x", 256<<10+1)}), http.StatusRequestEntityTooLarge, "message")

	s.Begin(event.CodeRequested, event.CodeRequest{Code: "1", TimeoutSeconds: 1200})
	refused(t, "timeout", s.Post(event.CodeRequested, event.CodeRequest{Code: "1", TimeoutSeconds: 1200.1}), http.StatusBadRequest, "1200")

	refused(t, "file", put(t, s.User, "/v1/workspaces/w/files/big", 100<<20+1), http.StatusRequestEntityTooLarge, "SANDCHAIN_MAX_FILE")
	refused(t, "what it left", s.Do(http.MethodGet, "/v1/workspaces/w/files", ""), http.StatusNotFound, "workspace")
	if reply := put(t, s.User, "/v1/workspaces/w/files/big", 100<<20); reply.Status != http.StatusCreated {
		t.Error(reply.Body)
	}

	for size, cut := range map[int]bool{1 << 20: false, 1<<20 + 1: true} {
		for _, stream := range []string{"stdout", "stderr"} {
			result := s.Exec("", fmt.Sprintf("import sys; print('x' * %d, file=sys.%s)", size-1, stream))
			if kept := len(result.Stdout + result.Stderr); result.Truncated != cut || kept > 1<<20 || !cut && kept != size {
				t.Errorf("%d bytes of %s came back as %d, truncated %t", size, stream, kept, result.Truncated)
			}
		}
	}
}

func TestFileNames(t *testing.T) {
	s := servertest.Start(t, "SANDCHAIN_MAX_WORKSPACE=1MiB")
	const files = "/v1/workspaces/w/files/"
	for name, word := range map[string]string{"../x": "..", "a/%2e%2e/x": "..", "/etc/passwd": "slash", "a%00b": "NUL", "history/x.py": "history", "": "empty"} {
		refused(t, name, s.Do(http.MethodPut, files+name, "x"), http.StatusBadRequest, word)
	}
	for _, name := range []string{"売上 2026.csv", "données/été #1?.txt", `100% "sure".txt`, "a..b"} {
		file, err := s.Client.Upload(t.Context(), "w", name, strings.NewReader(name), -1)
		if err != nil {
			t.Fatal(err)
		}
		result := s.Exec("w", fmt.Sprintf("open(%q, 'a').write('!');", name))
		if len(result.Files) != 1 || s.Get(result.Files[0].URL) != name+"!" || s.Get(file.URL) != name+"!" {
			t.Errorf("%s: %+v", name, result)
		}
	}
	refused(t, "a file as a folder", s.Do(http.MethodPut, files+"a..b/c", "x"), http.StatusConflict, "a..b")

	if reply := put(t, s.User, "/v1/workspaces/full/files/a", 1<<20); reply.Status != http.StatusCreated {
		t.Error(reply.Body)
	}
	refused(t, "a full workspace", put(t, s.User, "/v1/workspaces/full/files/b", 1), http.StatusRequestEntityTooLarge, "SANDCHAIN_MAX_WORKSPACE")

	s.Put("odd", "a", "x")
	refused(t, "a page too many", put(t, s.User, "/v1/workspaces/odd/files/b", 1<<20-1), http.StatusRequestEntityTooLarge, "4 KiB")
	s.Put("odd", "b", strings.Repeat("x", 1<<20-4096))
	for workspace, want := range map[string]string{"full": "1048576\n", "odd": "1\n"} {
		if result := s.Exec(workspace, "len(open('a').read())"); result.Stdout != want {
			t.Errorf("code in the workspace %s: %+v", workspace, result)
		}
	}
}
