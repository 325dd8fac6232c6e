package main

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"knative.dev/pkg/apis"
	servingv1 "knative.dev/serving/pkg/apis/serving/v1"
	"sigs.k8s.io/yaml"

	"sandchain/internal/app"
	"sandchain/internal/function"
)

// manifests holds what kustomize built, by "GROUP/KIND" and then by name.
type manifests map[string]map[string]string

const (
	roleKind     = "serving.knative.dev/Service"
	templateKind = "extensions.agents.x-k8s.io/SandboxTemplate"
)

func build(t *testing.T, dir string) manifests {
	t.Helper()
	out, err := exec.Command("bin/kustomize", "build", dir).CombinedOutput()
	if err != nil {
		t.Fatalf("kustomize build %s: %v\n%.2000s", dir, err, out)
	}
	m := manifests{}
	for text := range strings.SplitSeq(string(out), "\n---\n") {
		if strings.Contains(text, "\nkind: CustomResourceDefinition\n") {
			continue
		}
		o := decode[metav1.PartialObjectMetadata](t, text)
		kind := o.GroupVersionKind().Group + "/" + o.Kind
		if m[kind] == nil {
			m[kind] = map[string]string{}
		}
		m[kind][o.Name] = text
	}
	return m
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func (m manifests) sandboxPod(t *testing.T) corev1.PodSpec {
	return decode[struct {
		Spec struct{ PodTemplate corev1.PodTemplateSpec }
	}](t, m[templateKind]["python-runtime-template"]).Spec.PodTemplate.Spec
}

func (m manifests) checkRoles(t *testing.T) {
	t.Helper()
	if roles := append(slices.Collect(maps.Keys(m[roleKind])), function.Gateway); !slices.Equal(slices.Sorted(slices.Values(roles)), app.Roles()) {
		t.Errorf("the roles are %v", roles)
	}
	for name, text := range m[roleKind] {
		var service servingv1.Service
		if err := yaml.UnmarshalStrict([]byte(text), &service); err != nil {
			t.Fatal(err)
		}
		service.SetDefaults(t.Context())
		if err := service.Validate(t.Context()).Filter(apis.ErrorLevel); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if args := service.Spec.Template.Spec.Containers[0].Args; !slices.Equal(args, []string{"function", name}) ||
			service.Labels["networking.knative.dev/visibility"] != "cluster-local" || strings.Contains(text, "signing-key") != (name == function.Interpreter) {
			t.Errorf("%s is\n%s", name, text)
		}
	}
}

func TestEveryOverlayBuildsAndKnativeAcceptsItsServices(t *testing.T) {
	t.Chdir("../..")
	overlays, _ := filepath.Glob("kustomize/overlays/*")
	for _, dir := range append(overlays, "kustomize") {
		t.Run(dir, func(t *testing.T) {
			m, name := build(t, dir), filepath.Base(dir)
			m.checkRoles(t)
			for overlay, shows := range map[string]bool{
				"kata":             *m.sandboxPod(t).RuntimeClassName == "kata",
				"existing-cluster": len(m["node.k8s.io/RuntimeClass"]) == 0,
				"kafka":            strings.Contains(m["/ConfigMap"]["sandchain"], "kafka-broker-ingress"),
				"serving-alone":    len(m["eventing.knative.dev/Trigger"])+len(m["eventing.knative.dev/Broker"]) == 0,
			} {
				if shows != (overlay == name) {
					t.Errorf("the effect of %s shows: %t", overlay, shows)
				}
			}
		})
	}
}

func TestTheTriggersAreTheRoutingTable(t *testing.T) {
	t.Chdir("../..")
	routes, inbound := map[string]string{}, 0
	for name, text := range build(t, "config")["eventing.knative.dev/Trigger"] {
		spec := decode[struct {
			Spec struct {
				Filter     struct{ Attributes map[string]string }
				Subscriber struct{ Ref struct{ Name string } }
			}
		}](t, text).Spec
		switch attributes, role := spec.Filter.Attributes, spec.Subscriber.Ref.Name; {
		case role == "gateway-internal" && strings.HasSuffix(attributes["type"], ".requested") && len(attributes) == 1:
			inbound++
		case attributes[function.Next] != role || routes[attributes["type"]] != "":
			t.Errorf("%s sends %v to %s", name, attributes, role)
		default:
			routes[attributes["type"]] = role
		}
	}
	if !maps.Equal(routes, function.Routes) || inbound != 2 {
		t.Errorf("the Triggers route %v, and admit %d types", routes, inbound)
	}
}

func deployWith(t *testing.T, dotenv string, components ...string) (settings, manifests) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/.env", []byte(dotenv), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := readSettings(dir+"/.env", func(string) string { return "" })
	if err == nil {
		err = writeOverlay(dir, s, references{"dev.local/sandchain": {"example.com/team/sandchain", "1234"}}, components)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s, build(t, dir)
}

func TestSettingsReachTheManifests(t *testing.T) {
	t.Chdir("../..")
	_, plain := deployWith(t, "")
	shipped, got := build(t, "kustomize").sandboxPod(t), plain.sandboxPod(t)
	if !got.Containers[0].Resources.Limits.Memory().Equal(*shipped.Containers[0].Resources.Limits.Memory()) {
		t.Error("the template's memory is not what the default settings give")
	}
	for i, volume := range shipped.Volumes {
		if !volume.EmptyDir.SizeLimit.Equal(*got.Volumes[i].EmptyDir.SizeLimit) {
			t.Errorf("the size of %s is not what the default settings give", volume.Name)
		}
	}

	s, m := deployWith(t, "SANDBOX_POOL_SIZE=9\nSANDCHAIN_RUNTIME_CLASSES=kata-vm\nOPENAI_API_KEY=hunter2\nSANDCHAIN_API_KEY=mine\nSANDCHAIN_SPECIALISTS=internal/chain/specialists.yaml"+
		"\nSANDCHAIN_LOCAL_EMBEDDING_MODEL=o/r",
		"existing-cluster", "serving-alone", "test/cluster/overlay")
	m.checkRoles(t)
	interpreter := m[roleKind][function.Interpreter]
	if !strings.Contains(m["extensions.agents.x-k8s.io/SandboxWarmPool"]["python-sandbox-warmpool"], "replicas: 9\n") {
		t.Error("SANDBOX_POOL_SIZE does not size the pool")
	}
	if *m.sandboxPod(t).RuntimeClassName != "kata-vm" || !strings.Contains(interpreter, "image: example.com/team/sandchain:1234") {
		t.Errorf("the runtime class or the image is not the operator's:\n%s", interpreter)
	}
	if critic := m[roleKind][function.Critic]; critic == plain[roleKind][function.Critic] || strings.Contains(critic, "hunter2") {
		t.Errorf("new settings must restart a role, and not show in it:\n%s", critic)
	}
	if s.env["OPENAI_API_KEY"] != "hunter2" || s.env["SANDCHAIN_API_KEY"]+s.env["SANDCHAIN_LOCAL_EMBEDDING_MODEL"] != "" || !strings.Contains(s.files[filepath.Base(s.env["SANDCHAIN_SPECIALISTS"])], "finance") {
		t.Errorf("the roles get %v", s.env)
	}
}
