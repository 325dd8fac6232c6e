//go:build linux

package main

// This file registers the node with the API server, and watches for the pods that are scheduled to it.

import (
	"context"
	"fmt"
	"log"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
)

// node gives each pod that is bound to it one worker, for as long as the pod exists.
type node struct {
	settings
	api      kubernetes.Interface
	network  *network
	store    *imageStore
	firewall *firewall
	workers  sync.Map // by the pod's UID
}

func (n *node) run(ctx context.Context) error {
	if err := n.register(ctx); err != nil {
		return err
	}
	watches := informers.NewSharedInformerFactory(n.api, 0)
	var err error
	if n.firewall, err = newFirewall(watches, n.network, n.name); err != nil {
		return err
	}
	pods := watches.Core().V1().Pods().Informer()
	watches.Start(ctx.Done())
	watches.WaitForCacheSync(ctx.Done())
	go n.firewall.follow()
	if _, err := pods.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { n.observe(ctx, object.(*corev1.Pod)) },
		UpdateFunc: func(_, object any) { n.observe(ctx, object.(*corev1.Pod)) },
		DeleteFunc: n.forget,
	}); err != nil {
		return err
	}
	go func() {
		for range time.Tick(10 * time.Second) {
			if err := n.heartbeat(ctx); err != nil {
				log.Print("heartbeat: ", err)
			}
		}
	}()
	return n.serve()
}

func (n *node) observe(ctx context.Context, pod *corev1.Pod) {
	if pod.Spec.NodeName != n.name {
		return
	}
	w, known := n.workers.Load(pod.UID)
	if !known {
		w = startWorker(ctx, n, pod)
		n.workers.Store(pod.UID, w)
	}
	if grace := pod.DeletionGracePeriodSeconds; grace != nil {
		w.(*worker).terminate(time.Duration(*grace) * time.Second)
	}
}

func (n *node) forget(object any) {
	if lost, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = lost.Obj
	}
	if w, known := n.workers.LoadAndDelete(object.(*corev1.Pod).UID); known {
		w.(*worker).terminate(0)
	}
}

func (n *node) register(ctx context.Context) error {
	// Far more than the machine has: a load test must be bounded by the autoscaler, not by the scheduler.
	room := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("64"), corev1.ResourceMemory: resource.MustParse("256Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"), corev1.ResourcePods: resource.MustParse("200"),
	}
	_, err := n.api.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.name, Labels: map[string]string{
			corev1.LabelHostname: n.name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH,
		}},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room,
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: n.address}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: kubeletPort}},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return n.heartbeat(ctx)
}

func (n *node) heartbeat(ctx context.Context) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		self, err := n.api.CoreV1().Nodes().Get(ctx, n.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		self.Status.Conditions = []corev1.NodeCondition{{
			Type: corev1.NodeReady, Status: corev1.ConditionTrue,
			LastHeartbeatTime: metav1.Now(), LastTransitionTime: self.CreationTimestamp,
		}}
		_, err = n.api.CoreV1().Nodes().UpdateStatus(ctx, self, metav1.UpdateOptions{})
		return err
	})
}

// runWithInput runs a program with script as its standard input.
func runWithInput(script, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Stdin = strings.NewReader(script)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, out)
	}
	return nil
}
