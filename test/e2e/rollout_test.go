//go:build e2e

package e2e

// These tests replace a deployment's pods: with its database late, one gateway at a time, and by an upgrade.

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"sandchain/internal/app/status"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

const gateways = "app.kubernetes.io/component=gateway"

func (c *cluster) pods(selector string) []corev1.Pod {
	return servertest.As[corev1.PodList](c.t, c.kubectl("get", "pods", "--selector", selector, "--output", "json")).Items
}

// checkNoRestarts fails the test if a container of the namespace's pods has been restarted.
func (c *cluster) checkNoRestarts() {
	c.t.Helper()
	for _, pod := range c.pods("") {
		for _, container := range pod.Status.ContainerStatuses {
			if container.RestartCount > 0 {
				c.t.Fatalf("%s of %s was restarted: %+v", container.Name, pod.Name, container.LastTerminationState)
			}
		}
	}
}

func (c *cluster) rollOutGateways() {
	c.kubectl("rollout", "status", "deployment/gateway", "--timeout", "10m")
}

// setPostgres starts or stops the database: the StatefulSet, or else the test cluster's plain process.
func (c *cluster) setPostgres(up bool) {
	c.t.Helper()
	switch {
	case c.kubectl("get", "statefulset/postgres", "--ignore-not-found") == "":
		if out, err := exec.Command("../cluster/postgres.sh", map[bool]string{true: "start", false: "stop"}[up]).CombinedOutput(); err != nil {
			c.t.Fatalf("%v: %s", err, out)
		}
	case up:
		c.kubectl("scale", "statefulset/postgres", "--replicas", "1")
	default:
		c.kubectl("scale", "statefulset/postgres", "--replicas", "0")
		c.kubectl("wait", "--for", "delete", "pod/postgres-0", "--timeout", "5m")
	}
}

func TestNoPodRestartsWhenPostgresIsAMinuteLate(t *testing.T) {
	c := connect(t)
	defer c.setPostgres(true)
	c.kubectl("delete", "ksvc", "--all", "--cascade=foreground")
	c.kubectl("delete", "deployment/gateway", "job/sample-documents", "--cascade=foreground")
	c.setPostgres(false)
	// This is what make apply last built. It does not give a StatefulSet's replicas, so PostgreSQL stays down.
	apply := exec.Command("../../bin/kubectl", "apply", "--server-side", "--force-conflicts", "--filename", "../../bin/deploy/all.yaml")
	if out, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	c.until("every role has started, and the gateway answers 503", func(s status.Status) bool {
		c.checkNoRestarts()
		reply, err := c.Open("GET", "/readyz", nil)
		waiting := err == nil && reply.Body.Close() == nil && reply.StatusCode == 503 && reply.Header.Get("Retry-After") != ""
		return waiting && len(s.Services) == 6 && !slices.ContainsFunc(s.Services, func(role status.Service) bool { return !role.Ready })
	})
	for range 12 {
		time.Sleep(5 * time.Second)
		c.checkNoRestarts()
	}
	c.setPostgres(true)
	c.kubectl("wait", "--for", "condition=Complete", "job/sample-documents", "--timeout", "10m")
	if result := c.run("", "6 * 7"); result.Stdout != "42\n" {
		t.Errorf("%+v", result)
	}
	c.checkNoRestarts()
}

func TestTwoGatewaysAreReplacedUnderLoad(t *testing.T) {
	c := connect(t)
	defer c.kubectl("scale", "deployment/gateway", "--replicas", c.field("deployment/gateway", ".spec.replicas"))
	c.kubectl("scale", "deployment/gateway", "--replicas", "2")
	c.rollOutGateways()
	traffic := c.startTraffic()
	for _, pod := range c.pods(gateways) {
		time.Sleep(10 * time.Second)
		c.kubectl("delete", "pod", pod.Name)
		c.rollOutGateways()
	}
	if traffic.check(); traffic.refused+traffic.failed > 0 {
		t.Error("with one gateway always up, every request should be accepted at once")
	}
}

// TestAnUpgradeUnderLoad begins with an earlier release deployed. E2E_UPGRADE is the shell command, run at the top of the
// checkout, that deploys this one.
func TestAnUpgradeUnderLoad(t *testing.T) {
	command := os.Getenv("E2E_UPGRADE")
	if command == "" {
		t.Skip("this needs an earlier release: make cluster-upgrade runs it")
	}
	c := connect(t)
	image := func() string { return c.field("deployment/gateway", ".spec.template.spec.containers[0].image") }
	oldImage, traffic := image(), c.startTraffic()
	time.Sleep(30 * time.Second)
	// These run one after another, so that the old roles stop with code running and more accepted.
	backlog, workspace := make([]string, 40), c.workspace()
	for i := range backlog {
		backlog[i] = c.Begin(event.CodeRequested, event.CodeRequest{Workspace: workspace, Code: fmt.Sprintf("import time; time.sleep(4); %d", i)})
	}

	began, upgrade := time.Now(), exec.Command("sh", "-c", command)
	upgrade.Dir = "../.."
	if out, err := upgrade.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	t.Log("upgraded in", time.Since(began).Round(time.Second))
	if last := servertest.As[client.Run](t, c.Get("/v1/runs/"+backlog[len(backlog)-1])); last.Status == "done" {
		t.Error("no accepted run was left for the new release to finish: lengthen the backlog")
	}
	time.Sleep(20 * time.Second)
	traffic.stop()
	for i, run := range backlog {
		c.checkRanOnce(run, fmt.Sprintln(i))
	}
	// The old gateway may stop before its node has stopped sending it connections.
	if traffic.check(); traffic.failed > 2 {
		t.Errorf("%d requests got no reply, where they should get 503", traffic.failed)
	}
	if image() == oldImage {
		t.Error("the gateway's image has not changed")
	}
	c.until("no pod of the earlier release is left", func(status.Status) bool {
		return !strings.Contains(c.kubectl("get", "pods", "--output", "jsonpath={..image}"), oldImage)
	})
	c.checkNoRestarts()
}
