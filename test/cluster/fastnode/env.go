//go:build linux

package main

// This file computes a container's environment variables from its pod's spec, Secrets and ConfigMaps.

import (
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type variables map[string]string

var reference = regexp.MustCompile(`\$\(\w+\)`)

// expand replaces each $(NAME) that is set.
func (v variables) expand(text string) string {
	return reference.ReplaceAllStringFunc(text, func(ref string) string {
		if value, set := v[ref[2:len(ref)-1]]; set {
			return value
		}
		return ref
	})
}

func (v variables) list() (pairs []string) {
	for name, value := range v {
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}

func (c container) environment(ctx context.Context, image []string) (variables, error) {
	env := variables{"HOSTNAME": c.pod.Name, "KUBERNETES_SERVICE_HOST": "10.96.0.1", "KUBERNETES_SERVICE_PORT": "443"}
	for _, pair := range image {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	for _, from := range c.spec.EnvFrom {
		var values variables
		var err error
		if ref := from.SecretRef; ref != nil {
			values, err = c.secret(ctx, ref.Name, ref.Optional)
		} else {
			values, err = c.configMap(ctx, from.ConfigMapRef.Name, from.ConfigMapRef.Optional)
		}
		if err != nil {
			return nil, err
		}
		maps.Copy(env, values)
	}
	for _, v := range c.spec.Env {
		if v.ValueFrom == nil {
			env[v.Name] = env.expand(v.Value)
		} else if err := c.lookUp(ctx, env, v.Name, v.ValueFrom); err != nil {
			return nil, fmt.Errorf("%s: %w", v.Name, err)
		}
	}
	return env, nil
}

func (c container) lookUp(ctx context.Context, env variables, name string, from *corev1.EnvVarSource) (err error) {
	var (
		values   variables
		key      string
		optional *bool
	)
	switch {
	case from.SecretKeyRef != nil:
		key, optional = from.SecretKeyRef.Key, from.SecretKeyRef.Optional
		values, err = c.secret(ctx, from.SecretKeyRef.Name, optional)
	case from.ConfigMapKeyRef != nil:
		key, optional = from.ConfigMapKeyRef.Key, from.ConfigMapKeyRef.Optional
		values, err = c.configMap(ctx, from.ConfigMapKeyRef.Name, optional)
	case from.FieldRef != nil:
		key, values = from.FieldRef.FieldPath, c.fields()
	case from.ResourceFieldRef != nil:
		key, values = from.ResourceFieldRef.Resource, variables{}
		for kind, limit := range c.spec.Resources.Limits {
			unit := max(from.ResourceFieldRef.Divisor.AsApproximateFloat64(), 1)
			values["limits."+string(kind)] = fmt.Sprintf("%.0f", math.Ceil(limit.AsApproximateFloat64()/unit))
		}
	}
	if value, found := values[key]; found {
		env[name] = value
	} else if err == nil && (optional == nil || !*optional) {
		return fmt.Errorf("there is no %q", key)
	}
	return err
}

// fields returns the pod's own fields that a container may refer to (Kubernetes' downward API).
func (w *worker) fields() variables {
	p := w.pod
	fields := variables{
		"metadata.name": p.Name, "metadata.namespace": p.Namespace, "metadata.uid": string(p.UID),
		"spec.nodeName": p.Spec.NodeName, "spec.serviceAccountName": p.Spec.ServiceAccountName,
		"status.podIP": p.Status.PodIP, "status.hostIP": p.Status.HostIP,
	}
	for name, value := range p.Labels {
		fields["metadata.labels['"+name+"']"] = value
	}
	for name, value := range p.Annotations {
		fields["metadata.annotations['"+name+"']"] = value
	}
	return fields
}

func (w *worker) secret(ctx context.Context, name string, optional *bool) (variables, error) {
	secret, err := w.api.CoreV1().Secrets(w.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	values := variables{}
	for key, value := range secret.Data {
		values[key] = string(value)
	}
	return values, nil
}

func (w *worker) configMap(ctx context.Context, name string, optional *bool) (variables, error) {
	config, err := w.api.CoreV1().ConfigMaps(w.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	return config.Data, nil
}

func unlessOptional(err error, optional *bool) error {
	if apierrors.IsNotFound(err) && optional != nil && *optional {
		return nil
	}
	return err
}
