package main

import (
	"os"
	"testing"

	"sandchain/internal/function"
)

func TestAnOverlayThatChangesSettingsRestartsThePods(t *testing.T) {
	t.Chdir("../..")
	own, seen := t.TempDir(), map[string]bool{}
	deploy := func(why string, restarts bool, components ...string) {
		t.Helper()
		_, m := deployWith(t, "", components...)
		for _, pod := range []string{m["apps/Deployment"][function.Gateway], m[roleKind][function.Planner]} {
			if seen[pod] == restarts {
				t.Errorf("%s: restarts is %t", why, !restarts)
			}
			seen[pod] = true
		}
	}
	edit := func(value string) string {
		check(t, os.WriteFile(own+"/kustomization.yaml", []byte(`{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, patches: [
  {target: {kind: ConfigMap, name: sandchain}, patch: "- {op: add, path: /data/K_SINK, value: `+value+`}"}]}`), 0o644))
		return own
	}
	deploy("the first deploy", true)
	deploy("kafka", true, "kafka")
	deploy("the user's own", true, edit("one"))
	deploy("the same again", false, edit("one"))
	deploy("an edit to it", true, edit("two"))
}
