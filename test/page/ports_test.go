package page

import (
	_ "embed"
	"net/http"
	"slices"
	"strings"
	"testing"

	"sandchain/pkg/client"
	"sandchain/test/servertest"
)

//go:embed testdata/server.py
var portServer string

const otherPort = "/v1/workspaces/other/ports/8000/"

// Scripts that give "refused" if the browser or the server stops them. Each %s is a URL.
const (
	tryStorage = `(async () => localStorage.secret)().catch(() => "refused")`
	tryFetch   = `fetch(%s).then((reply) => reply.text(), () => "refused")`
	tryPicture = `Object.assign(new Image(), {src: %s}).decode().then(() => "shown", () => "refused")`
	trySocket  = `new Promise((resolve) => {
		const socket = new WebSocket(%s);
		Object.assign(socket, {onopen: () => socket.send("hello"), onmessage: (m) => resolve(m.data), onclose: () => resolve("refused")});
	})`
)

// post sends a request that must have the status, and returns the reply's body.
func post(t *testing.T, u *servertest.User, status int, path, body string) string {
	t.Helper()
	reply := u.Do(http.MethodPost, path, body)
	if reply.Status != status {
		t.Fatalf("POST %s: %d %s", path, reply.Status, reply.Body)
	}
	return reply.Body
}

// servePort starts testdata/server.py in a workspace, and waits until it answers.
func servePort(t *testing.T, u *servertest.User, workspace string) {
	t.Helper()
	u.Put(workspace, "server.py", portServer)
	post(t, u, http.StatusCreated, "/v1/workspaces/"+workspace+"/processes", `{"argv": ["python3", "server.py"]}`)
	servertest.Eventually(t, "the server listens", func() bool {
		return u.Do(http.MethodGet, "/v1/workspaces/"+workspace+"/ports/8000/visits", "").Status == http.StatusOK
	})
}

// reached has a page try each way to Sandchain's storage, its API and the workspace "other". It returns those that worked.
// What the page cannot read is judged by its effect on the server.
func reached(b *tab, u *servertest.User) (ways []string) {
	b.t.Helper()
	read := map[string]string{"storage": eval[string](b, tryStorage), "fetch": eval[string](b, js(tryFetch, "/v1/workspaces"))}
	eval[string](b, js(tryFetch, otherPort+"fetch"))
	eval[string](b, js(tryPicture, otherPort+"picture.svg"))
	eval[string](b, js(trySocket, otherPort+"socket"))
	eval[bool](b, `fetch("/v1/workspaces/files/fork", {method: "POST", mode: "no-cors", body: '{"name": "posted"}'}).then(() => true, () => false)`)
	eval[bool](b, `(document.body.appendChild(Object.assign(document.createElement("form"), {method: "post", action: "/v1/workspaces/files/resume"})).submit(), true)`)
	b.until(`location.pathname.endsWith("/resume") || location.protocol === "chrome-error:"`)

	for way, got := range read {
		if got != "refused" {
			ways = append(ways, way)
		}
	}
	if u.Do(http.MethodGet, "/v1/workspaces/posted", "").Status != http.StatusNotFound {
		ways = append(ways, "no-cors POST")
	}
	if stateOf(b.t, u, "files") != "stopped" {
		ways = append(ways, "form")
	}
	ways = append(ways, servertest.As[[]string](b.t, u.Get(otherPort+"visits"))...)
	slices.Sort(ways)
	return ways
}

func TestAPageFromAPortIsConfined(t *testing.T) {
	for _, c := range []struct {
		name       string
		keys, link bool
	}{{"link with keys", true, true}, {"link without keys", false, true}, {"route without keys", false, false}} {
		t.Run(c.name, func(t *testing.T) {
			s := servertest.Start(t)
			u, home, address := s.User, s.URL, s.URL+"/v1/workspaces/own/ports/8000/"
			if c.keys {
				u = s.Tenant("research")
				home += "/#key=" + u.Key
			}
			servePort(t, u, "own")
			servePort(t, u, "other")
			u.Put("files", "a.txt", "a")
			if c.link {
				address = servertest.As[client.Link](t, post(t, u, http.StatusCreated, "/v1/workspaces/own/links", `{"port": 8000}`)).URL
			}
			b := open(t, home)
			b.count("#message", 1)
			eval[string](b, `localStorage.secret = "ours"`)

			// The browser logs what it blocks, which in the first tab would fail the test.
			served := b.newTab(address)
			served.until(`document.title === "inline"`)
			if c.link {
				served.see("h1", "Inside, with its script")
				for script, want := range map[string]string{
					js(tryFetch, "app.js"): "with its script", js(tryPicture, "picture.svg"): "shown", js(trySocket, "socket"): "hello",
					`fetch("echo", {method: "POST", headers: {"Content-Type": "application/json"}, body: "[42]"}).then((reply) => reply.text())`: "[42]",
				} {
					if got := eval[string](served, script); !strings.Contains(got, want) {
						t.Errorf("%s gave %q, want %q", script, got, want)
					}
				}
			}
			if ways := reached(served, u); len(ways) > 0 {
				t.Errorf("the page got through by %q", ways)
			}
			if c.keys || c.link {
				return
			}
			// The same scripts work from Sandchain's own origin, so it is not a fault of theirs that stopped them.
			want := []string{"/fetch", "/picture.svg", "/socket", "fetch", "form", "no-cors POST", "storage"}
			if ways := reached(b.newTab(s.URL+"/v1/workspaces"), u); !slices.Equal(ways, want) {
				t.Errorf("from Sandchain's origin %q worked, want %q", ways, want)
			}
		})
	}
}
