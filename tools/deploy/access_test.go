package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"sandchain/internal/function"
	"sandchain/internal/sandbox/agentsandbox"
)

// Both roles make these calls for /readyz and /metrics, which no execution goes through.
func TestTheRolesThatReportOnSandboxesMayReadThem(t *testing.T) {
	t.Chdir("../..")
	m := build(t, "kustomize/access")
	for _, role := range []string{function.Gateway, function.Interpreter} {
		rules := decode[rbacv1.Role](t, m["rbac.authorization.k8s.io/Role"][role]).Rules
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, target, _ := strings.Cut(r.URL.Path, "/namespaces/"+namespace+"/")
			resource, name, named := strings.Cut(target, "/")
			verb := map[bool]string{true: "get", false: "list"}[named]
			if !slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool {
				return slices.Contains(rule.Resources, resource) && slices.Contains(rule.Verbs, verb) && (rule.ResourceNames == nil || slices.Contains(rule.ResourceNames, name))
			}) {
				t.Errorf("%s may not %s %s", role, verb, target)
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprint(w, `{"apiVersion": "v1", "kind": "Any"}`)
		}))
		_, err := agentsandbox.Inspect(t.Context(), &rest.Config{Host: server.URL}, namespace, agentsandbox.DefaultWarmPool)
		server.Close()
		check(t, err)
	}
}

func TestARoleThatFuncDeploysReachesTheDataAndIsPrivate(t *testing.T) {
	t.Chdir("../..")
	pod := labels.Set{"serving.knative.dev/service": "sandchain"}
	for _, label := range decode[struct {
		Deploy struct{ Labels []struct{ Key, Value string } }
	}](t, read(t, "func.yaml")).Deploy.Labels {
		pod[label.Key] = label.Value
	}
	policy := decode[networkingv1.NetworkPolicy](t, build(t, "kustomize/access")["networking.k8s.io/NetworkPolicy"]["data"])
	admitted := slices.ContainsFunc(policy.Spec.Ingress[0].From, func(peer networkingv1.NetworkPolicyPeer) bool {
		selector, err := metav1.LabelSelectorAsSelector(peer.PodSelector)
		return err == nil && selector.Matches(pod)
	})
	if !admitted || pod["networking.knative.dev/visibility"] != "cluster-local" {
		t.Errorf("its labels are %v", pod)
	}
}

func TestFuncLeavesOutWhatGitLeavesOut(t *testing.T) {
	t.Chdir("../..")
	ignored := strings.Split(read(t, ".funcignore"), "\n")
	for _, line := range strings.Fields(read(t, ".gitignore")) {
		if path.IsAbs(line) && !slices.Contains(ignored, path.Clean(line)) {
			t.Errorf(".funcignore lacks %s", line)
		}
	}
}
