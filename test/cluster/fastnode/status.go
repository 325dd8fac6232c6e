//go:build linux

package main

// This file reports the status of a pod and its containers to the API server.

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
)

// report changes a container's status, and tells the API server what follows for the pod.
func (w *worker) report(ctx context.Context, c corev1.Container, change func(*corev1.ContainerStatus)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(w.statusOf(c))
	pods := w.api.CoreV1().Pods(w.pod.Namespace)
	w.logError(retry.OnError(retry.DefaultBackoff, func(error) bool { return w.killing.Err() == nil }, func() error {
		pod, err := pods.Get(ctx, w.pod.Name, metav1.GetOptions{})
		if err != nil || pod.UID != w.pod.UID {
			return err
		}
		w.describe(&pod.Status)
		_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		return err
	}))
}

func (w *worker) statusOf(c corev1.Container) *corev1.ContainerStatus {
	if w.status[c.Name] == nil {
		waiting := &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
		w.status[c.Name] = &corev1.ContainerStatus{Name: c.Name, Image: c.Image, State: corev1.ContainerState{Waiting: waiting}}
	}
	return w.status[c.Name]
}

func (w *worker) describe(s *corev1.PodStatus) {
	s.HostIP, s.HostIPs = w.address, []corev1.HostIP{{IP: w.address}}
	s.PodIP, s.PodIPs = w.pod.Status.PodIP, []corev1.PodIP{{IP: w.pod.Status.PodIP}}
	s.StartTime = &w.pod.CreationTimestamp
	s.InitContainerStatuses, s.ContainerStatuses = nil, nil
	for _, c := range w.pod.Spec.InitContainers {
		s.InitContainerStatuses = append(s.InitContainerStatuses, *w.statusOf(c))
	}
	ready, ended, outcome := true, true, corev1.PodSucceeded
	for _, c := range w.pod.Spec.Containers {
		status := w.statusOf(c)
		s.ContainerStatuses = append(s.ContainerStatuses, *status)
		ready = ready && status.Ready
		if status.State.Running != nil {
			s.Phase = corev1.PodRunning
		}
		if end := status.State.Terminated; end == nil {
			ended = false
		} else if end.ExitCode != 0 {
			outcome = corev1.PodFailed
		}
	}
	if ended {
		s.Phase = outcome
	}
	setCondition(s, corev1.PodInitialized, s.Phase != corev1.PodPending)
	setCondition(s, corev1.ContainersReady, ready)
	setCondition(s, corev1.PodReady, ready)
}

func setCondition(s *corev1.PodStatus, kind corev1.PodConditionType, holds bool) {
	next := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if holds {
		next.Status = corev1.ConditionTrue
	}
	if i := slices.IndexFunc(s.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i < 0 {
		s.Conditions = append(s.Conditions, next)
	} else if s.Conditions[i].Status != next.Status {
		s.Conditions[i] = next
	}
}
