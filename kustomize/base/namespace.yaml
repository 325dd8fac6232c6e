apiVersion: v1
kind: Namespace
metadata:
  name: agentic-chain
  labels:
    pod-security.kubernetes.io/enforce: baseline
