package main

import (
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"sandchain/internal/app/doctor"
	"sandchain/internal/function"
)

func (r *requests) add(pods int64, spec corev1.PodSpec) {
	for _, c := range spec.Containers {
		r.cpu += pods * c.Resources.Requests.Cpu().MilliValue()
		r.memory += pods * c.Resources.Requests.Memory().Value()
	}
}

func number(t *testing.T, text string) int64 {
	t.Helper()
	n, err := strconv.ParseInt(text, 10, 64)
	check(t, err)
	return n
}

// The peak is an upgrade under load: an old and a new pod of all that rolls, and the interpreter at its largest.
func TestWhatIsReservedCoversTheManifests(t *testing.T) {
	t.Chdir("../..")
	m := build(t, "kustomize")
	small := number(t, find(t, "kind/knative.sh", `small_request=(\d+)m`))
	// From the pinned releases' manifests: kind's own pods, then Knative's 14, whose CPU kind/knative.sh lowers.
	sum := requests{950 + 14*small, (290 + 1274) << 20}
	for kind, pods := range map[string]int64{"apps/Deployment": 2, "apps/StatefulSet": 1, roleKind: 2} {
		for name, text := range m[kind] {
			pod := decode[struct {
				Spec struct{ Template corev1.PodTemplateSpec }
			}](t, text).Spec.Template
			pods := pods
			if name == function.Interpreter {
				pods = number(t, pod.Annotations["autoscaling.knative.dev/max-scale"])
			}
			if sum.add(pods, pod.Spec); kind == roleKind {
				sum.cpu += pods * small // Knative's queue-proxy
			}
		}
	}
	var sandbox requests
	if sandbox.add(1, m.sandboxPod(t)); sandbox != perSandbox || sum.cpu > reserved.cpu || sum.memory > reserved.memory {
		t.Errorf("a sandbox asks for %+v, and the rest for %+v", sandbox, sum)
	}
}

func TestTheDefaultFitsWhatDoctorAsksFor(t *testing.T) {
	fit := func(node requests, dotenv map[string]string) settings {
		s, err := readSettings(t.TempDir()+"/.env", func(name string) string { return dotenv[name] })
		check(t, err)
		s.fit(node)
		return s
	}
	least := requests{1000 * doctor.ClusterCPUs, doctor.ClusterMemory}
	for _, node := range []requests{least, {least.cpu, 64 << 30}, {16000, least.memory}, {4000, 7 << 30}} {
		s := fit(node, nil)
		sandboxes := number(t, s.env["SANDCHAIN_MAX_SANDBOXES"]) + int64(s.PoolMax)
		if s.MaxSandboxes <= s.PoolSize || reserved.cpu+sandboxes*perSandbox.cpu > node.cpu || reserved.memory+sandboxes*perSandbox.memory > node.memory {
			t.Errorf("%+v gets %v", node, s.env)
		}
	}
	if s := fit(requests{4000, 16 << 30}, nil); len(s.env) > 0 {
		t.Errorf("a large node gets %v", s.env)
	}
	if s := fit(least, map[string]string{"SANDCHAIN_MAX_SANDBOXES": "40"}); s.MaxSandboxes != 40 {
		t.Errorf("the user's setting became %d", s.MaxSandboxes)
	}
}
