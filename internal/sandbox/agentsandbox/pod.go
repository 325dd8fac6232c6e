package agentsandbox

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"sandchain/internal/sandbox/client"
)

const (
	runnerContainer = "python-runtime"
	dialTimeout     = 3 * time.Second
	authTimeout     = 15 * time.Second
)

// connection is an authenticated connection to the runner, the process in a sandbox's pod that executes code.
type connection struct {
	*client.Client
	// local is our address, as the pod sees it.
	local *net.TCPAddr
}

// checkPod refuses a pod that would not isolate the code, or has no port to connect to.
func checkPod(pod *corev1.Pod, classes []string) error {
	class := ""
	if pod.Spec.RuntimeClassName != nil {
		class = *pod.Spec.RuntimeClassName
	}
	switch {
	case class == "" || !slices.Contains(classes, class):
		return fmt.Errorf("the pod %s has the runtime class %q, and code runs only in %s (SANDCHAIN_RUNTIME_CLASSES): correct the SandboxTemplate",
			pod.Name, class, strings.Join(classes, " or "))
	case pod.Spec.HostNetwork:
		return fmt.Errorf("the pod %s is on its node's network, where no policy holds it: correct the SandboxTemplate", pod.Name)
	case runnerPort(pod) == 0:
		return fmt.Errorf("the pod %s has no container %s with a port: correct the SandboxTemplate", pod.Name, runnerContainer)
	}
	return nil
}

func runnerPort(pod *corev1.Pod) int {
	for _, c := range pod.Spec.Containers {
		if c.Name == runnerContainer && len(c.Ports) > 0 {
			return int(c.Ports[0].ContainerPort)
		}
	}
	return 0
}

// imageDigest returns the digest of the runner's image, as the node reports it.
func imageDigest(pod *corev1.Pod) string {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == runnerContainer {
			return status.ImageID[strings.LastIndex(status.ImageID, "@")+1:]
		}
	}
	return ""
}

func (b *Backend) connect(ctx context.Context, c claim, pod *corev1.Pod) (*connection, error) {
	dialer := net.Dialer{
		Timeout: dialTimeout,
		// A pod that is killed takes its network with it, and may never say so.
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 3 * time.Second, Count: 5},
	}
	stream, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(runnerPort(pod))))
	if err != nil {
		return nil, fmt.Errorf("reach the pod %s: %w", pod.Name, err)
	}
	stop := context.AfterFunc(ctx, func() { _ = stream.Close() })
	_ = stream.SetDeadline(time.Now().Add(authTimeout))
	err = b.key.Authenticate(stream, pod.Name, string(c.UID))
	_ = stream.SetDeadline(time.Time{})
	stop()
	if err != nil {
		_ = stream.Close()
		return nil, fmt.Errorf("enter the pod %s: %w", pod.Name, err)
	}
	conn, err := client.Connect(ctx, stream, client.Config{ID: pod.Name, RootDigest: imageDigest(pod), Limits: b.cfg.Limits})
	if err != nil {
		return nil, err
	}
	return &connection{Client: conn, local: stream.LocalAddr().(*net.TCPAddr)}, nil
}
