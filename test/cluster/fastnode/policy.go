//go:build linux

package main

// This file translates Kubernetes NetworkPolicies into nftables rules.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	netv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// policySnapshot is all that NetworkPolicies depend on, at one moment.
type policySnapshot struct {
	policies   []*netv1.NetworkPolicy
	namespaces map[string]labels.Set
	pods       []endpoint
}

type endpoint struct {
	*corev1.Pod
	ip    string
	local bool // only this node's pods get rules here
}

// ruleset replaces the whole table at once. What the node itself sends, such as probes, passes no chain.
func (v policySnapshot) ruleset() string {
	return fmt.Sprintf(`table ip policies
delete table ip policies
table ip policies {
chain egress {
%s}
chain ingress {
%s}
chain forward { type filter hook forward priority -10; ct state established,related accept; jump egress; jump ingress; }
chain input { type filter hook input priority -10; ct state established,related accept; jump egress; }
}
`, v.chain(netv1.PolicyTypeEgress, "saddr"), v.chain(netv1.PolicyTypeIngress, "daddr"))
}

func (v policySnapshot) chain(direction netv1.PolicyType, own string) string {
	var allowed, isolated []string
	for _, policy := range v.policies {
		if !slices.Contains(policy.Spec.PolicyTypes, direction) {
			continue
		}
		for _, pod := range v.pods {
			if !pod.local || pod.Namespace != policy.Namespace || !selects(&policy.Spec.PodSelector, pod.Labels) {
				continue
			}
			self := fmt.Sprintf("ip %s %s", own, pod.ip)
			isolated = append(isolated, self+" drop\n")
			for _, match := range v.allowRules(policy, direction, pod) {
				allowed = append(allowed, self+" "+match+" return\n")
			}
		}
	}
	slices.Sort(allowed)
	slices.Sort(isolated)
	return strings.Join(slices.Concat(allowed, isolated), "")
}

// allowRules returns a match for each kind of packet that a policy lets a pod take or send.
func (v policySnapshot) allowRules(policy *netv1.NetworkPolicy, direction netv1.PolicyType, pod endpoint) (matches []string) {
	allow := func(side string, peers []netv1.NetworkPolicyPeer, ports []netv1.NetworkPolicyPort) {
		for address, peer := range v.peers(policy.Namespace, side, peers) {
			server := peer
			if direction == netv1.PolicyTypeIngress {
				server = pod.Pod
			}
			if len(ports) == 0 {
				matches = append(matches, address)
			}
			for _, p := range ports {
				matches = append(matches, address+" "+portMatch(p, server))
			}
		}
	}
	if direction == netv1.PolicyTypeIngress {
		for _, rule := range policy.Spec.Ingress {
			allow("saddr", rule.From, rule.Ports)
		}
	} else {
		for _, rule := range policy.Spec.Egress {
			allow("daddr", rule.To, rule.Ports)
		}
	}
	return matches
}

// peers maps a match on addresses to the pod that it stands for, which is empty for a block of addresses.
func (v policySnapshot) peers(namespace, side string, peers []netv1.NetworkPolicyPeer) map[string]*corev1.Pod {
	found := map[string]*corev1.Pod{}
	if len(peers) == 0 {
		found[""] = &corev1.Pod{}
	}
	for _, peer := range peers {
		if block := peer.IPBlock; block != nil {
			match := fmt.Sprintf("ip %s %s", side, block.CIDR)
			for _, hole := range block.Except {
				match += fmt.Sprintf(" ip %s != %s", side, hole)
			}
			if !strings.Contains(block.CIDR, ":") {
				found[match] = &corev1.Pod{}
			}
			continue
		}
		for _, pod := range v.pods {
			inScope := pod.Namespace == namespace
			if peer.NamespaceSelector != nil {
				inScope = selects(peer.NamespaceSelector, v.namespaces[pod.Namespace])
			}
			if inScope && (peer.PodSelector == nil || selects(peer.PodSelector, pod.Labels)) {
				found[fmt.Sprintf("ip %s %s", side, pod.ip)] = pod.Pod
			}
		}
	}
	return found
}

func portMatch(p netv1.NetworkPolicyPort, server *corev1.Pod) string {
	protocol := strings.ToLower(string(*cmp.Or(p.Protocol, new(corev1.ProtocolTCP))))
	switch {
	case p.Port == nil:
		return "ip protocol " + protocol
	case p.EndPort != nil:
		return fmt.Sprintf("%s dport %d-%d", protocol, p.Port.IntValue(), *p.EndPort)
	}
	return fmt.Sprintf("%s dport %d", protocol, portNumber(server, *p.Port))
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	s, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && s.Matches(set)
}
