package main

// This file writes the kustomize overlay that applies the built images and the user's settings to the manifests.

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sandchain/pkg/audit"
)

type object = map[string]any

// writeOverlay fits the manifests to these images and settings. A component is the name of a folder in
// kustomize/overlays, or a path to the operator's own.
func writeOverlay(dir string, s settings, images references, components []string) error {
	relative := func(path string) string {
		from, _ := filepath.Abs(dir)
		to, _ := filepath.Abs(path)
		path, _ = filepath.Rel(from, to)
		return path
	}
	var chosen, contents []string
	for _, name := range components {
		path := name
		if !strings.Contains(name, "/") {
			path = filepath.Join("kustomize", "overlays", name, "component")
		}
		if _, err := os.Stat(filepath.Join(path, "kustomization.yaml")); err != nil {
			return fmt.Errorf("OVERLAYS names %q, which is not in kustomize/overlays, nor the path of a kustomize component", name)
		}
		files, err := newLayer(entry{path + "/.", "."}) // the dot follows a link to the folder
		if err != nil {
			return err
		}
		chosen, contents = append(chosen, relative(path)), append(contents, files.digest.Hex)
	}
	var renamed []object
	for _, name := range slices.Sorted(maps.Keys(images)) {
		renamed = append(renamed, object{"name": name, "newName": images[name].Name, "newTag": images[name].Tag})
	}
	// Components come before a kustomization's own patches, so the sizing needs a second one.
	if err := writeKustomization(filepath.Join(dir, "settings"), object{
		"resources": []string{filepath.Join("..", relative("kustomize/base"))}, "patches": s.patches(images, contents),
	}); err != nil {
		return err
	}
	return writeKustomization(dir, object{
		"resources": []string{"settings"}, "components": append(chosen, relative("kustomize/sizing")), "images": renamed,
	})
}

func (s settings) patches(images references, componentDigests []string) []object {
	// Pods read their Secrets and ConfigMaps only as they start, so a change must show in their templates. A component
	// can make one: kafka moves K_SINK.
	state, _ := json.Marshal([]any{s.env, s.files, images, componentDigests})
	revision := audit.Digest(state)[:16]
	stamp := object{"/spec/template/metadata/annotations/sandchain.dev~1revision": revision}
	fixed := object{"/data/SANDBOX_POOL_SIZE": fmt.Sprint(max(s.PoolSize, 1)), "/data/SANDBOX_POOL_MAX": fmt.Sprint(s.PoolMax)}
	if url := s.env["QDRANT_URL"]; url != "" {
		fixed["/data/QDRANT_URL"] = url
	}
	const pod = "/spec/podTemplate/spec/"
	template := object{
		pod + "containers/0/resources/limits": object{"cpu": fmt.Sprintf("%.0fm", 1000*s.Limits.CPUs+500), "memory": fmt.Sprint(s.Limits.WithMemory(s.Admission.MaxMemoryBytes).HardMemoryLimit())},
	}
	for i, size := range []int64{s.Limits.DiskBytes, s.Limits.ScratchBytes(), s.Limits.ScratchBytes(), s.Limits.SharedBytes()} {
		template[fmt.Sprint(pod, "volumes/", i, "/emptyDir/sizeLimit")] = fmt.Sprint(size)
	}
	if classes := s.Classes(); len(classes) > 0 {
		template[pod+"runtimeClassName"] = classes[0]
	}
	return []object{
		patch(object{"group": "serving.knative.dev"}, stamp),
		patch(object{"kind": "Deployment", "name": "gateway"}, stamp),
		patch(object{"group": "serving.knative.dev", "name": "code-interpreter"}, object{
			"/spec/template/spec/containers/0/env/0/value":                           revision,
			"/spec/template/metadata/annotations/autoscaling.knative.dev~1max-scale": fmt.Sprint(interpreterMaxScale(s.MaxSandboxes)),
		}),
		patch(object{"kind": "ConfigMap", "name": "sandchain"}, fixed),
		patch(object{"kind": "SandboxTemplate"}, template),
	}
}

// interpreterConcurrency is containerConcurrency in config/services/code-interpreter.yaml.
const interpreterConcurrency = 4

// interpreterMaxScale returns enough pods to use every sandbox, and one more to put further code in the queue.
func interpreterMaxScale(sandboxes int) int {
	return (sandboxes+interpreterConcurrency-1)/interpreterConcurrency + 1
}

// patch replaces the value at each path.
func patch(target, values object) object {
	var steps []object
	for _, path := range slices.Sorted(maps.Keys(values)) {
		steps = append(steps, object{"op": "replace", "path": path, "value": values[path]})
	}
	text, _ := json.Marshal(steps)
	return object{"target": target, "patch": string(text)}
}

func writeKustomization(dir string, content object) error {
	content["apiVersion"], content["kind"] = "kustomize.config.k8s.io/v1beta1", "Kustomization"
	return writeJSON(filepath.Join(dir, "kustomization.yaml"), content)
}

func writeJSON(path string, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
