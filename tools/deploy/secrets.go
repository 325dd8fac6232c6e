package main

// This file creates the deployment's Kubernetes Secrets.

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apply "k8s.io/client-go/applyconfigurations/core/v1"
	core "k8s.io/client-go/kubernetes/typed/core/v1"

	"sandchain/internal/record"
	"sandchain/internal/sandbox/agentsandbox"
	"sandchain/internal/sandbox/guest/gate"
	"sandchain/internal/store"
)

const namespace = agentsandbox.DefaultNamespace

// connect returns a client for kubectl's current context.
func connect() (core.CoreV1Interface, error) {
	cluster, err := agentsandbox.Locate(agentsandbox.Kubeconfig, "")
	if err != nil {
		return nil, err
	}
	return core.NewForConfig(cluster)
}

// makeSecrets replaces the settings, and makes the keys and the database's password unless they are there.
func makeSecrets(ctx context.Context, api core.CoreV1Interface, s settings) error {
	if err := checkKeys(ctx, api, s); err != nil {
		return err
	}
	fresh, err := record.GenerateKey()
	if err != nil {
		return err
	}
	secrets := api.Secrets(namespace)
	for name, data := range map[string]map[string]string{
		"sandchain-signing-key": {"SANDCHAIN_SIGNING_KEY": cmp.Or(s.SigningKey, fresh)},
		"sandchain-api-key":     {"SANDCHAIN_BOOTSTRAP_KEY": cmp.Or(s.BootstrapKey, store.NewSecret())},
		"sandchain-database": {
			"SANDCHAIN_DATABASE_URL": "postgres://sandchain@postgres." + namespace + ".svc.cluster.local/sandchain?sslmode=disable",
			"PGPASSWORD":             rand.Text(),
		},
	} {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: data}
		if _, err := secrets.Create(ctx, secret, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("make the Secret %s: %w", name, err)
		}
	}
	signing, err := secrets.Get(ctx, "sandchain-signing-key", metav1.GetOptions{})
	if err != nil {
		return err
	}
	key, err := record.ParseKey(string(signing.Data["SANDCHAIN_SIGNING_KEY"]))
	if err != nil {
		return fmt.Errorf("the Secret sandchain-signing-key: %w", err)
	}
	env := map[string][]byte{}
	for name, value := range s.env {
		env[name] = []byte(value)
	}
	options := metav1.ApplyOptions{FieldManager: "sandchain-deploy", Force: true}
	_, err = secrets.Apply(ctx, apply.Secret("sandchain-env", namespace).WithData(env), options)
	for name, data := range map[string]map[string]string{
		"sandchain-files":   s.files,
		"sandbox-claim-key": {"public": gate.NewKey(key.Private).Public()},
		"record-key":        {"public": key.Public},
	} {
		_, applyErr := api.ConfigMaps(namespace).Apply(ctx, apply.ConfigMap(name, namespace).WithData(data), options)
		err = errors.Join(err, applyErr)
	}
	return err
}
