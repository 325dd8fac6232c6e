//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"sandchain/internal/function"
	"sandchain/internal/record"
	"sandchain/internal/sandbox/agentsandbox"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func (c *cluster) killRole(role string) {
	c.kubectl("delete", "pods", "--selector", "serving.knative.dev/service="+role, "--force", "--grace-period=0")
}

func TestAResultIsReadBackAfterTheInterpreterIsKilled(t *testing.T) {
	c := connect(t)
	result := c.during(event.CodeRequest{Workspace: c.workspace(), Code: "import time\nopen('log', 'a').write('x')\nprint('begun')\ntime.sleep(15)\nopen('log').read()"},
		func(string) { c.killRole(function.Interpreter) })
	if result.Stdout != "begun\n'x'\n" || len(result.Files) != 1 {
		t.Errorf("%+v", result)
	}
}

func TestAQuestionOutlivesItsSpecialist(t *testing.T) {
	c := connect(t)
	done := c.Follow(c.Begin(event.ChatRequested, event.ChatRequest{Message: question, Conversation: c.workspace()}), func(e client.Event) {
		if e.Type == event.CodeCompleted {
			c.killRole(function.Specialist)
		}
	})
	if done.Type != event.ChatAnswered || !strings.Contains(string(done.Result), "610") {
		t.Errorf("%s", done.Result)
	}
}

func TestADeletedSandboxEndsItsExecutionAsUnknown(t *testing.T) {
	c := connect(t)
	workspace := c.workspace()
	c.Put(workspace, "f", "kept")
	result := c.during(event.CodeRequest{Workspace: workspace, Code: "import time\nprint('begun')\ntime.sleep(900)"}, func(id string) {
		c.kubectl("delete", "pod", servertest.As[record.Meta](t, c.Get("/v1/executions/"+id+".meta.json")).SandboxID)
	})
	if next := c.run(workspace, "open('f').read()"); result.Status != event.StatusUnknown || next.Stdout != "'kept'\n" || !next.StateReset {
		t.Errorf("%+v, and then %+v", result, next)
	}
}

func TestNoCodeRunsWhileSandboxesHaveAWayOut(t *testing.T) {
	c := connect(t)
	c.kubectlWithInput(`{"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "e2e-way-out"}, "spec": {"policyTypes": ["Egress"],
		"podSelector": {"matchLabels": {"app": "python-runtime-sandbox"}},
		"egress": [{"to": [{"podSelector": {"matchLabels": {"serving.knative.dev/service": "code-interpreter"}}}]}]}}`, "apply", "--filename", "-")
	mend := func() {
		c.kubectl("delete", "networkpolicy", "e2e-way-out", "--ignore-not-found")
		c.killRole(function.Interpreter) // which would otherwise go by its last verdict for some seconds
	}
	defer mend()
	c.killRole(function.Interpreter)
	if result := c.run("", "1"); result.Status != event.StatusNotRun || !strings.Contains(result.Reason, "NetworkPolicy") || c.status().Isolation.Verdict != agentsandbox.Breached {
		t.Errorf("%+v", result)
	}
	mend()
	if result := c.run("", "1"); result.Status != event.StatusOK {
		t.Errorf("once mended: %+v", result)
	}
}
