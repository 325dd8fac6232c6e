//go:build e2e

package e2e

// These tests check sandbox pods. The runner is the program in a pod that runs code, a claim is the reservation of
// one pod, and the pool is the set of started pods that wait to be claimed.

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/agentsandbox"
	"sandchain/internal/sandbox/guest/gate"
	"sandchain/internal/sandbox/sandboxtest"
	"sandchain/test/servertest"
)

// database is set where the tests run on a node, from which pods can be reached.
var database = os.Getenv("E2E_DATABASE")

func TestAWorkspacesPod(t *testing.T) {
	c := connect(t)
	c.waitUntilIdle()
	workspace, began := c.workspace(), time.Now()
	result := c.run(workspace, fibonacci)
	if result.Stdout != "610\n" {
		t.Fatalf("%+v", result)
	}
	pod := "pod/" + result.SandboxID
	t.Logf("610 from zero in %s, in a %s pod on the node %s", time.Since(began).Round(time.Second), c.field(pod, ".spec.runtimeClassName"), c.field(pod, ".spec.nodeName"))
	if inside := c.kubectl("exec", pod, "--", "cat", result.CodePath); inside != c.Get("/v1/executions/"+result.ExecutionID+".py") {
		t.Errorf("the pod's copy is %q", inside)
	}
	if claims := c.kubectl("get", "sandboxclaims", "--selector", "app.kubernetes.io/part-of=agentic-chain,app.kubernetes.io/component=code-interpreter"); !strings.Contains(claims, result.Claim) {
		t.Errorf("%s is not among\n%s", result.Claim, claims)
	}

	neighbour := c.run(c.workspace(), "1").SandboxID
	targets := []string{
		net.JoinHostPort(c.field("pod/"+neighbour, ".status.podIP"), "8888"),
		net.JoinHostPort(c.field("service/postgres", ".spec.clusterIP"), "5432"),
	}
	for _, target := range append(targets, cmp.Or(database, targets[1])) {
		reach := fmt.Sprintf("import socket\nsocket.create_connection(%q.rsplit(':', 1), 5)", target)
		if tried := c.run(workspace, reach); !strings.Contains(tried.Stderr, "TimeoutError") && !strings.Contains(tried.Stderr, "ConnectionRefusedError") {
			t.Errorf("%s: %+v", target, tried)
		}
	}
	if c.field(pod, ".spec.runtimeClassName") == "gvisor" {
		if mounts := c.run(workspace, "!grep -cE ' (/workspace|/tmp|/home/sandbox|/dev/shm) tmpfs ' /proc/mounts"); mounts.Stdout != "4\n" {
			t.Errorf("not every volume is inside gVisor; containerd must pass it the pod's annotations: %+v", mounts)
		}
		if kernel := c.run(workspace, "open('/proc/version').read()"); !strings.Contains(kernel.Stdout, "gvisor") {
			t.Errorf("the kernel: %+v", kernel)
		}
	}
}

func onNode(t *testing.T) *cluster {
	if database == "" {
		t.Skip("this connects to pods, so it runs only on a node of the test cluster")
	}
	return connect(t)
}

func TestARunnerObeysOnlyTheHolderOfItsClaim(t *testing.T) {
	c := onNode(t)
	pod := c.run(c.workspace(), "1").SandboxID
	for secret, want := range map[string]string{"another key": "not signed", c.secret("sandchain-signing-key", "SANDCHAIN_SIGNING_KEY"): "another claim"} {
		conn, err := net.Dial("tcp", c.field("pod/"+pod, ".status.podIP")+":8888")
		if err != nil {
			t.Fatal(err)
		}
		if err := gate.NewKey(secret).Enter(conn, pod, "not-its-claim"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		_ = conn.Close()
	}
}

// copyPool copies the deployed pool, with a smaller disk, to a namespace where the gateway will not release its
// claims.
func (c *cluster) copyPool(disk int64) string {
	name := fmt.Sprint("e2e-", time.Now().UnixMilli())
	c.kubectl("create", "namespace", name)
	c.t.Cleanup(func() { c.kubectl("delete", "namespace", name, "--wait=false") })
	list := servertest.As[struct{ Items []map[string]any }](c.t, c.kubectl("get", "--output", "json", "configmap/sandbox-claim-key", "configmap/sandbox-isolation",
		"networkpolicy/python-runtime-sandbox", "sandboxtemplate/python-runtime-template", "sandboxwarmpool/python-sandbox-warmpool"))
	var objects strings.Builder
	for _, object := range list.Items {
		object["metadata"] = map[string]any{"name": object["metadata"].(map[string]any)["name"]}
		if delete(object, "status"); object["kind"] == "SandboxWarmPool" {
			object["spec"].(map[string]any)["replicas"] = 0
		}
		_ = json.NewEncoder(&objects).Encode(object)
	}
	c.kubectlWithInput(objects.String(), "create", "--namespace", name, "--filename", "-")
	c.kubectl("patch", "--namespace", name, "sandboxtemplate/python-runtime-template", "--type", "json", "--patch",
		fmt.Sprintf(`[{"op": "replace", "path": "/spec/podTemplate/spec/volumes/0/emptyDir/sizeLimit", "value": "%d"}]`, disk))
	return name
}

func open(t *testing.T, limits sandbox.Limits, classes ...string) sandbox.Backend {
	c := onNode(t)
	backend, err := agentsandbox.Open(agentsandbox.Config{
		Cluster: c.api, Namespace: c.copyPool(limits.DiskBytes), WarmPool: agentsandbox.DefaultWarmPool, RuntimeClasses: classes,
		Secret: c.secret("sandchain-signing-key", "SANDCHAIN_SIGNING_KEY"), Limits: limits, MaxSandboxes: 16, Expiry: time.Hour,
	})
	if err != nil {
		t.Fatal(err)
	}
	return backend
}

func TestAPodOfAnotherRuntimeClassIsRefused(t *testing.T) {
	if _, err := open(t, sandbox.DefaultLimits(), "some-other").Claim(t.Context(), "claim"); err == nil || !strings.Contains(err.Error(), "runtime class") {
		t.Error(err)
	}
}

func TestContract(t *testing.T) {
	sandboxtest.Run(t, func(t *testing.T, limits sandbox.Limits) sandbox.Backend { return open(t, limits, "gvisor", "kata") })
}
