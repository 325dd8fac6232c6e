//go:build linux

package main

// This file runs a container's readiness probes and preStop hook.

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Like a kubelet, the node checks no certificate when it probes.
var prober = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}

// watchReadiness keeps the container's readiness up to date. Liveness probes are not run.
func (c container) watchReadiness(alive context.Context) {
	probe := cmp.Or(c.spec.ReadinessProbe, c.spec.StartupProbe)
	set := func(ready bool) {
		c.report(context.WithoutCancel(alive), c.spec, func(s *corev1.ContainerStatus) { s.Ready = ready })
	}
	if probe == nil {
		set(true)
		return
	}
	for ready, failures := false, int32(0); ; {
		ctx, cancel := context.WithTimeout(alive, time.Duration(probe.TimeoutSeconds)*time.Second)
		if failures++; c.passes(ctx, probe.ProbeHandler) {
			failures = 0
		}
		cancel()
		if !ready && failures == 0 || ready && failures >= probe.FailureThreshold {
			ready = !ready
			set(ready)
		}
		pause := 300 * time.Millisecond
		if ready {
			pause = time.Duration(probe.PeriodSeconds) * time.Second
		}
		select {
		case <-alive.Done():
			return
		case <-time.After(pause):
		}
	}
}

// preStop runs the hook that comes before SIGTERM.
func (c container) preStop(ctx context.Context) {
	if hooks := c.spec.Lifecycle; hooks != nil && hooks.PreStop != nil {
		if sleep := hooks.PreStop.Sleep; sleep != nil {
			time.Sleep(time.Duration(sleep.Seconds) * time.Second)
		}
		c.passes(ctx, corev1.ProbeHandler{HTTPGet: hooks.PreStop.HTTPGet, Exec: hooks.PreStop.Exec})
	}
}

func (c container) passes(ctx context.Context, h corev1.ProbeHandler) bool {
	switch {
	case h.Exec != nil:
		return c.runtime(append([]string{"exec", c.id()}, h.Exec.Command...)...).Run() == nil
	case h.TCPSocket != nil:
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.endpoint(h.TCPSocket.Port))
		return err == nil && conn.Close() == nil
	case h.HTTPGet != nil:
		url := strings.ToLower(string(h.HTTPGet.Scheme)) + "://" + c.endpoint(h.HTTPGet.Port) + "/" + strings.TrimPrefix(h.HTTPGet.Path, "/")
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return false
		}
		req.Header.Set("User-Agent", "kube-probe/1.34") // Knative tells probes from traffic by it
		for _, header := range h.HTTPGet.HTTPHeaders {
			req.Header.Set(header.Name, header.Value)
		}
		reply, err := prober.Do(req)
		return err == nil && reply.Body.Close() == nil && reply.StatusCode < http.StatusBadRequest
	}
	return false
}

func (c container) endpoint(port intstr.IntOrString) string {
	return net.JoinHostPort(c.pod.Status.PodIP, strconv.Itoa(portNumber(c.pod, port)))
}

// portNumber resolves a port's name in a pod. It is 0 if the pod has no such port.
func portNumber(pod *corev1.Pod, port intstr.IntOrString) int {
	for _, c := range pod.Spec.Containers {
		for _, p := range c.Ports {
			if port.Type == intstr.String && p.Name == port.StrVal {
				return int(p.ContainerPort)
			}
		}
	}
	return port.IntValue()
}
