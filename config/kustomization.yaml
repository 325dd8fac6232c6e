# The roles, and the events between them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: agentic-chain
resources:
  - settings.yaml
  - gateway.yaml
  - services
  - eventing
