package page

import (
	_ "embed"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"sandchain/pkg/client"
	"sandchain/test/servertest"
)

//go:embed testdata/server.py
var portServer string

const (
	ownPort   = "/v1/workspaces/own/ports/8000/"
	otherPort = "/v1/workspaces/other/ports/8000/"
)

// Scripts that give "refused" if the browser or the server stops them. The first %s is a URL.
const (
	tryStorage = `(async () => localStorage.secret)().catch(() => "refused")`
	tryFetch   = `fetch(%s, {headers: %s}).then((reply) => reply.ok ? reply.text() : "refused", () => "refused")`
	tryPicture = `Object.assign(new Image(), {src: %s}).decode().then(() => "shown", () => "refused")`
	trySocket  = `new Promise((resolve) => {
		const socket = new WebSocket(%s);
		Object.assign(socket, {onopen: () => socket.send("hello"), onmessage: (m) => resolve(m.data), onclose: () => resolve("refused")});
	})`
)

// servePort starts testdata/server.py in a workspace, and waits until it answers.
func servePort(t *testing.T, u *servertest.User, workspace string) {
	t.Helper()
	u.Put(workspace, "server.py", portServer)
	u.Spawn(workspace, "python3 server.py")
	servertest.Eventually(t, "the server listens", func() bool {
		return u.Do(http.MethodGet, "/v1/workspaces/"+workspace+"/ports/8000/visits", "").Status == http.StatusOK
	})
}

// portProxy returns the URL of a proxy to a server. It adds the key to requests for ownPort, since a browser cannot send
// one when it opens a page. It takes the protective headers from the reply to a URL that ends in "?unconfined".
func portProxy(t *testing.T, s *servertest.Server, key string) string {
	target, _ := url.Parse(s.URL)
	front := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Host = r.In.Host
			if key != "" && strings.HasPrefix(r.In.URL.Path, ownPort) {
				r.Out.Header.Set("Authorization", "Bearer "+key)
			}
		},
		ModifyResponse: func(reply *http.Response) error {
			if reply.Request.URL.RawQuery == "unconfined" {
				reply.Header.Del("Content-Security-Policy")
				reply.Header.Del("Referrer-Policy")
			}
			return nil
		},
	})
	t.Cleanup(front.Close)
	return front.URL
}

// reached has a page try each way to Sandchain's storage, its API and the workspace "other", and returns those that worked.
// The page is told the key, if there is one. What it cannot read is judged by its effect on the server.
func reached(b *tab, u *servertest.User) (ways []string) {
	b.t.Helper()
	headers := map[string]string{}
	if u.Key != "" {
		headers["Authorization"] = "Bearer " + u.Key
	}
	read := map[string]string{"storage": eval[string](b, tryStorage), "fetch": eval[string](b, js(tryFetch, "/v1/workspaces", headers))}
	eval[string](b, js(tryFetch, otherPort+"fetch", headers))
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
	if u.State("files").State != "stopped" {
		ways = append(ways, "form")
	}
	ways = append(ways, servertest.As[[]string](b.t, u.Get(otherPort+"visits"))...)
	slices.Sort(ways)
	return ways
}

// checkOwnPort checks that a page from a link can still use the server that it came from.
func checkOwnPort(b *tab) {
	b.t.Helper()
	b.see("h1", "Inside, with its script")
	for script, want := range map[string]string{
		js(tryFetch, "app.js", struct{}{}): "with its script",
		js(tryPicture, "picture.svg"):      "shown",
		js(trySocket, "socket"):            "hello",
		`fetch("echo", {method: "POST", headers: {"Content-Type": "application/json"}, body: "[42]"}).then((reply) => reply.text())`: "[42]",
	} {
		if got := eval[string](b, script); !strings.Contains(got, want) {
			b.t.Errorf("%s gave %q, want %q", script, got, want)
		}
	}
}

func TestAPageFromAPortIsConfined(t *testing.T) {
	for _, c := range []struct {
		name       string
		keys, link bool
	}{{"link with keys", true, true}, {"route with keys", true, false}, {"link without keys", false, true}, {"route without keys", false, false}} {
		t.Run(c.name, func(t *testing.T) {
			s := servertest.Start(t)
			u, signIn, path := s.User, "/", ownPort
			unconfined := []string{"/fetch", "/picture.svg", "/socket", "fetch", "form", "no-cors POST", "storage"}
			if c.keys { // Only fetch can send a key.
				u, unconfined = s.Tenant("research"), []string{"/fetch", "fetch", "storage"}
				signIn = "/#key=" + u.Key
			}
			servePort(t, u, "own")
			servePort(t, u, "other")
			u.Put("files", "a.txt", "a")
			if c.link {
				link := servertest.As[client.Link](t, u.Workspace(http.StatusCreated, http.MethodPost, "own/links", `{"port": 8000}`))
				path = strings.TrimPrefix(link.URL, s.URL)
			}
			origin := portProxy(t, s, u.Key)
			b := open(t, origin+signIn)
			b.count("#message", 1)
			eval[string](b, `localStorage.secret = "ours"`)

			// The browser logs what it blocks, which in the first tab would fail the test.
			served := b.newTab(origin + path)
			served.until(`document.title === "inline"`)
			if c.link {
				checkOwnPort(served)
			}
			if ways := reached(served, u); len(ways) > 0 {
				t.Errorf("the page got through by %q", ways)
			}
			// The same page does get through without the headers, so it was not stopped by a fault in the scripts.
			if ways := reached(b.newTab(origin+path+"?unconfined"), u); !slices.Equal(ways, unconfined) {
				t.Errorf("without the headers %q worked, want %q", ways, unconfined)
			}
		})
	}
}
