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

// The verdicts of a trial.
const (
	Enforced = "enforced"
	Breached = "not enforced"
)

// verdictLife is how long a process goes by a verdict before it looks for a change in the policies.
const verdictLife = 10 * time.Second

var errBreached = errors.New("no code is run, because a sandbox was able to open a connection to the interpreter: " +
	"the cluster's network plug-in does not enforce the NetworkPolicy python-runtime-sandbox, or another policy widens it. See docs/cluster.md")

// Isolation is the outcome of the last trial. Its Verdict is empty if there has been none.
type Isolation struct {
	Verdict string `json:"verdict"`
	Time    string `json:"time"`
	// Subject digests what was on trial: the deployment and the namespace's network policies.
	Subject string `json:"subject"`
}

// isolation keeps code from running until a sandbox has been seen to be cut off. A pass is kept in the
// cluster, so it costs a cold start two reads; a failure is tried again, so a repair needs no restart.
type isolation struct {
	api      api
	revision string
	trial    func(context.Context) (reached bool, err error)

	turn    chan struct{} // held by the one who asks, and guards the rest
	until   time.Time
	verdict error
}

func (i *isolation) ensure(ctx context.Context) error {
	select {
	case i.turn <- struct{}{}:
		defer func() { <-i.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if time.Now().Before(i.until) {
		return i.verdict
	}
	err := i.judge(ctx)
	if err != nil && !errors.Is(err, errBreached) {
		return fmt.Errorf("check that sandboxes have no network: %w", err)
	}
	i.verdict, i.until = err, time.Now().Add(verdictLife)
	return err
}

func (i *isolation) judge(ctx context.Context) error {
	subject, err := i.subject(ctx)
	if err != nil {
		return err
	}
	last, err := i.api.isolation(ctx)
	if err != nil || last.Subject == subject && last.Verdict == Enforced {
		return err
	}
	reached, err := i.trial(ctx)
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
		return errBreached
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
