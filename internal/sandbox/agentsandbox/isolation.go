// This file checks that the cluster enforces the NetworkPolicy that cuts sandboxes off from the network. The check is
// a probe: a sandbox tries to connect to this process, and must fail.

package agentsandbox

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// IsolationRecord names the ConfigMap that holds the last verdict.
const IsolationRecord = "sandbox-isolation"

// The verdicts of a probe.
const (
	Enforced = "enforced"
	Breached = "not enforced"
)

// verdictTTL is how long a process caches a verdict before it looks for a change in the policies.
const verdictTTL = 10 * time.Second

var errNotIsolated = errors.New("no code is run, because a sandbox was able to open a connection to the interpreter: " +
	"the cluster's network plug-in does not enforce the NetworkPolicy python-runtime-sandbox, or another policy widens it. See docs/cluster.md")

// Isolation is the outcome of the last probe. Its Verdict is empty if there has been none.
type Isolation struct {
	Verdict string `json:"verdict"`
	Time    string `json:"time"`
	// Subject is a digest of what was probed: the deployment and the namespace's network policies.
	Subject string `json:"subject"`
}

// isolation keeps code from running until a probe has passed. A pass is stored in a ConfigMap, so a new process needs
// only two reads to confirm it. A failed probe is repeated later, so a repaired cluster needs no restart.
type isolation struct {
	api      api
	revision string
	probe    func(context.Context) (reached bool, err error)

	lock    chan struct{} // a mutex whose wait can be cancelled; it guards the fields below
	until   time.Time
	verdict error
}

func (i *isolation) ensure(ctx context.Context) error {
	select {
	case i.lock <- struct{}{}:
		defer func() { <-i.lock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if time.Now().Before(i.until) {
		return i.verdict
	}
	err := i.verify(ctx)
	if err != nil && !errors.Is(err, errNotIsolated) {
		return fmt.Errorf("check that sandboxes have no network: %w", err)
	}
	i.verdict, i.until = err, time.Now().Add(verdictTTL)
	return err
}

// verify runs a probe and stores its verdict, unless the stored one is a pass for the current policies.
func (i *isolation) verify(ctx context.Context) error {
	subject, err := i.subject(ctx)
	if err != nil {
		return err
	}
	last, err := i.api.isolation(ctx)
	if err != nil || last.Subject == subject && last.Verdict == Enforced {
		return err
	}
	reached, err := i.probe(ctx)
	if err != nil {
		return err
	}
	record := Isolation{Verdict: Enforced, Time: time.Now().UTC().Format(time.RFC3339), Subject: subject}
	if reached {
		record.Verdict = Breached
	}
	patch, err := json.Marshal(map[string]Isolation{"data": record})
	if err == nil {
		_, err = i.api.configMaps.Patch(ctx, IsolationRecord, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if reached {
		return errNotIsolated
	}
	return err
}

func (i *isolation) subject(ctx context.Context) (string, error) {
	policies, err := list[metav1.PartialObjectMetadata](ctx, i.api.policies, "")
	digest := sha256.New()
	_, _ = fmt.Fprintln(digest, i.revision)
	for _, p := range policies {
		_, _ = fmt.Fprintln(digest, p.UID, p.Generation)
	}
	return fmt.Sprintf("%.12x", digest.Sum(nil)), err
}

func (a api) isolation(ctx context.Context) (Isolation, error) {
	record, err := get[struct {
		Data Isolation `json:"data"`
	}](ctx, a.configMaps, IsolationRecord)
	return record.Data, err
}
