//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// firewall keeps nftables in step with the cluster's NetworkPolicies. A pod's rules are in force before it starts.
type firewall struct {
	watches informers.SharedInformerFactory
	network *network
	node    string
	stale   chan struct{}

	mu      sync.Mutex
	applied string
}

func newFirewall(watches informers.SharedInformerFactory, network *network, node string) (*firewall, error) {
	f := &firewall{watches: watches, network: network, node: node, stale: make(chan struct{}, 1)}
	changed := func(any) {
		select {
		case f.stale <- struct{}{}:
		default:
		}
	}
	handler := cache.ResourceEventHandlerFuncs{AddFunc: changed, DeleteFunc: changed, UpdateFunc: func(_, now any) { changed(now) }}
	_, err1 := watches.Core().V1().Pods().Informer().AddEventHandler(handler)
	_, err2 := watches.Core().V1().Namespaces().Informer().AddEventHandler(handler)
	_, err3 := watches.Networking().V1().NetworkPolicies().Informer().AddEventHandler(handler)
	return f, errors.Join(err1, err2, err3)
}

// runFirewall runs the firewall alone, beside a kubelet. A pod's rules then come once it has an address.
func runFirewall(ctx context.Context, api kubernetes.Interface, node string) error {
	watches := informers.NewSharedInformerFactory(api, 0)
	f, err := newFirewall(watches, &network{}, node)
	if err == nil {
		watches.Start(ctx.Done())
		watches.WaitForCacheSync(ctx.Done())
		f.follow()
	}
	return err
}

func (f *firewall) follow() {
	for range f.stale {
		if err := f.apply(); err != nil {
			log.Print("firewall: ", err)
		}
	}
}

func (f *firewall) apply() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	pods, err1 := f.watches.Core().V1().Pods().Lister().List(labels.Everything())
	namespaces, err2 := f.watches.Core().V1().Namespaces().Lister().List(labels.Everything())
	policies, err3 := f.watches.Networking().V1().NetworkPolicies().Lister().List(labels.Everything())
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	v := policySnapshot{policies: policies, namespaces: map[string]labels.Set{}}
	for _, ns := range namespaces {
		v.namespaces[ns.Name] = ns.Labels
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.UID, b.UID) })
	for _, pod := range pods {
		if ip := f.network.addressOf(pod.UID); ip.IsValid() {
			v.pods = append(v.pods, endpoint{pod, ip.String(), true})
		} else if pod.Status.PodIP != "" {
			v.pods = append(v.pods, endpoint{pod, pod.Status.PodIP, pod.Spec.NodeName == f.node})
		}
	}
	rules := v.ruleset()
	if rules == f.applied {
		return nil
	}
	if err := runWithInput(rules, "nft", "-f", "-"); err != nil {
		return err
	}
	f.applied = rules
	return nil
}
