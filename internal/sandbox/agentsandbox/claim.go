// This file reads and writes claims: the SandboxClaim objects that each reserve one pod of the warm pool.

package agentsandbox

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

var claimLabels = labels.Set{
	"app.kubernetes.io/part-of":   "agentic-chain",
	"app.kubernetes.io/component": "code-interpreter",
}

// claim is the part of a SandboxClaim that is read here.
type claim struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		WarmPoolRef struct {
			Name string `json:"name"`
		} `json:"warmPoolRef"`
		Lifecycle struct {
			ShutdownTime metav1.Time `json:"shutdownTime"`
		} `json:"lifecycle"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Sandbox    struct {
			Name string `json:"name"` // also its pod's
		} `json:"sandbox"`
	} `json:"status"`
}

func (c claim) ready() bool { return meta.IsStatusConditionTrue(c.Status.Conditions, "Ready") }

// ended reports whether the claim is being deleted, has finished or has expired.
func (c claim) ended(now time.Time) bool {
	return c.DeletionTimestamp != nil || meta.IsStatusConditionTrue(c.Status.Conditions, "Finished") ||
		!now.Before(c.Spec.Lifecycle.ShutdownTime.Time)
}

// state describes the claim's Ready condition, as the controller last set it.
func (c claim) state() string {
	switch ready := meta.FindStatusCondition(c.Status.Conditions, "Ready"); {
	case ready == nil:
		return "not yet seen by the agent-sandbox controller"
	case c.ready():
		return "ready"
	default:
		return strings.TrimSuffix(ready.Reason+": "+ready.Message, ": ")
	}
}

// active reports whether the claim was made for code, and has not been released.
func (c claim) active() bool {
	return c.DeletionTimestamp == nil && !strings.HasPrefix(c.Name, probePrefix)
}

// activeNames returns the names of the active claims among those given.
func activeNames(claims map[string]claim) (names []string) {
	for name, c := range claims {
		if c.active() {
			names = append(names, name)
		}
	}
	return names
}

// activeClaims asks the API server for the active claims.
func (a api) activeClaims(ctx context.Context) ([]claim, error) {
	claims, err := list[claim](ctx, a.claims, claimLabels.String())
	if err != nil {
		return nil, fmt.Errorf("list the sandbox claims: %w", err)
	}
	return slices.DeleteFunc(claims, func(c claim) bool { return !c.active() }), nil
}

func (a api) create(ctx context.Context, name, pool string, expires time.Time) (claim, error) {
	object := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{
		"warmPoolRef": map[string]any{"name": pool},
		"lifecycle":   map[string]any{"shutdownPolicy": "Delete", "shutdownTime": expires.UTC().Format(time.RFC3339)},
	}}}
	object.SetGroupVersionKind(extensions.WithKind("SandboxClaim"))
	object.SetName(name)
	object.SetLabels(claimLabels)
	made, err := a.claims.Create(ctx, object, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return get[claim](ctx, a.claims, name)
	}
	if err != nil {
		return claim{}, fmt.Errorf("create a sandbox claim: %w", err)
	}
	return decode[claim](made)
}

// extend moves the claim's expiry to at least until. It adds a minute, so that a busy workspace rarely writes.
func (a api) extend(ctx context.Context, c claim, until time.Time) error {
	if !c.Spec.Lifecycle.ShutdownTime.Time.Before(until) {
		return nil
	}
	patch := fmt.Appendf(nil, `{"spec":{"lifecycle":{"shutdownTime":%q}}}`, until.Add(time.Minute).UTC().Format(time.RFC3339))
	_, err := a.claims.Patch(ctx, c.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// remove deletes the claim with a name; if uid is set, only that one, and not a successor.
func (a api) remove(ctx context.Context, name string, uid types.UID) error {
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if uid != "" {
		options.Preconditions = &metav1.Preconditions{UID: &uid}
	}
	if err := a.claims.Delete(ctx, name, options); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("delete the sandbox claim: %w", err)
	}
	return nil
}
