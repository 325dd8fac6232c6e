package agentsandbox

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAPodThatWouldNotContainCodeIsRefused(t *testing.T) {
	runner := []corev1.Container{{Name: runnerContainer, Ports: []corev1.ContainerPort{{ContainerPort: 8888}}}}
	classes := []string{"gvisor", "kata"}
	if err := checkPod(&corev1.Pod{Spec: corev1.PodSpec{RuntimeClassName: new("kata"), Containers: runner}}, classes); err != nil {
		t.Error(err)
	}
	for want, spec := range map[string]corev1.PodSpec{
		`class ""`:       {Containers: runner},
		`class "runc"`:   {RuntimeClassName: new("runc"), Containers: runner},
		"node's network": {RuntimeClassName: new("gvisor"), Containers: runner, HostNetwork: true},
		"no container":   {RuntimeClassName: new("gvisor")},
	} {
		if err := checkPod(&corev1.Pod{Spec: spec}, classes); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
