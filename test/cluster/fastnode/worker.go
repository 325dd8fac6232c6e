//go:build linux

package main

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// worker takes one pod through its life: network, volumes, init containers, containers, and their removal.
type worker struct {
	*node
	pod *corev1.Pod
	dir string

	stopping, killing context.Context // done when the grace period starts, and when it ends
	stop, kill        context.CancelFunc

	mu     sync.Mutex
	status map[string]*corev1.ContainerStatus
}

func startWorker(ctx context.Context, n *node, pod *corev1.Pod) *worker {
	w := &worker{node: n, pod: pod.DeepCopy(), dir: filepath.Join(n.state, string(pod.UID)), status: map[string]*corev1.ContainerStatus{}}
	w.stopping, w.stop = context.WithCancel(ctx)
	w.killing, w.kill = context.WithCancel(ctx)
	go w.runLifecycle(ctx)
	return w
}

func (w *worker) terminate(grace time.Duration) {
	w.stop()
	time.AfterFunc(grace, w.kill)
}

func (w *worker) runLifecycle(ctx context.Context) {
	ip, err := w.network.attach(w.pod.UID)
	w.pod.Status.PodIP, w.pod.Status.HostIP = ip, w.address
	if err == nil {
		err = w.firewall.apply()
	}
	if err == nil {
		err = w.makeDir()
	}
	if err == nil {
		w.runContainers(ctx)
	}
	w.logError(err)
	<-w.stopping.Done()
	// All the pod's files are on one mount, so nothing is ever deleted recursively.
	w.logError(unix.Unmount(w.dir, unix.MNT_DETACH))
	w.logError(os.Remove(w.dir))
	w.logError(w.network.detach(w.pod.UID))
	w.logError(w.api.CoreV1().Pods(w.pod.Namespace).Delete(ctx, w.pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(w.pod.UID)),
	}))
}

func (w *worker) makeDir() error {
	if err := os.MkdirAll(w.dir, 0o755); err != nil {
		return err
	}
	return unix.Mount("tmpfs", w.dir, "tmpfs", 0, "mode=755")
}

func (w *worker) runContainers(ctx context.Context) {
	for err := w.makeVolumes(ctx); err != nil; err = w.makeVolumes(ctx) {
		if w.logError(err); !w.pause() {
			return
		}
	}
	for _, c := range w.pod.Spec.InitContainers {
		w.runWithRestarts(ctx, c, corev1.RestartPolicyOnFailure)
	}
	var running sync.WaitGroup
	for _, c := range w.pod.Spec.Containers {
		running.Go(func() { w.runWithRestarts(ctx, c, w.pod.Spec.RestartPolicy) })
	}
	running.Wait()
}

// runWithRestarts runs a container, and again for as long as policy says.
func (w *worker) runWithRestarts(ctx context.Context, c corev1.Container, policy corev1.RestartPolicy) {
	for attempt := int32(0); w.stopping.Err() == nil; attempt++ {
		code, err := container{w, c}.run(ctx, attempt)
		w.logError(err)
		ended := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, FinishedAt: metav1.Now()}}
		last := w.stopping.Err() != nil || policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure && code == 0
		w.report(ctx, c, func(s *corev1.ContainerStatus) {
			s.Ready, s.State = false, ended
			if !last {
				s.LastTerminationState = ended
				s.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
			}
		})
		if last || !w.pause() {
			return
		}
	}
}

// pause waits before another try, and reports whether to make one.
func (w *worker) pause() bool {
	select {
	case <-w.stopping.Done():
		return false
	case <-time.After(3 * time.Second):
		return true
	}
}

func (w *worker) logError(err error) {
	if err != nil {
		log.Printf("%s/%s: %v", w.pod.Namespace, w.pod.Name, err)
	}
}
