package main

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	servingv1 "knative.dev/serving/pkg/apis/serving/v1"

	"sandchain/internal/function"
)

func TestThePoolAndTheInterpreterAreSizedApart(t *testing.T) {
	t.Chdir("../..")
	for _, c := range []struct {
		dotenv                 string
		least, most, sandboxes int
	}{
		{"SANDBOX_POOL_SIZE=1\nSANDCHAIN_MAX_SANDBOXES=41", 1, 2, 41},
		{"SANDBOX_POOL_SIZE=0\nSANDBOX_POOL_MAX=30\nSANDCHAIN_MAX_SANDBOXES=8", 1, 30, 8},
		{"SANDBOX_POOL_SIZE=6\nSANDCHAIN_MAX_SANDBOXES=8", 6, 8, 8},
	} {
		_, m := deployWith(t, c.dotenv)
		pool := m["extensions.agents.x-k8s.io/SandboxWarmPool"]["python-sandbox-warmpool"]
		if !strings.Contains(pool, fmt.Sprintf(`min-size: "%d"`, c.least)) || !strings.Contains(pool, fmt.Sprintf(`max-size: "%d"`, c.most)) {
			t.Errorf("%q gives\n%s", c.dotenv, pool)
		}
		template := decode[servingv1.Service](t, m[roleKind][function.Interpreter]).Spec.Template
		pods, each := decode[int](t, template.Annotations["autoscaling.knative.dev/max-scale"]), int(*template.Spec.ContainerConcurrency)
		if spare := pods*each - c.sandboxes; spare < each || spare >= 2*each {
			t.Errorf("%q gives %d interpreters of %d executions, which is not one pod to spare", c.dotenv, pods, each)
		}
	}
}

func TestAPoolsBoundsMustBeInOrder(t *testing.T) {
	env := map[string]string{"SANDBOX_POOL_SIZE": "6", "SANDBOX_POOL_MAX": "5"}
	if _, err := readSettings(t.TempDir()+"/.env", func(name string) string { return env[name] }); err == nil || !strings.Contains(err.Error(), "SANDBOX_POOL_MAX") {
		t.Error(err)
	}
}

func TestProductionHasTwoGateways(t *testing.T) {
	t.Chdir("../..")
	_, m := deployWith(t, "", "production", "existing-cluster")
	gateway := decode[appsv1.Deployment](t, m["apps/Deployment"][function.Gateway])
	if replicas := gateway.Spec.Replicas; replicas == nil || *replicas != 2 || !strings.Contains(m["policy/PodDisruptionBudget"][function.Gateway], "namespace: agentic-chain") {
		t.Errorf("%s\n%v", m["apps/Deployment"][function.Gateway], m["policy/PodDisruptionBudget"])
	}
}
