# A sandbox may make no connection, not even to DNS, and only the code interpreter and the gateway may connect to it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: python-runtime-sandbox}
spec:
  podSelector:
    matchLabels: {app: python-runtime-sandbox}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {serving.knative.dev/service: code-interpreter}
        - podSelector:
            matchLabels: {app.kubernetes.io/component: gateway}
      ports: [{port: 8888}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: gateway}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: gateway}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080}]
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: knative-eventing}
        - podSelector:
            matchExpressions: [{key: serving.knative.dev/service, operator: Exists}]
      ports: [{port: 8081}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: data}
spec:
  podSelector:
    matchExpressions: [{key: app, operator: In, values: [postgres, qdrant]}]
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: gateway}
        - podSelector:
            matchLabels: {app.kubernetes.io/part-of: agentic-chain}
            matchExpressions: [{key: serving.knative.dev/service, operator: Exists}]
