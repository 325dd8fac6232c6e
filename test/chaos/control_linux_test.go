package chaos

// This file sends pauses, forks and processes among the runs, and checks what became of them.

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"sandchain/internal/function"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

// control is a request to a workspace. It is sent once, since a repeat would be a second request.
type control struct {
	kind, name, workspace string
	delay                 time.Duration
	// done is set if the reply was a success, and reply is then its body.
	done  bool
	reply []byte
}

// addControls makes the controls for one batch of runs. Processes need a gateway that can reach the sandboxes.
func (c *chaos) addControls(random *rand.Rand, batch int) []*control {
	kinds, first := []string{"pause", "fork", "pause"}, len(c.controls)
	if c.members[0].role == everything {
		kinds = append(kinds, "process", "process")
	}
	for range max(len(kinds), batch/8) {
		n := len(c.controls)
		c.controls = append(c.controls, &control{
			kind: kinds[n%len(kinds)], name: fmt.Sprint("control-", n), workspace: fmt.Sprint("w", random.IntN(workspaces)),
			delay: time.Duration(random.IntN(600)) * time.Millisecond,
		})
	}
	return c.controls[first:]
}

func (c *chaos) send(k *control) {
	time.Sleep(k.delay)
	route, body := k.kind, []byte(nil)
	switch k.kind {
	case "fork":
		body, _ = json.Marshal(map[string]string{"name": k.name})
	case "process":
		route = "processes"
		body, _ = json.Marshal(event.ProcessRequest{Argv: []string{"bash", "-c", fmt.Sprintf("curl -fsS %s/%s && sleep 0.3", c.counter.url, k.name)}})
	}
	reply, err := servertest.NewUser(c.t, c.url(function.Gateway), "").Open(http.MethodPost, "/v1/workspaces/"+k.workspace+"/"+route, strings.NewReader(string(body)))
	if err != nil {
		return
	}
	defer reply.Body.Close()
	if k.reply, err = io.ReadAll(reply.Body); reply.StatusCode/100 != 2 && reply.StatusCode != http.StatusServiceUnavailable {
		c.t.Errorf("the %s of %s answered %s: %s", k.kind, k.workspace, reply.Status, k.reply)
	}
	k.done = err == nil && reply.StatusCode/100 == 2
}

// checkControls sees that no process ran twice, and that each fork is whole or else absent. It deletes the forks.
func (c *chaos) checkControls(user *servertest.User) {
	sent, done := map[string]int{}, map[string]int{}
	for _, k := range c.controls {
		if sent[k.kind]++; k.done {
			done[k.kind]++
		}
		least := 0
		if k.kind == "process" && k.done {
			route := k.workspace + "/processes/" + servertest.As[client.Process](c.t, k.reply).ID
			// To wait for a process resumes its workspace.
			if ended := servertest.As[client.Process](c.t, user.Workspace(http.StatusOK, http.MethodGet, route, "", "Prefer: wait=120")); ended.Result == nil {
				c.t.Errorf("%s has not ended: %+v", k.name, ended)
			} else if ended.Status == event.StatusOK {
				least = 1
			}
		}
		if calls := c.counter.count(k.name); calls < least || calls > 1 {
			c.t.Errorf("%s ran %d times", k.name, calls)
		}
	}
	// A fork has its own copy of each process, so none is resumed until those have been counted.
	for _, k := range c.controls {
		if k.kind != "fork" {
			continue
		}
		if user.Do(http.MethodGet, "/v1/workspaces/"+k.name, "").Status == http.StatusOK {
			c.checkKept(user, k.name, k.workspace)
			user.Do(http.MethodDelete, "/v1/workspaces/"+k.name, "")
		} else if k.done {
			c.t.Errorf("the fork %s was made, and is gone", k.name)
		}
	}
	for i := range workspaces {
		c.checkKept(user, fmt.Sprint("w", i), fmt.Sprint("w", i))
	}
	c.t.Logf("of %v, these were done: %v", sent, done)
	for kind, n := range sent {
		if *runs >= 500 && done[kind] < n/10 {
			c.t.Errorf("only %d of %d requests for a %s were done", done[kind], n, kind)
		}
	}
}

// checkKept sees that a workspace runs code, and has the file that it or its parent was given before any fault.
func (c *chaos) checkKept(user *servertest.User, workspace, want string) {
	if r := user.Exec(workspace, "print(open('kept').read())"); r.Stdout != want+"\n" {
		c.t.Errorf("%s has lost its file: %+v", workspace, r)
	}
}
