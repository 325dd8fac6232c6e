package agentsandbox

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

var extensions = schema.GroupVersion{Group: "extensions.agents.x-k8s.io", Version: "v1beta1"}

// requestTimeout bounds each request to the API, but for a watch.
const requestTimeout = 30 * time.Second

// api is the part of one namespace that this package uses. agent-sandbox's own client needs a newer client-go
// than Knative allows, so its objects go through the dynamic one.
type api struct {
	claims, pools, pods, policies, configMaps dynamic.ResourceInterface
	// These two are for informers, and have no timeout.
	watchedClaims, watchedPools dynamic.ResourceInterface
}

func newAPI(cluster *rest.Config, namespace string) (api, error) {
	cluster = rest.CopyConfig(cluster)
	cluster.QPS = -1 // The default of five a second would set the pace of executions. The server has its own limits.
	cluster.UserAgent = "sandchain"
	watcher, err := dynamic.NewForConfig(cluster)
	if err != nil {
		return api{}, err
	}
	cluster.Timeout = requestTimeout
	client, err := dynamic.NewForConfig(cluster)
	if err != nil {
		return api{}, err
	}
	return apiOf(client, watcher, namespace), nil
}

func apiOf(client, watcher dynamic.Interface, namespace string) api {
	in := func(group schema.GroupVersion, resource string) dynamic.ResourceInterface {
		return client.Resource(group.WithResource(resource)).Namespace(namespace)
	}
	core := schema.GroupVersion{Version: "v1"}
	return api{
		claims:     in(extensions, "sandboxclaims"),
		pools:      in(extensions, "sandboxwarmpools"),
		pods:       in(core, "pods"),
		policies:   in(schema.GroupVersion{Group: "networking.k8s.io", Version: "v1"}, "networkpolicies"),
		configMaps: in(core, "configmaps"),

		watchedClaims: watcher.Resource(extensions.WithResource("sandboxclaims")).Namespace(namespace),
		watchedPools:  watcher.Resource(extensions.WithResource("sandboxwarmpools")).Namespace(namespace),
	}
}

func decode[T any](object runtime.Unstructured) (T, error) {
	var out T
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.UnstructuredContent(), &out); err != nil {
		return out, fmt.Errorf("read the cluster's reply: %w", err)
	}
	return out, nil
}

func get[T any](ctx context.Context, resource dynamic.ResourceInterface, name string) (T, error) {
	object, err := resource.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return *new(T), err
	}
	return decode[T](object)
}

func list[T any](ctx context.Context, resource dynamic.ResourceInterface, selector string) ([]T, error) {
	objects, err := resource.List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	out := make([]T, len(objects.Items))
	for i := range out {
		if out[i], err = decode[T](&objects.Items[i]); err != nil {
			return nil, err
		}
	}
	return out, nil
}
