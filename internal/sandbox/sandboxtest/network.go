// This file tests a sandbox with the network off, and with a proxy. Each step is one execution and its expected
// outcome.

package sandboxtest

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

var networkOff = []step{
	{name: "requests", code: "import requests\nrequests.get('https://site.test/')", status: event.StatusError, err: "…ConnectionError…network is off…"},
	{name: "pip", code: "%pip install no-such-thing", out: "…", err: "…network is off…"},
	{name: "pip, for what is there", code: "!pip install numpy", out: "…already satisfied…", err: "…"},
}

// testProxy lets the code reach two servers of its own, under made-up names.
func testProxy(t *testing.T, backend sandbox.Backend) {
	mux := http.NewServeMux()
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(w, "%s %s", r.Host, body)
	})
	mux.HandleFunc("/simple/tiny/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, `<a href="/tiny-1.0-py3-none-any.whl">tiny</a>`)
	})
	wheel := tinyWheel(t)
	mux.HandleFunc("/tiny-1.0-py3-none-any.whl", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(wheel) })
	plain, secure := httptest.NewServer(mux), httptest.NewTLSServer(mux)
	defer plain.Close()
	defer secure.Close()

	dial := func(ctx context.Context, host string, port int) (net.Conn, error) {
		server := map[string]*httptest.Server{"site.test:80": plain, "site.test:443": secure, "127.0.0.1:81": plain}[fmt.Sprintf("%s:%d", host, port)]
		if server == nil {
			return nil, fmt.Errorf("%s is not on the list", host)
		}
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}
	steps := []step{
		{name: "http", code: "import requests, urllib3\nurllib3.disable_warnings()\nprint(requests.post('http://site.test/echo', 'plain').text)", out: "site.test plain\n"},
		{name: "https, well past the window", code: "s = requests.Session()\nbody = 'abcdefg' * 500_000\ns.post('https://site.test/echo', body, verify=False).text == 'site.test ' + body", out: "True\n"},
		{name: "a session from before", code: "s.get('https://site.test/echo', verify=False).ok", out: "True\n"},
		{
			name: "connections that are left open", out: "30\n",
			code: "import os, select, socket\nleft = [socket.create_connection(os.environ['http_proxy'][7:].split(':')) for _ in range(30)]\n" +
				"for c in left: c.sendall(b'CONNECT site.test:443 HTTP/1.1\\r\\n\\r\\n')\nsum(b' 200 ' in c.recv(99) for c in left)",
		},
		{name: "have ended before the next code begins", code: "len(select.select(left, [], [], 0)[0])", out: "30\n"},
		{
			name: "more at once than there are tunnels", out: "100\n",
			code: "import asyncio, os\nasync def get():\n    r, w = await asyncio.open_connection(*os.environ['http_proxy'][7:].split(':'))\n" +
				"    w.write(b'GET http://site.test/echo HTTP/1.1\\r\\nHost: site.test\\r\\n\\r\\n')\n    reply = await r.read()\n    w.close()\n    return b'200 OK' in reply\n" +
				"sum(await asyncio.gather(*[get() for _ in range(100)]))",
		},
		{name: "https refused", code: "requests.get('https://other.test/')", status: event.StatusError, err: "…403 other.test is not on the list…"},
		{name: "http refused", code: "r = s.get('http://other.test/')\nr.status_code, r.text", out: "(403, 'other.test is not on the list\\n')\n"},
		{name: "a loopback address that Dial allows", code: "requests.get('http://127.0.0.1:81/echo').text", out: "'127.0.0.1:81 '\n"},
		{
			name: "the code's own server", out: "501\n", err: "…",
			code: "import http.server as h, threading\nown = h.HTTPServer(('127.0.0.1', 0), h.BaseHTTPRequestHandler)\nthreading.Thread(target=own.serve_forever).start()\n" +
				"requests.get(f'http://localhost:{own.server_port}/').status_code",
		},
		{name: "pip", code: "%pip install -q -i http://site.test/simple --trusted-host site.test tiny\nimport tiny\ntiny.ANSWER, tiny.__file__.startswith(os.environ['HOME'])", out: "(12, True)\n", err: "…"},
		{name: "pip refused", code: "!pip install -q -i https://other.test/simple other", err: "…other.test is not on the list…"},
	}
	for i := range steps {
		steps[i].dial = dial
	}
	script(append(steps, step{name: "off again", code: "requests.get('http://site.test/echo')", status: event.StatusError, err: "…network is off…"}))(t, backend)
}

func tinyWheel(t *testing.T) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, text := range map[string]string{
		"tiny.py":                     "ANSWER = 12\n",
		"tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
		"tiny-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"tiny-1.0.dist-info/RECORD":   "",
	} {
		file, err := archive.Create(name)
		if err == nil {
			_, err = io.Copy(file, strings.NewReader(text))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}
