package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/version"
	kind "sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"sandchain/internal/knowledge/qdrant"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

// find returns the pattern's group in a file.
func find(t *testing.T, path, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(read(t, path))
	if match == nil {
		t.Fatalf("%s has no %s", path, pattern)
	}
	return match[1]
}

func TestKindReadsItsConfigAndStartsThePinnedKubernetes(t *testing.T) {
	t.Chdir("../..")
	var cluster kind.Cluster
	decoder := yaml.NewDecoder(strings.NewReader(read(t, "kind/cluster.yaml")))
	decoder.KnownFields(true)
	check(t, decoder.Decode(&cluster))
	kind.SetDefaultsCluster(&cluster)

	if tested, installed := find(t, "go.mod", `sigs.k8s.io/kind (\S+)`), find(t, "kind/deploy.mk", `KIND_VERSION := (\S+)`); tested != installed {
		t.Errorf("this tests kind %s, and make tools installs %s", tested, installed)
	}
	node := cluster.Nodes[0]
	for path, pattern := range map[string]string{
		"kind/deploy.mk": `KUBECTL_VERSION := 1\.(\d+)`, "go.mod": `k8s.io/client-go v0\.(\d+)`, "test/cluster/build.sh": `node}=1\.(\d+)`,
	} {
		minor := find(t, path, pattern)
		if !regexp.MustCompile(`^kindest/node:v1\.` + minor + `\.\d+@sha256:[0-9a-f]{64}$`).MatchString(node.Image) {
			t.Errorf("%s is for Kubernetes 1.%s, and the node is %s", path, minor, node.Image)
		}
	}
	if port := node.ExtraPortMappings[0]; port.ListenAddress != "127.0.0.1" || fmt.Sprint(port.ContainerPort) != find(t, "config/gateway.yaml", `nodePort: (\d+)`) {
		t.Errorf("the gateway is published at %+v", port)
	}
	if label := find(t, "kind/knative.sh", `get nodes --selector (\S+)`); node.Labels[label] == "" || label != smallNode {
		t.Errorf("the node lacks the label %s, so Knative would keep its large requests", label)
	}
}

func TestTheManualAndTheManifestHaveAQdrantThatIsNewEnough(t *testing.T) {
	t.Chdir("../..")
	if said := find(t, "docs/knowledge.md", `Qdrant ([\d.]+) or later`); said != qdrant.MinVersion {
		t.Errorf("the manual says %s", said)
	}
	if shipped := find(t, "kustomize/data/qdrant.yaml", `qdrant:v([\d.]+)`); version.MustParse(shipped).LessThan(version.MustParse(qdrant.MinVersion)) {
		t.Errorf("the manifest has %s", shipped)
	}
}
