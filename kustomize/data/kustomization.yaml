apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: agentic-chain
resources:
  - postgres.yaml
  - qdrant.yaml
  - samples.yaml
