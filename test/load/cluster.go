package main

// This file reads a deployment on Kubernetes, for the option -cluster.

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	core "k8s.io/client-go/kubernetes/typed/core/v1"

	"sandchain/internal/app/status"
	"sandchain/internal/function"
	"sandchain/internal/sandbox/agentsandbox"
)

// prepareCluster waits until the interpreter has scaled to zero. It returns key or, if that is empty, the API key that
// the deployment was made with.
func prepareCluster(ctx context.Context, key string) (string, error) {
	const patience = 5 * time.Minute
	for began, told := time.Now(), false; ; told = true {
		now, err := sampleCluster(ctx)
		if err != nil {
			return "", err
		}
		if now.replicas == 0 {
			break
		}
		if time.Since(began) > patience {
			fmt.Println("It is still in use, so the test starts from", now.replicas)
			break
		}
		if !told {
			fmt.Println("Waiting for the interpreter to scale to zero")
		}
		time.Sleep(time.Second)
	}
	if key != "" {
		return key, nil
	}
	cluster, err := agentsandbox.Locate(agentsandbox.Kubeconfig, "")
	if err != nil {
		return "", err
	}
	api, err := core.NewForConfig(cluster)
	if err != nil {
		return "", err
	}
	secret, err := api.Secrets(agentsandbox.DefaultNamespace).Get(ctx, "sandchain-api-key", metav1.GetOptions{})
	if err != nil {
		return "", fmt.Errorf("read the API key: %w; give one in SANDCHAIN_API_KEY", err)
	}
	return string(secret.Data["SANDCHAIN_BOOTSTRAP_KEY"]), nil
}

func sampleCluster(ctx context.Context) (sample, error) {
	cluster, err := agentsandbox.Locate(agentsandbox.Kubeconfig, "")
	if err != nil {
		return sample{}, err
	}
	s, err := status.Read(ctx, cluster, agentsandbox.DefaultNamespace, agentsandbox.DefaultWarmPool)
	r := sample{at: time.Now(), warm: s.Pool.Ready, claimed: len(s.Claims), target: s.Pool.Size}
	for _, role := range s.Services {
		if role.Name == function.Interpreter {
			r.replicas = role.Replicas
		}
	}
	return r, err
}
