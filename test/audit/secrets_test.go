package audit

import (
	"archive/zip"
	"compress/gzip"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

const value = "tok_9f8e7d6c5b4a39281706"

// serveAPI answers only those who have the value, and echoes their credentials.
func serveAPI(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	switch {
	case password != value && r.Header.Get("Authorization") != "Bearer "+value:
		http.Error(w, "refused "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	case r.URL.Path == "/simple/greet/":
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, `<a href="/greet-1-py3-none-any.whl">greet-1-py3-none-any.whl</a>`)
	case strings.HasSuffix(r.URL.Path, ".whl"):
		wheel := zip.NewWriter(w)
		defer wheel.Close()
		for name, text := range map[string]string{
			"greet.py": "WORD = 'hello'", "greet-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1\n",
			"greet-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n", "greet-1.dist-info/RECORD": "",
		} {
			part, _ := wheel.Create(name)
			_, _ = io.WriteString(part, text)
		}
	default:
		w.Header().Set("X-Echo", value)
		w.Header().Set("Content-Encoding", "gzip")
		body := gzip.NewWriter(w)
		defer body.Close()
		fmt.Fprint(body, "welcome ", r.Header.Get("Authorization"))
	}
}

// searchSandbox looks for the value in the environment, memory and files that code can read. So that it does not find its
// own copy, it holds only the value's hex, and the first half of its bytes.
const searchSandbox = `import glob, os
hexed = %q
size = len(hexed) // 2
half = bytes.fromhex(hexed[:size // 2 * 2])
def holds(data):
    at = data.find(half)
    while at >= 0 and data[at:at + size].hex() != hexed:
        at = data.find(half, at + 1)
    return at >= 0
found = []
for path in glob.glob("/proc/[0-9]*/environ") + glob.glob("/tmp/**", recursive=True, include_hidden=True) + glob.glob("history/*"):
    try:
        found += [path] * holds(open(path, "rb").read())
    except OSError:
        pass
with open("/proc/self/mem", "rb", 0) as memory:
    for line in open("/proc/self/maps").readlines():
        if line.split()[1].startswith("rw"):
            start, end = (int(n, 16) for n in line.split()[0].split("-"))
            for at in range(start, end, 1 << 22):
                found += ["memory"] * holds(os.pread(memory.fileno(), min(end - at, (1 << 22) + size), at))
"memory" in found, found[:3]`

func TestASecretReachesItsHostAndNothingElse(t *testing.T) {
	api, other := httptest.NewTLSServer(http.HandlerFunc(serveAPI)), httptest.NewTLSServer(http.HandlerFunc(serveAPI))
	defer api.Close()
	defer other.Close()
	authorities := filepath.Join(t.TempDir(), "authorities.pem")
	check(t, os.WriteFile(authorities, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw}), 0o600))
	s := servertest.Start(t, "SSL_CERT_FILE="+authorities, "SANDCHAIN_LOG_LEVEL=debug")
	u, stranger, host := s.Tenant("research"), s.Tenant("finance"), api.Listener.Addr().String()
	secret, err := u.Client.PutSecret(t.Context(), "TOKEN", value, []string{host})
	check(t, err)

	get := fmt.Sprintf("import os, requests\nheaders = {'Authorization': 'Bearer ' + os.environ.get('TOKEN', %q)}\nr = requests.get(%%q, headers=headers, verify=%%s)\nr.text, r.headers.get('X-Echo')", secret.Placeholder)
	if result := u.Exec("w", fmt.Sprintf(get, api.URL, "True")); result.Status != event.StatusError {
		t.Errorf("a secret opened the network: %+v", result)
	}
	for _, tenant := range []string{"research", "finance"} {
		exits(t, s.Run("tenants", "set", tenant, "--allowed-domains", host+","+other.Listener.Addr().String()), 0)
	}
	stars := strings.Repeat("*", len(value))
	used := u.Exec("w", fmt.Sprintf(get, api.URL, "True"))
	has(t, used.Stdout+used.Stderr, fmt.Sprintf("('welcome Bearer %s', '%[1]s')", stars))
	has(t, u.Get("/v1/executions/"+used.ExecutionID+".meta.json"), "\"secrets\": [\n    \"TOKEN\"")
	has(t, u.Exec("w", fmt.Sprintf(get, other.URL, "False")).Stdout, "refused Bearer "+secret.Placeholder)
	has(t, stranger.Exec("", fmt.Sprintf(get, api.URL, "False")).Stdout, "refused Bearer "+secret.Placeholder)
	for language, code := range map[string]string{
		"bash":       `curl -sS -u "me:$TOKEN" ` + api.URL,
		"javascript": fmt.Sprintf("await (await fetch(%q, {headers: {Authorization: 'Bearer ' + process.env.TOKEN}})).text()", api.URL),
	} {
		result := run(t, u, event.CodeRequest{Workspace: "w", Language: language, Code: code})
		has(t, result.Stdout+result.Stderr, "welcome B", "****************")
	}
	installed := u.Exec("w", "!pip install -q -i https://me:$TOKEN@"+host+"/simple greet\nimport greet\ngreet.WORD")
	has(t, installed.Stdout+installed.Stderr, "'hello'")
	for text, want := range map[string]string{value: "(False, [])", secret.Placeholder: "(True,"} {
		search := run(t, u, event.CodeRequest{Workspace: "w", MemoryMB: 4096, TimeoutSeconds: 600, Code: fmt.Sprintf(searchSandbox, hex.EncodeToString([]byte(text)))})
		has(t, search.Stdout+search.Stderr+search.Reason, want)
	}
	exits(t, servertest.Run(t, []string{"SANDCHAIN_SERVER=" + s.URL, "SANDCHAIN_API_KEY=" + u.Key}, "replay", used.ExecutionID), 1, "no network or secrets")

	export := unzip(t, u.Get("/v1/record/export"))
	has(t, export[entries], `"secrets":["TOKEN"]`)
	for place, text := range map[string]string{"export": string(pack(export)), "data": folderText(t, s.DataDir), "log": s.Log(), "list": u.Get("/v1/secrets")} {
		if strings.Contains(text, value) {
			t.Errorf("the value is in the %s", place)
		}
	}
	for body, word := range map[string]string{
		`{"value": "a\nb", "hosts": ["a.test"]}`: "line break", `{"value": "abc"}`: "hosts", `{"value": "abc", "hosts": ["https://a.test"]}`: "not a URL",
	} {
		refused(t, u.Do(http.MethodPut, "/v1/secrets/A", body), http.StatusBadRequest, word)
	}
	refused(t, u.Do(http.MethodPut, "/v1/secrets/PATH", `{"value": "abc", "hosts": ["a.test"]}`), http.StatusBadRequest, "another name")
	check(t, u.Client.DeleteSecret(t.Context(), "TOKEN"))
	has(t, u.Exec("w", "'TOKEN' in os.environ").Stdout, "False")
}
