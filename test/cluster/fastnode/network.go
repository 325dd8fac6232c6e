//go:build linux

package main

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// network gives each pod a namespace and an address, routed through the node. Freed addresses are reused.
type network struct {
	prefix netip.Prefix

	mu     sync.Mutex
	last   netip.Addr
	owners map[netip.Addr]types.UID
}

func newNetwork(prefix netip.Prefix) *network {
	return &network{prefix: prefix, last: prefix.Addr(), owners: map[netip.Addr]types.UID{}}
}

// linkName names both a pod's namespace and the node's end of its link.
func linkName(pod types.UID) string { return "pod" + string(pod)[:8] }

func (n *network) attach(pod types.UID) (string, error) {
	ip, gateway, name := n.reserve(pod), n.prefix.Addr(), linkName(pod)
	outside := fmt.Sprintf(`netns add %[1]s
link add %[1]s type veth peer name eth0 netns %[1]s
address add %[2]s/32 dev %[1]s
link set %[1]s up
route add %[3]s/32 dev %[1]s
`, name, gateway, ip)
	inside := fmt.Sprintf(`link set lo up
address add %[2]s/32 dev eth0
link set eth0 up
route add %[1]s/32 dev eth0
route add default via %[1]s
`, gateway, ip)
	return ip.String(), errors.Join(runWithInput(outside, "ip", "-batch", "-"), runWithInput(inside, "ip", "-netns", name, "-batch", "-"))
}

// reserve always finds an address: the node admits fewer pods than it has addresses.
func (n *network) reserve(pod types.UID) netip.Addr {
	n.mu.Lock()
	defer n.mu.Unlock()
	for {
		if n.last = n.last.Next(); !n.prefix.Contains(n.last.Next()) {
			n.last = n.prefix.Addr().Next()
		}
		if n.owners[n.last] == "" {
			n.owners[n.last] = pod
			return n.last
		}
	}
}

func (n *network) detach(pod types.UID) error {
	err := runWithInput(fmt.Sprintf("link delete %[1]s\nnetns delete %[1]s\n", linkName(pod)), "ip", "-batch", "-")
	ip := n.addressOf(pod)
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.owners, ip)
	return err
}

// addressOf returns the zero address for a pod that is not attached.
func (n *network) addressOf(pod types.UID) netip.Addr {
	n.mu.Lock()
	defer n.mu.Unlock()
	for ip, owner := range n.owners {
		if owner == pod {
			return ip
		}
	}
	return netip.Addr{}
}
