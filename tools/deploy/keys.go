package main

// This file stops a deploy that would make a new key or password for data that depends on the old one.

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	core "k8s.io/client-go/kubernetes/typed/core/v1"

	"sandchain/internal/record"
)

func checkKeys(ctx context.Context, api core.CoreV1Interface, s settings) error {
	var failure error
	found := func(_ any, err error) bool {
		if !apierrors.IsNotFound(err) {
			failure = errors.Join(failure, err)
		}
		return err == nil
	}
	var get metav1.GetOptions
	hasPassword := found(api.Secrets(namespace).Get(ctx, "sandchain-database", get))
	hasKey := found(api.Secrets(namespace).Get(ctx, "sandchain-signing-key", get))
	hasData := found(api.PersistentVolumeClaims(namespace).Get(ctx, "data-postgres-0", get))
	published, err := api.ConfigMaps(namespace).Get(ctx, "record-key", get)
	hasRecord := found(published, err)
	switch {
	case failure != nil:
		return failure
	case hasData && !hasPassword:
		return errors.New("the Secret sandchain-database is gone, and PostgreSQL's volume would refuse a new password. " +
			`Restore the Secret, or see "Lost keys" in docs/cluster.md`)
	case hasRecord && !hasKey && s.SigningKey == "":
		return errors.New("the Secret sandchain-signing-key is gone, and the record is signed with it. " +
			`Set SANDCHAIN_SIGNING_KEY to your copy, or see "Lost keys" in docs/cluster.md`)
	case hasRecord && !hasKey:
		key, err := record.ParseKey(s.SigningKey)
		if err == nil && key.Public != published.Data["public"] {
			err = errors.New("SANDCHAIN_SIGNING_KEY is not the key that signed this cluster's record, whose public half is in the ConfigMap record-key")
		}
		return err
	}
	return nil
}
