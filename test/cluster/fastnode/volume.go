//go:build linux

package main

// This file creates a pod's volumes on disk.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (w *worker) volumeDir(name string) string {
	for _, v := range w.pod.Spec.Volumes {
		if v.Name == name && v.HostPath != nil {
			return v.HostPath.Path
		}
		if v.Name == name && v.PersistentVolumeClaim != nil {
			// Outside the pod's own folder, so that it outlives the pod.
			return filepath.Join(w.state, "claims", w.pod.Namespace, v.PersistentVolumeClaim.ClaimName)
		}
	}
	return filepath.Join(w.dir, "volumes", name)
}

// makeVolumes writes the pod's volumes once: they do not follow later changes to their sources.
func (w *worker) makeVolumes(ctx context.Context) error {
	for _, v := range w.pod.Spec.Volumes {
		if err := w.makeVolume(ctx, v); err != nil {
			return fmt.Errorf("volume %s: %w", v.Name, err)
		}
	}
	const resolver = "nameserver %s\nsearch %s.svc.cluster.local svc.cluster.local cluster.local\noptions ndots:5\n"
	return write(w.dir, nil, variables{
		"resolv.conf": fmt.Sprintf(resolver, w.address, w.pod.Namespace),
		"hosts":       fmt.Sprintf("127.0.0.1 localhost\n%s %s\n", w.pod.Status.PodIP, w.pod.Name),
	})
}

func (w *worker) makeVolume(ctx context.Context, v corev1.Volume) error {
	if v.HostPath != nil {
		return nil
	}
	dir := w.volumeDir(v.Name)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	switch {
	case v.EmptyDir != nil && v.EmptyDir.Medium == corev1.StorageMediumMemory && v.EmptyDir.SizeLimit != nil:
		return unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%d", v.EmptyDir.SizeLimit.Value()))
	case v.EmptyDir != nil, v.PersistentVolumeClaim != nil:
		return os.Chmod(dir, 0o777)
	case v.Secret != nil:
		files, err := w.secret(ctx, v.Secret.SecretName, v.Secret.Optional)
		return errors.Join(err, write(dir, v.Secret.Items, files))
	case v.ConfigMap != nil:
		files, err := w.configMap(ctx, v.ConfigMap.Name, v.ConfigMap.Optional)
		return errors.Join(err, write(dir, v.ConfigMap.Items, files))
	case v.Projected != nil:
		var err error
		for _, source := range v.Projected.Sources {
			err = errors.Join(err, w.project(ctx, dir, source))
		}
		return err
	}
	return errors.New("this node lacks that kind of volume")
}

func (w *worker) project(ctx context.Context, dir string, source corev1.VolumeProjection) error {
	switch {
	case source.ServiceAccountToken != nil:
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(7 * 24 * 3600))}}
		token, err := w.api.CoreV1().ServiceAccounts(w.pod.Namespace).CreateToken(ctx, w.pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		return write(dir, nil, variables{source.ServiceAccountToken.Path: token.Status.Token})
	case source.ConfigMap != nil:
		files, err := w.configMap(ctx, source.ConfigMap.Name, source.ConfigMap.Optional)
		return errors.Join(err, write(dir, source.ConfigMap.Items, files))
	case source.DownwardAPI != nil:
		files := variables{}
		for _, item := range source.DownwardAPI.Items {
			if item.FieldRef != nil {
				files[item.Path] = w.fields()[item.FieldRef.FieldPath]
			}
		}
		return write(dir, nil, files)
	}
	return errors.New("this node lacks that kind of projection")
}

// write puts files in dir: all of them, or those that items name.
func write(dir string, items []corev1.KeyToPath, files variables) (err error) {
	if items == nil {
		for key := range files {
			items = append(items, corev1.KeyToPath{Key: key, Path: key})
		}
	}
	for _, item := range items {
		if text, found := files[item.Key]; found {
			path := filepath.Join(dir, item.Path)
			err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
		}
	}
	return err
}
