// Package agentsandbox is the sandbox.Backend for Kubernetes, made by Open. Each sandbox is a pod from the warm pool
// of the agent-sandbox controller, reserved by a claim (a SandboxClaim object). The pod's main process, the runner,
// executes the code that it is sent.
//
// A claim is created, waited for, checked (its pod's runtime class and network), connected to with a signature, and
// deleted. All its state is in the cluster, so any process can resume it by name; if none does, it expires.
package agentsandbox

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"sandchain/internal/sandbox"
)

// What the manifests in kustomize/ name things.
const (
	DefaultNamespace = "agentic-chain"
	DefaultWarmPool  = "python-sandbox-warmpool"
)

// The ways to reach the Kubernetes API.
const (
	InCluster  = "in-cluster"
	Kubeconfig = "kubeconfig"
)

// Config is what Open needs.
type Config struct {
	Cluster   *rest.Config
	Namespace string
	WarmPool  string
	// RuntimeClasses lists those that isolate a pod. Code runs in no other.
	RuntimeClasses []string
	// Secret is the audit record's signing key. The key that runners trust is derived from it: see gate.NewKey.
	Secret string
	// Revision names this deployment. A new one has its network isolation checked again.
	Revision string
	Limits   sandbox.Limits
	// MaxSandboxes bounds the claims. Processes that claim in the same instant can each pass it by one.
	MaxSandboxes int
	// Expiry is how long after its last use the cluster deletes a claim that nobody has released.
	Expiry time.Duration
	Logger *slog.Logger
}

func (c Config) check() error {
	switch {
	case c.Cluster == nil || c.Namespace == "" || c.WarmPool == "":
		return errors.New("a cluster, a namespace and a warm pool are needed")
	case len(c.RuntimeClasses) == 0:
		return errors.New("no runtime class is allowed: set SANDCHAIN_RUNTIME_CLASSES")
	case c.Secret == "":
		return errors.New("claims are signed with SANDCHAIN_SIGNING_KEY, which is not set")
	case c.MaxSandboxes < 1:
		return fmt.Errorf("the most sandboxes at once is %d; it must be at least 1", c.MaxSandboxes)
	case c.Expiry <= 0:
		return errors.New("a claim's expiry must be above zero")
	}
	return nil
}

// Locate finds the Kubernetes API: from the pod's service account, or as kubectl would. An empty context
// stands for the current one.
func Locate(mode, context string) (*rest.Config, error) {
	switch mode {
	case InCluster:
		cluster, err := rest.InClusterConfig()
		if err != nil {
			return nil, fmt.Errorf("outside a pod, set SANDBOX_CONNECTION_MODE=%s: %w", Kubeconfig, err)
		}
		return cluster, nil
	case Kubeconfig:
		cluster, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
			clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{CurrentContext: context}).ClientConfig()
		if clientcmd.IsEmptyConfig(err) {
			return nil, errors.New("no cluster is configured: set KUBECONFIG, or run make deploy")
		}
		return cluster, err
	}
	return nil, fmt.Errorf("SANDBOX_CONNECTION_MODE is %q; it must be %s or %s", mode, InCluster, Kubeconfig)
}
