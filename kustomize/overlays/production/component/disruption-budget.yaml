# Draining nodes stops one gateway at a time.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: gateway, namespace: agentic-chain}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/part-of: agentic-chain, app.kubernetes.io/component: gateway}
