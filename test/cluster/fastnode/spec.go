//go:build linux

package main

// This file translates a Kubernetes container into the OCI configuration that runc and runsc read.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/runtime-spec/specs-go"
	corev1 "k8s.io/api/core/v1"
)

// ociSpec describes the container to its runtime. No container gets a capability, whatever it asks for.
func (c container) ociSpec(ctx context.Context, image v1.Config) (*specs.Spec, error) {
	env, err := c.environment(ctx, image.Env)
	if err != nil {
		return nil, err
	}
	command, args := c.spec.Command, c.spec.Args
	if command == nil {
		if command = image.Entrypoint; args == nil {
			args = image.Cmd
		}
	}
	argv := slices.Concat(command, args)
	for i := range argv {
		argv[i] = env.expand(argv[i])
	}
	security := cmp.Or(c.spec.SecurityContext, &corev1.SecurityContext{})
	user, err := runAs(security, c.pod.Spec.SecurityContext, image.User)
	if err != nil {
		return nil, err
	}
	mounts := []specs.Mount{
		{Destination: "/proc", Type: "proc", Source: "proc"},
		{Destination: "/dev", Type: "tmpfs", Source: "tmpfs", Options: []string{"nosuid", "mode=755"}},
		{Destination: "/dev/shm", Type: "tmpfs", Source: "tmpfs", Options: []string{"mode=1777", "size=64m"}},
		bind(c.dir+"/resolv.conf", "/etc/resolv.conf", true),
		bind(c.dir+"/hosts", "/etc/hosts", true),
	}
	for _, m := range c.spec.VolumeMounts {
		mounts = slices.DeleteFunc(mounts, func(usual specs.Mount) bool { return usual.Destination == m.MountPath })
		mounts = append(mounts, c.mount(m))
	}
	return &specs.Spec{
		Version:  "1.0.2",
		Hostname: c.pod.Name[:min(len(c.pod.Name), 63)],
		Root:     &specs.Root{Path: "root", Readonly: *cmp.Or(security.ReadOnlyRootFilesystem, new(false))},
		Process: &specs.Process{
			Args: argv, Env: env.list(), Cwd: cmp.Or(c.spec.WorkingDir, image.WorkingDir, "/"), User: user,
			Capabilities: &specs.LinuxCapabilities{}, NoNewPrivileges: true,
		},
		Mounts: mounts,
		Linux: &specs.Linux{Namespaces: []specs.LinuxNamespace{
			{Type: specs.PIDNamespace}, {Type: specs.IPCNamespace}, {Type: specs.UTSNamespace}, {Type: specs.MountNamespace},
			{Type: specs.NetworkNamespace, Path: "/run/netns/" + linkName(c.pod.UID)},
		}},
	}, nil
}

// mount honours the annotation with which gVisor's shim keeps a volume inside the sandbox.
func (c container) mount(m corev1.VolumeMount) specs.Mount {
	for _, v := range c.pod.Spec.Volumes {
		if v.Name == m.Name && v.EmptyDir != nil && v.EmptyDir.SizeLimit != nil && c.pod.Annotations["dev.gvisor.spec.mount."+v.Name+".type"] == "tmpfs" {
			options := fmt.Sprint(c.pod.Annotations["dev.gvisor.spec.mount."+v.Name+".options"], ",size=", v.EmptyDir.SizeLimit.Value())
			return specs.Mount{Destination: m.MountPath, Type: "tmpfs", Source: "tmpfs", Options: strings.Split(options, ",")}
		}
	}
	return bind(filepath.Join(c.volumeDir(m.Name), m.SubPath), m.MountPath, m.ReadOnly)
}

func bind(source, destination string, readOnly bool) specs.Mount {
	m := specs.Mount{Destination: destination, Type: "bind", Source: source, Options: []string{"bind"}}
	if readOnly {
		m.Options = append(m.Options, "ro")
	}
	return m
}

// runAs chooses the user as a kubelet does: the container's, else the pod's, else the image's.
func runAs(own *corev1.SecurityContext, pod *corev1.PodSecurityContext, image string) (specs.User, error) {
	name, group, _ := strings.Cut(image, ":")
	uid, _ := strconv.ParseInt(name, 10, 32)
	gid, _ := strconv.ParseInt(group, 10, 32)
	user := specs.User{
		UID: uint32(*cmp.Or(own.RunAsUser, pod.RunAsUser, &uid)),
		GID: uint32(*cmp.Or(own.RunAsGroup, pod.RunAsGroup, &gid)),
	}
	if user.UID == 0 && *cmp.Or(own.RunAsNonRoot, pod.RunAsNonRoot, new(false)) {
		return user, errors.New("runAsNonRoot is set, and the image has no numeric user other than root")
	}
	return user, nil
}
