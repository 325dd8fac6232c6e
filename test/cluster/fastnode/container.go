//go:build linux

package main

// This file runs one container with runc or runsc, and stops it.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// container is one of a pod's containers. They share the pod's network and volumes, and nothing else.
type container struct {
	*worker
	spec corev1.Container
}

func (c container) id() string { return string(c.pod.UID)[:8] + "-" + c.spec.Name }

func (c container) logFile() string {
	return filepath.Join(c.logs, c.pod.Namespace+"_"+c.pod.Name+"_"+c.spec.Name+".log")
}

// runtime returns a command of the pod's OCI runtime.
func (c container) runtime(args ...string) *exec.Cmd {
	if c.pod.Spec.RuntimeClassName == nil {
		// "Rootless" makes runc do without the cgroups that it finds read-only.
		return exec.Command("runc", append([]string{"--rootless=true"}, args...)...)
	}
	flags := []string{"--root=/run/runsc", "--ignore-cgroups", "--host-settings=ignore", "--signal-unkillable-policy=linux", "--gvisor-marker-file"}
	return exec.Command(c.runsc, append(flags, args...)...)
}

// run runs the container once, and returns its exit code.
func (c container) run(ctx context.Context, attempt int32) (int32, error) {
	const notStarted = 128
	bundle := filepath.Join(c.dir, fmt.Sprintf("%s.%d", c.spec.Name, attempt))
	if err := c.makeBundle(ctx, bundle); err != nil {
		return notStarted, err
	}
	output, err := os.OpenFile(c.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return notStarted, err
	}
	defer func() { _ = output.Close() }()
	cmd := c.runtime("run", "--bundle", bundle, c.id())
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		return notStarted, err
	}
	c.report(ctx, c.spec, func(s *corev1.ContainerStatus) {
		s.Started, s.RestartCount = new(true), attempt
		s.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
	})
	alive, exited := context.WithCancel(ctx)
	var attendants sync.WaitGroup
	attendants.Go(func() { c.watchReadiness(alive) })
	attendants.Go(func() { c.signalAfter(alive, c.stopping, "TERM", c.preStop) })
	attendants.Go(func() { c.signalAfter(alive, c.killing, "KILL", func(context.Context) {}) })
	_ = cmd.Wait() // the caller needs only the exit code
	exited()
	attendants.Wait()
	return int32(cmd.ProcessState.ExitCode()), nil
}

// signalAfter signals the container once trigger is done. It retries, since the runtime may not have created the
// container yet.
func (c container) signalAfter(alive, trigger context.Context, signal string, first func(context.Context)) {
	select {
	case <-alive.Done():
		return
	case <-trigger.Done():
	}
	first(alive)
	for alive.Err() == nil && c.runtime("kill", c.id(), signal).Run() != nil {
		time.Sleep(200 * time.Millisecond)
	}
}

func (c container) makeBundle(ctx context.Context, bundle string) error {
	if name := c.pod.Spec.RuntimeClassName; name != nil {
		class, err := c.api.NodeV1().RuntimeClasses().Get(ctx, *name, metav1.GetOptions{})
		if err != nil {
			return err
		} else if class.Handler != "runsc" {
			return fmt.Errorf("this node has no runtime %q", class.Handler)
		}
	}
	img, err := c.store.find(c.spec.Image)
	if err != nil {
		return err
	}
	c.mu.Lock()
	c.statusOf(c.spec).ImageID = img.id
	c.mu.Unlock()
	spec, err := c.ociSpec(ctx, img.config)
	if err != nil {
		return err
	}
	text, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s/upper,workdir=%[2]s/work", strings.Join(img.layers, ":"), bundle)
	return errors.Join(
		os.MkdirAll(bundle+"/upper", 0o755), os.Mkdir(bundle+"/work", 0o755), os.Mkdir(bundle+"/root", 0o755),
		unix.Mount("overlay", bundle+"/root", "overlay", 0, options),
		os.WriteFile(bundle+"/config.json", text, 0o600),
	)
}
