// This file keeps a copy of the cluster's objects in memory, so that waiting for one, or counting them, costs the API
// server no request.

package agentsandbox

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
)

// informer is a client-go informer that holds its objects as *T, and can be waited on. It lists them when it is first
// used, and then watches. What it holds may be a moment behind the cluster.
type informer[T any] struct {
	shared cache.SharedInformer
	start  func()
	stop   context.CancelFunc

	mu      sync.Mutex
	changed chan struct{} // closed, and replaced, at each change
	listErr error         // why the last list or watch failed
}

// newInformer makes no request. T must embed metav1.ObjectMeta.
func newInformer[T any](resource dynamic.ResourceInterface, selector string, onError func(error)) *informer[T] {
	ctx, stop := context.WithCancel(context.Background())
	i := &informer[T]{stop: stop, changed: make(chan struct{})}
	i.shared = cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			// By default the list may come from a server's cache, and lack a claim that this process has just read.
			options.LabelSelector, options.ResourceVersion = selector, ""
			return resource.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = selector
			return resource.Watch(ctx, options)
		},
	}, &unstructured.Unstructured{}, 0)
	// These three fail only on an informer that has started.
	_ = i.shared.SetTransform(func(object any) (any, error) {
		if raw, ok := object.(runtime.Unstructured); ok {
			decoded, err := decode[T](raw)
			return &decoded, err
		}
		return object, nil
	})
	_ = i.shared.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		i.mu.Lock()
		i.listErr = err
		i.mu.Unlock()
		onError(err)
		i.notify()
	})
	_, _ = i.shared.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { i.notify() }, UpdateFunc: func(_, _ any) { i.notify() }, DeleteFunc: func(any) { i.notify() },
	})
	i.start = sync.OnceFunc(func() {
		go i.shared.RunWithContext(ctx)
		// An empty list causes no event. The poll is quick because the first execution of a process waits for it.
		go func() {
			_ = wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) { return i.shared.HasSynced(), nil })
			i.notify()
		}()
	})
	return i
}

func (i *informer[T]) notify() {
	i.mu.Lock()
	defer i.mu.Unlock()
	close(i.changed)
	i.changed = make(chan struct{})
}

// waitUntil calls holds with the objects by name, now and at each change, until it returns true or ctx ends. It fails
// at once if the objects have never been listed and the last try failed.
func (i *informer[T]) waitUntil(ctx context.Context, holds func(map[string]T) bool) error {
	for i.start(); ; {
		i.mu.Lock()
		changed, listErr := i.changed, i.listErr
		i.mu.Unlock()
		switch synced := i.shared.HasSynced(); {
		case synced && holds(i.snapshot()):
			return nil
		case !synced && listErr != nil:
			return fmt.Errorf("read the cluster: %w", listErr)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// list returns the objects by name.
func (i *informer[T]) list(ctx context.Context) (objects map[string]T, err error) {
	err = i.waitUntil(ctx, func(all map[string]T) bool { objects = all; return true })
	return objects, err
}

func (i *informer[T]) snapshot() map[string]T {
	objects := map[string]T{}
	for _, object := range i.shared.GetStore().List() {
		objects[object.(metav1.Object).GetName()] = *object.(*T)
	}
	return objects
}
