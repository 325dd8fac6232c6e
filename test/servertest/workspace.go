package servertest

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

// Workspace makes a request to a route below a workspace, and returns the body of a reply that must have the given status.
func (u *User) Workspace(status int, method, path, body string, headers ...string) string {
	u.t.Helper()
	return u.want(status, u.Do(method, "/v1/workspaces/"+path, body, headers...)).Body
}

// State reads a workspace.
func (u *User) State(workspace string) client.WorkspaceDetails {
	u.t.Helper()
	return As[client.WorkspaceDetails](u.t, u.Get("/v1/workspaces/"+workspace))
}

// Pause pauses a workspace, and returns it.
func (u *User) Pause(workspace string) client.WorkspaceDetails {
	u.t.Helper()
	return As[client.WorkspaceDetails](u.t, u.Workspace(http.StatusOK, http.MethodPost, workspace+"/pause", ""))
}

// Fork forks a workspace, and returns the fork.
func (u *User) Fork(workspace, name string) client.WorkspaceDetails {
	u.t.Helper()
	return As[client.WorkspaceDetails](u.t, u.Workspace(http.StatusCreated, http.MethodPost, workspace+"/fork", fmt.Sprintf(`{"name": %q}`, name)))
}

// Spawn starts a line of bash as a process, with its input open.
func (u *User) Spawn(workspace, command string, headers ...string) client.Process {
	u.t.Helper()
	body, _ := json.Marshal(event.ProcessRequest{Argv: []string{"bash", "-c", command}, Stdin: true})
	return As[client.Process](u.t, u.Workspace(http.StatusCreated, http.MethodPost, workspace+"/processes", string(body), headers...))
}

// Ended returns the result of a process, once it has one.
func (u *User) Ended(workspace string, p client.Process) event.Result {
	u.t.Helper()
	Eventually(u.t, "the process has ended", func() bool {
		p = As[client.Process](u.t, u.Get("/v1/workspaces/"+workspace+"/processes/"+p.ID))
		return p.Result != nil
	})
	return *p.Result
}

// Serve starts a process that listens on a port, and returns once it answers.
func (u *User) Serve(workspace string, port int, command string) client.Process {
	u.t.Helper()
	p := u.Spawn(workspace, command)
	Eventually(u.t, "the port answers", func() bool {
		return u.Do(http.MethodGet, fmt.Sprintf("/v1/workspaces/%s/ports/%d/", workspace, port), "").Status != http.StatusBadGateway
	})
	return p
}

// PackageIndex serves the package greet, whose WORD is "hello". It returns the setting that lets sandboxes reach it, and the
// arguments with which pip installs that.
func PackageIndex(t testing.TB) (setting, pipArguments string) {
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, ".whl") {
			w.Header().Set("Content-Type", "text/html")
			_, _ = io.WriteString(w, `<a href="/greet-2.0-py3-none-any.whl">greet</a>`)
			return
		}
		wheel := zip.NewWriter(w)
		defer wheel.Close()
		for _, file := range [][2]string{
			{"greet.py", "WORD = 'hello'"}, {"greet-2.0.dist-info/RECORD", ""},
			{"greet-2.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: 2.0"},
			{"greet-2.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true"},
		} {
			part, _ := wheel.Create(file[0])
			_, _ = io.WriteString(part, file[1])
		}
	}))
	t.Cleanup(index.Close)
	return "SANDCHAIN_ALLOWED_DOMAINS=" + index.Listener.Addr().String(), "install -q -i " + index.URL + "/simple greet"
}
