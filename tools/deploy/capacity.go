package main

// This file lowers the default number of sandboxes to what a kind node has room for. Otherwise they could take all of
// it, and a role that scales up from zero would stay Pending.

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	core "k8s.io/client-go/kubernetes/typed/core/v1"
)

// smallNode is the label that kind/cluster.yaml gives its node.
const smallNode = "sandchain.dev/small"

// requests is an amount of CPU, in millicores, and of memory, in bytes.
type requests struct{ cpu, memory int64 }

// A test checks these against the manifests. reserved is for every pod but the sandboxes, during an upgrade.
var (
	reserved   = requests{1800, 3300 << 20}
	perSandbox = requests{20, 192 << 20}
)

// fitToCluster applies fit to a cluster's node, if that is its only small one.
func (s *settings) fitToCluster(ctx context.Context, api core.CoreV1Interface) (note string, err error) {
	nodes, err := api.Nodes().List(ctx, metav1.ListOptions{LabelSelector: smallNode})
	if err != nil || len(nodes.Items) != 1 {
		return "", err
	}
	node := nodes.Items[0].Status.Allocatable
	return s.fit(requests{node.Cpu().MilliValue(), node.Memory().Value()}), nil
}

// fit shares out the node's room between warm and claimed sandboxes, unless the user has set either number.
func (s *settings) fit(node requests) (note string) {
	room := int(min((node.cpu-reserved.cpu)/perSandbox.cpu, (node.memory-reserved.memory)/perSandbox.memory))
	if room >= s.MaxSandboxes+s.PoolMax || s.env["SANDCHAIN_MAX_SANDBOXES"]+s.env["SANDBOX_POOL_SIZE"]+s.env["SANDBOX_POOL_MAX"] != "" {
		return ""
	}
	s.PoolMax = max(room/3, s.PoolSize)
	s.MaxSandboxes = max(room-s.PoolMax, s.PoolSize)
	s.env["SANDBOX_POOL_MAX"], s.env["SANDCHAIN_MAX_SANDBOXES"] = fmt.Sprint(s.PoolMax), fmt.Sprint(s.MaxSandboxes)
	return fmt.Sprintf("To fit the node, SANDCHAIN_MAX_SANDBOXES is %d and SANDBOX_POOL_MAX is %d\n", s.MaxSandboxes, s.PoolMax)
}
