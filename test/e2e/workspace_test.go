//go:build e2e

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func TestAWorkspaceThroughTwoGateways(t *testing.T) {
	c := connect(t)
	defer c.kubectl("scale", "deployment/gateway", "--replicas", c.field("deployment/gateway", ".spec.replicas"))
	c.kubectl("scale", "deployment/gateway", "--replicas", "2")
	c.rollOutGateways()
	w := c.workspace()
	c.run(w, "x = 42")
	// Each request has a new connection, which goes to either gateway.
	const anyGateway = "Connection: close"

	c.Workspace(http.StatusCreated, http.MethodPut, w+"/fs?path=index.html", "from inside", anyGateway)
	server := c.Serve(w, 8000, "python3 -m http.server 8000")
	link := servertest.As[client.Link](t, c.Workspace(http.StatusCreated, http.MethodPost, w+"/links", `{"port": 8000}`, anyGateway))
	reader := c.Spawn(w, "cat > typed", anyGateway)
	for range 8 {
		c.Workspace(http.StatusNoContent, http.MethodPost, w+"/processes/"+reader.ID+"/input", "a", anyGateway)
		for _, route := range []string{"/v1/workspaces/" + w + "/ports/8000/", link.URL[strings.Index(link.URL, "/ports/"):]} {
			if reply := c.Do(http.MethodGet, route, "", anyGateway); reply.Body != "from inside" {
				t.Errorf("%s: %+v", route, reply)
			}
		}
	}

	// The gateway that serves the processes goes, whichever it is.
	for _, pod := range c.pods(gateways) {
		c.kubectl("delete", "pod", pod.Name)
		c.rollOutGateways()
	}
	c.Workspace(http.StatusNoContent, http.MethodPost, w+"/processes/"+reader.ID+"/input?close=true", "z", anyGateway)
	if ended := c.Ended(w, reader); ended.Status != event.StatusOK {
		t.Errorf("%+v", ended)
	}
	if typed := c.Get("/v1/workspaces/" + w + "/files/typed"); typed != "aaaaaaaaz" {
		t.Errorf("the stored file has %q", typed)
	}

	fork := c.Fork(w, c.workspace())
	if r := c.run(w, "x"); r.Stdout != "42\n" {
		t.Errorf("the parent of a fork: %+v", r)
	}
	for _, state := range []client.WorkspaceDetails{fork, c.Pause(w)} {
		if state.State != "stopped" || !state.StateReset || !strings.Contains(state.Reason, "only its files") {
			t.Errorf("%+v", state)
		}
		if r := c.run(state.Name, "print(open('typed').read(), 'x' in dir())"); r.Stdout != "aaaaaaaaz False\n" || !r.StateReset {
			t.Errorf("%s: %+v", state.Name, r)
		}
	}
	if ended := c.Ended(w, server); ended.Status != event.StatusCancelled || !strings.Contains(ended.Stderr, "GET /") {
		t.Errorf("the process of a stopped workspace: %+v", ended)
	}
}
