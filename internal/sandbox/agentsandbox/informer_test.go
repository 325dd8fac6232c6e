package agentsandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
)

func TestWaitingForCapacityMakesNoRequests(t *testing.T) {
	c, ctx := newTestCluster(t, 3), t.Context()
	c.watch()
	var waiting sync.WaitGroup
	for i := range 4 {
		waiting.Go(func() {
			if _, err := c.backend.admit(ctx, fmt.Sprint("claim-", i)); err != nil {
				t.Error(err)
			}
		})
	}
	c.eventually("it is full", func() bool { return c.backend.Full(ctx) })
	before := c.requests("")
	var names []string
	for range 50 {
		names, _ = c.backend.Claims(ctx)
		time.Sleep(10 * time.Millisecond)
	}
	if len(names) != 3 || c.requests("create") != 3 || c.requests("") != before {
		t.Errorf("at capacity there are the claims %v, after the requests %v", names, c.Actions())
	}

	c.must(c.backend.Release(ctx, names[0]))
	if left, _ := c.backend.Claims(ctx); slices.Contains(left, names[0]) {
		t.Errorf("%s was released, and is still among %v", names[0], left)
	}
	waiting.Wait()
	if c.requests("create") != 4 || c.requests("list") != 2 {
		t.Errorf("the requests were %v", c.Actions())
	}
}

func TestWaitingForAPodMakesNoRequests(t *testing.T) {
	c := newTestCluster(t, 1)
	c.watch()
	failed := make(chan error)
	go func() {
		_, err := c.backend.acquire(t.Context(), "claim", c.backend.admit)
		failed <- err
	}()
	c.eventually("the claim is made", func() bool { return c.read(claimResource, "claim") != nil })
	// Reading this pod ends the acquisition, with no runner to connect to.
	c.add(corev1.SchemeGroupVersion.WithResource("pods"), "Pod", "claim", nil, map[string]any{"spec": map[string]any{"runtimeClassName": "runc"}})
	for i := range 20 {
		c.setStatus("claim", "False", fmt.Sprint("Starting", i))
		time.Sleep(5 * time.Millisecond)
	}
	c.setStatus("claim", "True", "Started")
	// One get finds that there is no such claim, and one reads the pod.
	if err := <-failed; err == nil || !strings.Contains(err.Error(), `class "runc"`) || c.requests("get") != 2 || c.requests("watch") != 2 {
		t.Errorf("%v, after the requests %v", err, c.Actions())
	}
}

func TestAClaimThatIsDeletedWhileItWaitsIsMadeAgain(t *testing.T) {
	c := newTestCluster(t, 1)
	c.watch()
	ctx, cancel := context.WithCancel(t.Context())
	failed := make(chan error)
	go func() {
		_, err := c.backend.acquire(ctx, "claim", c.backend.admit)
		failed <- err
	}()
	c.eventually("the claim is made", func() bool { return c.backend.Full(ctx) })
	time.Sleep(100 * time.Millisecond) // If it is not waiting by now, it finds out at its next look at the pod.
	c.must(c.Tracker().Delete(claimResource, testNamespace, "claim"))
	c.eventually("it is made again", func() bool { return c.requests("create") == 2 })
	cancel()
	if err := <-failed; !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestARefusedListIsReportedAndTriedAgain(t *testing.T) {
	c := newTestCluster(t, 1)
	allowed := make(chan struct{})
	c.PrependReactor("list", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		select {
		case <-allowed:
			return false, nil, nil
		default:
			return true, nil, errors.New("forbidden by RBAC")
		}
	})
	if _, err := c.backend.Claims(t.Context()); err == nil || !strings.Contains(err.Error(), "forbidden by RBAC") {
		t.Error(err)
	}
	close(allowed)
	c.eventually("the claims are listed", func() bool { _, err := c.backend.Claims(t.Context()); return err == nil })
}
