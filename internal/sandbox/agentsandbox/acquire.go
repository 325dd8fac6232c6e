// This file turns the name of a claim (a SandboxClaim, which reserves a pod) into a connection to its pod. It creates
// the claim if allowed, waits for the pod, and replaces a pod that has died.

package agentsandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/guest/gate"
)

const (
	retryPause = 200 * time.Millisecond
	// firstPodCheck is how long a claim may stay unready before its pod is read for a fault. Each later wait is twice as long.
	firstPodCheck = 10 * time.Second
	// unreachableTimeout is how long a running pod may fail to answer before it counts as dead.
	unreachableTimeout = 20 * time.Second
	// maxReplacements keeps a template whose pods die at once from using up one pod after another.
	maxReplacements = 3
)

// errDead marks a sandbox that will never answer again, though another may.
var errDead = errors.New("the sandbox has stopped")

// pending wraps an error that is temporary: the sandbox is not ready yet, and acquire should try again.
type pending struct{ error }

// acquisition is the work of one Claim or Attach.
type acquisition struct {
	*Backend
	name string
	// create is nil for an Attach.
	create func(ctx context.Context, name string) (claim, error)

	// watched, if set, is the claim as the informer had it after a wait. It saves the next try a request.
	watched          *claim
	podCheck         time.Duration
	unreachableSince time.Time
	replacements     int
}

// acquire looks at the claim and its pod afresh at each try, because addresses pass from one pod to another.
func (b *Backend) acquire(ctx context.Context, name string, create func(context.Context, string) (claim, error)) (*connection, error) {
	a := &acquisition{Backend: b, name: name, create: create, podCheck: firstPodCheck}
	why := errors.New("the cluster has not answered")
	for {
		s, err := a.try(ctx)
		waits := errors.As(err, &pending{})
		if waits {
			why = err
		}
		switch {
		case err != nil && ctx.Err() != nil:
			return nil, fmt.Errorf("%w, while waiting for a sandbox: %v", ctx.Err(), why)
		case !waits:
			return s, err
		}
	}
}

// try returns a pending error, after a fitting wait, if it is worth trying again.
func (a *acquisition) try(ctx context.Context) (*connection, error) {
	c, err := a.findOrCreate(ctx)
	if err != nil {
		return nil, err
	}
	s, err := a.connectToClaim(ctx, c)
	if errors.Is(err, errDead) && ctx.Err() == nil {
		return nil, a.replace(ctx, c, err)
	}
	return s, err
}

// findOrCreate returns the claim. Its first look is at the API server and not the informer, which may still show a
// claim that has been released, and whose pod is about to be killed.
func (a *acquisition) findOrCreate(ctx context.Context) (claim, error) {
	if c := a.watched; c != nil {
		a.watched = nil
		return *c, nil
	}
	c, err := get[claim](ctx, a.api.claims, a.name)
	switch {
	case !apierrors.IsNotFound(err):
		return c, err
	case a.create == nil:
		return c, sandbox.ErrGone
	}
	return a.create(ctx, a.name)
}

// awaitReady waits until the claim is ready, has ended or is gone, or until it is time to check its pod.
func (a *acquisition) awaitReady(ctx context.Context, c claim) error {
	timed, cancel := context.WithTimeout(ctx, a.podCheck)
	defer cancel()
	seen := false
	err := a.claims.waitUntil(timed, func(claims map[string]claim) bool {
		latest := claims[c.Name]
		if latest.UID != c.UID {
			a.watched = nil
			return seen // Otherwise the informer has yet to hear of it.
		}
		a.watched, seen = &latest, true
		return latest.ResourceVersion != c.ResourceVersion && (latest.ready() || latest.ended(time.Now()))
	})
	if err != nil && timed.Err() == nil {
		return err
	}
	if err != nil {
		a.podCheck = min(2*a.podCheck, time.Minute)
	}
	return pending{errors.New(cmp.Or(a.watched, &c).state())}
}

// connectToClaim extends the claim's expiry and connects to its pod, if the pod is ready.
func (a *acquisition) connectToClaim(ctx context.Context, c claim) (*connection, error) {
	if c.ended(time.Now()) {
		return nil, fmt.Errorf("%w: %s", errDead, c.state())
	}
	pod, err := a.podOf(ctx, c)
	if err != nil {
		return nil, err
	}
	if pod == nil {
		if a.create == nil {
			return nil, sandbox.ErrGone
		}
		return nil, a.awaitReady(ctx, c)
	}
	if err := a.api.extend(ctx, c, time.Now().Add(a.cfg.Expiry)); err != nil {
		return nil, fmt.Errorf("extend the sandbox claim: %w", err)
	}
	s, err := a.connect(ctx, c, pod)
	switch {
	case err == nil:
		return s, nil
	case errors.Is(err, gate.ErrRefused):
		return nil, fmt.Errorf("%w: %w", errDead, err)
	case a.unreachableSince.IsZero():
		a.unreachableSince = time.Now()
	case time.Since(a.unreachableSince) > unreachableTimeout:
		return nil, fmt.Errorf("%w, or a network policy hides it: %w", errDead, err)
	}
	return nil, pause(ctx, err)
}

// podOf returns the claim's pod once that is fit to be connected to, and nil until then.
func (a *acquisition) podOf(ctx context.Context, c claim) (*corev1.Pod, error) {
	if c.Status.Sandbox.Name == "" {
		return nil, nil
	}
	pod, err := get[corev1.Pod](ctx, a.api.pods, c.Status.Sandbox.Name)
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read the sandbox's pod: %w", err)
	case pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded:
		return nil, fmt.Errorf("%w: the pod %s has ended", errDead, pod.Name)
	}
	if err := checkPod(&pod, a.cfg.RuntimeClasses); err != nil {
		return nil, errors.Join(err, a.api.remove(ctx, c.Name, c.UID))
	}
	if !c.ready() || pod.Status.Phase != corev1.PodRunning || pod.Status.PodIP == "" {
		return nil, nil
	}
	return &pod, nil
}

// replace deletes a dead claim, so that the next try makes another.
func (a *acquisition) replace(ctx context.Context, c claim, cause error) error {
	if c.DeletionTimestamp == nil {
		a.cfg.Logger.Warn("a sandbox was lost", "claim", c.Name, "error", cause)
		a.replacements++
		if err := a.api.remove(ctx, c.Name, c.UID); err != nil {
			return err
		}
	}
	a.unreachableSince = time.Time{}
	switch {
	case a.create == nil:
		return sandbox.ErrGone
	case a.replacements >= maxReplacements:
		return fmt.Errorf("%d sandboxes in a row were of no use: %w", maxReplacements, cause)
	}
	return pause(ctx, cause)
}

// pause waits before a retry, and marks the error as temporary.
func pause(ctx context.Context, why error) error {
	select {
	case <-ctx.Done():
	case <-time.After(retryPause):
	}
	return pending{why}
}
