//go:build e2e

package e2e

// This file holds the helpers with which the tests drive a deployed cluster, through kubectl and the HTTP API.

import (
	"cmp"
	"encoding/base64"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"sandchain/internal/app/status"
	"sandchain/internal/sandbox/agentsandbox"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

const (
	namespace = agentsandbox.DefaultNamespace
	fibonacci = "def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\nprint(fib(15))"
	question  = "Write and run a recursive Python function that computes the Fibonacci number for n = 15, run the code too and share the output."
)

// cluster is a deployment, as its operator and as a user see it.
type cluster struct {
	*servertest.User
	t   *testing.T
	api *rest.Config
}

func connect(t *testing.T) *cluster {
	api, err := agentsandbox.Locate(agentsandbox.Kubeconfig, "")
	if err != nil {
		t.Fatal(err)
	}
	c := &cluster{t: t, api: api}
	c.User = servertest.NewUser(t, cmp.Or(os.Getenv("SANDCHAIN_SERVER"), "http://127.0.0.1:30080"), c.secret("sandchain-api-key", "SANDCHAIN_BOOTSTRAP_KEY"))
	return c
}

func (c *cluster) kubectl(args ...string) string {
	c.t.Helper()
	return c.kubectlWithInput("", args...)
}

func (c *cluster) kubectlWithInput(input string, args ...string) string {
	c.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("../../bin/kubectl", append([]string{"--namespace", namespace}, args...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("kubectl %v: %v: %s", args, err, &stderr)
	}
	return string(out)
}

func (c *cluster) field(object, path string) string {
	c.t.Helper()
	return c.kubectl("get", object, "--output", "jsonpath={"+path+"}")
}

func (c *cluster) secret(name, key string) string {
	value, _ := base64.StdEncoding.DecodeString(c.field("secret/"+name, ".data."+key))
	return string(value)
}

func (c *cluster) status() status.Status {
	c.t.Helper()
	s, err := status.Read(c.t.Context(), c.api, namespace, agentsandbox.DefaultWarmPool)
	if err != nil {
		c.t.Fatal(err)
	}
	return s
}

// until waits for the deployment to reach a state, and logs how long that took.
func (c *cluster) until(what string, holds func(status.Status) bool) {
	c.t.Helper()
	began := time.Now()
	for s := c.status(); !holds(s); s = c.status() {
		if time.Since(began) > 20*time.Minute {
			c.t.Fatalf("gave up waiting until %s: %+v", what, s)
		}
		time.Sleep(time.Second)
	}
	c.t.Logf("%s, after %s", what, time.Since(began).Round(time.Second))
}

func (c *cluster) waitUntilIdle() {
	c.t.Helper()
	least := c.field("sandboxwarmpool/"+agentsandbox.DefaultWarmPool, `.metadata.annotations.sandchain\.dev/min-size`)
	c.until("all roles are at zero, and the pool is full at its least size", func(s status.Status) bool {
		return len(s.Services) == 6 && strconv.Itoa(s.Pool.Size) == least && s.Pool.Ready == s.Pool.Size && !slices.ContainsFunc(s.Services, func(role status.Service) bool { return role.Replicas+role.Wanted > 0 })
	})
}

// run is User.Exec with no limit on the wait.
func (c *cluster) run(workspace, code string) event.Result {
	c.t.Helper()
	return c.during(event.CodeRequest{Workspace: workspace, Code: code}, func(string) {})
}

// during runs code, and calls act with the execution's id when the code first prints.
func (c *cluster) during(request event.CodeRequest, act func(execution string)) event.Result {
	c.t.Helper()
	acted := false
	request.TimeoutSeconds = 240
	done := c.Follow(c.Begin(event.CodeRequested, request), func(e client.Event) {
		if e.Type == event.CodeOutput && !acted {
			acted = true
			act(servertest.As[event.Output](c.t, []byte(e.Data)).ExecutionID)
		}
	})
	return servertest.As[event.Result](c.t, []byte(done.Result))
}

// workspace returns the name of a new one, which is deleted when the test ends.
func (c *cluster) workspace() string {
	name := "e2e-" + time.Now().Format("150405.000000")
	c.t.Cleanup(func() { c.Do("DELETE", "/v1/workspaces/"+name, "") })
	return name
}

func (c *cluster) executionsOf(run string) (n int) {
	for _, err := range c.Client.Executions(c.t.Context(), client.Filter{Run: run}) {
		if n++; err != nil {
			c.t.Fatal(err)
		}
	}
	return n
}
