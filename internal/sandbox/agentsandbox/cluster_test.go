package agentsandbox

// This file is the tests' cluster: client-go's fake API server, in which the test plays the controller.

import (
	"crypto/rand"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"
)

const testNamespace = "test"

var (
	claimResource = extensions.WithResource("sandboxclaims")
	poolResource  = extensions.WithResource("sandboxwarmpools")
)

type testCluster struct {
	*fake.FakeDynamicClient
	t       *testing.T
	backend *Backend
}

func newTestCluster(t *testing.T, maxSandboxes int) *testCluster {
	client := fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(),
		map[schema.GroupVersionResource]string{claimResource: "SandboxClaimList", poolResource: "SandboxWarmPoolList"})
	client.PrependReactor("create", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		action.(clienttesting.CreateAction).GetObject().(metav1.Object).SetUID(types.UID(rand.Text()))
		return false, nil, nil
	})
	backend := newBackend(Config{WarmPool: "python", RuntimeClasses: []string{"gvisor"}, MaxSandboxes: maxSandboxes, Expiry: time.Hour},
		apiOf(client, client, testNamespace))
	t.Cleanup(func() { _ = backend.Close() })
	return &testCluster{client, t, backend}
}

// watch starts the informers. The fake loses a change that falls between a list and its watch, as a real server does not.
func (c *testCluster) watch() {
	c.backend.claims.start()
	c.backend.pools.start()
	c.eventually("both are watched", func() bool { return c.requests("watch") == 2 })
}

// requests counts the back end's requests with a verb, or all of them if verb is empty.
func (c *testCluster) requests(verb string) (n int) {
	for _, action := range c.Actions() {
		if verb == "" || action.GetVerb() == verb {
			n++
		}
	}
	return n
}

func (c *testCluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *testCluster) eventually(what string, holds func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatal("gave up waiting until ", what)
		}
	}
}

// add stores an object, and is not counted as a request.
func (c *testCluster) add(resource schema.GroupVersionResource, kind, name string, annotations map[string]string, fields map[string]any) {
	object := &unstructured.Unstructured{Object: fields}
	object.SetGroupVersionKind(resource.GroupVersion().WithKind(kind))
	object.SetNamespace(testNamespace)
	object.SetName(name)
	object.SetUID(types.UID(rand.Text()))
	object.SetAnnotations(annotations)
	c.must(c.Tracker().Create(resource, object, testNamespace))
}

func (c *testCluster) read(resource schema.GroupVersionResource, name string) *unstructured.Unstructured {
	object, _ := c.Tracker().Get(resource, testNamespace, name)
	found, _ := object.(*unstructured.Unstructured)
	return found
}

// setStatus gives a claim the pod of its own name, and a Ready condition.
func (c *testCluster) setStatus(name, ready, reason string) {
	object := c.read(claimResource, name)
	object.SetResourceVersion(rand.Text())
	object.Object["status"] = map[string]any{
		"sandbox": map[string]any{"name": name}, "conditions": []any{map[string]any{"type": "Ready", "status": ready, "reason": reason}},
	}
	c.must(c.Tracker().Update(claimResource, object, testNamespace))
}
