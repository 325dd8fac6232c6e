package e2b

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strings"
	"testing"
)

func zipped(size int) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(make([]byte, size))
	_ = w.Close()
	return out.String()
}

func TestBadInput(t *testing.T) {
	const (
		start, files = "/process.Process/Start", "/filesystem.Filesystem/"
		form, part   = "Content-Type: multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"cut\"\r\n\r\n"
		gzipped      = "Content-Encoding: gzip"
	)
	s := serve(t, "SANDCHAIN_MAX_FILE=1MiB")
	b := create(t, s, "", "")
	for _, test := range []struct {
		status           int
		says, path, body string
		headers          []string
	}{
		{400, `{"code":400,"message":"the body must be a JSON object`, "/v2/sandboxes", "{", nil},
		{400, "timeout", "/v2/sandboxes", `{"timeout": "long"}`, nil},
		{400, "timeout", "/v2/sandboxes", `{"timeout": 9999999999999}`, nil},
		{400, "SANDCHAIN_MAX_MEMORY", "/v2/sandboxes", `{"memoryMB": 999999}`, nil},
		{400, "SANDCHAIN_MAX_CPUS", "/v2/sandboxes", `{"cpuCount": 8}`, nil},
		{400, "variable's name", "/v2/sandboxes", `{"envVars": {"a=b": ""}}`, nil},
		{400, "control character", "/v2/sandboxes", `{"metadata": {"a": "\u0000"}}`, nil},
		{400, "no image", "/v2/sandboxes", `{"templateID": "a\u0000"}`, nil},
		{400, "timeout", "/sandboxes/ID/timeout", "", nil},
		{400, "count", "/sandboxes/ID/fork", `{"count": 0}`, nil},
		{400, "name", "/sandboxes/ID/snapshots", `{"name": "a\nb"}`, nil},
		{404, "not found", "/sandboxes/absent/pause", "", nil},

		{400, "code", "/execute", "{}", nil},
		{400, "not both", "/execute", `{"code": "1", "language": "js", "context_id": "python"}`, nil},
		{400, "UTF-8", "/execute", "{\"code\": \"\xff\"}", nil},
		{404, "context", "/execute", `{"code": "1", "context_id": "absent"}`, nil},
		{400, "choose one of", "/contexts", `{"language": "cobol"}`, nil},

		{200, "invalid_argument", start, frame(`{"process": {}}`), []string{stream}},
		{200, "invalid_argument", start, frame("not JSON"), []string{stream}},
		{200, "protocol error", start, frame(`{"process": {"cmd": "true"}}`)[:12], []string{stream}},
		{200, "resource_exhausted", start, "\x00\x7f\xff\xff\xff" + strings.Repeat("a", 100), []string{stream}},
		{200, "no folder", start, frame(`{"process": {"cmd": "true", "cwd": "absent"}}`), []string{stream}},
		{200, "columns", start, frame(`{"process": {"cmd": "true"}, "pty": {}}`), []string{stream}},
		{415, "", start, "{}", nil},
		{200, "not_found", "/process.Process/Connect", frame(`{"process": {"pid": 1}}`), []string{stream}},
		{404, "not_found", "/process.Process/SendInput", `{"process": {}}`, nil},
		{400, "invalid_argument", "/process.Process/SendInput", `{"input": {"stdin": "not base64"}}`, nil},
		{400, "SIGNAL_SIGTERM", "/process.Process/SendSignal", `{"process": {"pid": 1}}`, nil},
		{501, "unimplemented", "/process.Process/Absent", "{}", nil},
		{400, "NUL", files + "Stat", `{"path": "a\u0000"}`, nil},
		{400, "depth", files + "ListDir", `{"depth": 1000}`, nil},
		{403, "permission_denied", files + "MakeDir", `{"path": "/usr/a"}`, nil},
		{404, "not_found", files + "CreateWatcher", `{"path": "absent"}`, nil},
		{404, "not_found", files + "GetWatcherEvents", `{"watcherId": "absent"}`, nil},

		{400, "no path", "/files", "a", nil},
		{400, "cut short", "/files", part + "a", []string{form}},
		{400, "malformed", "/files?path=cut", "not gzip", []string{gzipped}},
		{400, "cut short", "/files?path=cut", zipped(1000)[:20], []string{gzipped}},
		{413, "SANDCHAIN_MAX_FILE", "/files?path=cut", zipped(2 << 20), []string{gzipped}},
		{401, "signature", "/files?path=cut&signature=v1_a", "a", nil},
	} {
		b.expect(test.status, test.says, post, test.path, test.body, test.headers...)
	}
	var watcher string
	for range 64 {
		watcher = b.expect(http.StatusOK, "watcherId", post, files+"CreateWatcher", `{"path": "."}`)
	}
	b.expect(http.StatusTooManyRequests, "64 watchers", post, files+"CreateWatcher", `{"path": "."}`)
	b.expect(http.StatusOK, "{}", post, files+"RemoveWatcher", watcher)
	b.expect(http.StatusOK, "watcherId", post, files+"CreateWatcher", `{"path": "."}`)
	for _, query := range []string{"limit=0", "state=asleep", "order=up", "nextToken=z", "startedAfter=noon", "metadata=a%3D%25zz"} {
		b.expect(http.StatusBadRequest, `"code":400`, get, "/v2/sandboxes?"+query, "")
	}
	b.expect(http.StatusNotFound, "", get, "/files?path=cut", "")
	if listed := b.expect(http.StatusOK, b.id, get, "/v2/sandboxes", ""); strings.Count(listed, "sandboxID") != 1 {
		t.Errorf("a refused request made a sandbox: %s", listed)
	}
	b.expect(http.StatusOK, `"text":"42"`, post, "/execute", `{"code": "6 * 7"}`)
}
